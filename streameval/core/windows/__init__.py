"""Sliding windows, by time and by number of pairs. They hold sums, and know nothing of figures."""
