"""A monitor run over files, on the clock of their own events."""
