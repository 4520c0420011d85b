"""The same job written with other libraries. Each runs as `python -m MODULE BROKERS TOPIC PORT`."""
