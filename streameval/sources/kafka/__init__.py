"""Reads Kafka a record batch at a time, over kafka-python's connections and protocol."""
