"""Estimates: what the figures of a join will be once its labels are in, and how far delay biases them now."""
