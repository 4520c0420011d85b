"""Reads bytes and offsets from Kafka, and schemas from a registry. Nothing here looks inside a payload."""
