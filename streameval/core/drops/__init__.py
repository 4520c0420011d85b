"""Drop detection: whether a model version's recall or precision has fallen. It reads only a snapshot."""
