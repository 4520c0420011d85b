"""Live classifier metrics, from Kafka to Prometheus."""

__version__ = "0.1.0"
