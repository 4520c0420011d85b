"""Counting and scoring. Nothing here does I/O or reads a clock: `now_ms` is an argument."""
