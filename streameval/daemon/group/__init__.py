"""Replicas that share a monitor's partitions through a Kafka consumer group."""
