"""Each format finds the values at some field paths in many payloads at once."""
