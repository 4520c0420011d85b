"""What people and Prometheus see. Outputs read statuses and never touch Kafka."""
