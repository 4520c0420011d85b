"""Pairs predictions with labels that arrive separately, by id."""
