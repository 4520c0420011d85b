"""Checkpoints: counts, remembered ids and offsets, saved together."""
