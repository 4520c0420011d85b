"""The formulas: pure functions from counts to figures."""
