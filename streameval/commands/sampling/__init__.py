"""Reads and describes a sample of a topic, for `check` and `init`. It never commits an offset."""
