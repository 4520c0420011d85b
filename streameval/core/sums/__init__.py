"""Sums under packed keys, which is how every count is held. Taking a pair out undoes adding it exactly."""
