"""A simulated fraud model, and its traffic to Kafka."""
