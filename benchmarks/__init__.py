"""Measurements of the installed daemon and its peers on a real broker. Run `python -m benchmarks -h`."""
