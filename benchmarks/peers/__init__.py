"""The same job in other libraries. Run as `python -m MODULE BROKERS TOPIC PORT [LABELS_TOPIC]`."""
