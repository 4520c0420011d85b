"""Divides a file's time into steps that double until they fit a budget. Empty ones cost nothing."""

import numpy as np

from streameval.core.windows.history import FINEST_MS
from streameval.kernels.arrays import Array

MAX_STEPS, MIN_STEPS = 8192, 32


class Steps:
    def __init__(self) -> None:
        self.length_ms = FINEST_MS  # times a power of two, as are the history's edges
        self.starts: Array = np.zeros(0, np.int64)  # of those that hold any event

    def add(self, times: Array) -> None:
        self.starts = _distinct(np.concatenate([self.starts, self.floored(times)]))
        self.coarsen(MAX_STEPS)

    def floored(self, times: Array) -> Array:
        return np.asarray(times // self.length_ms * self.length_ms)

    def coarsen(self, steps: int) -> None:
        while len(self.starts) > steps:
            self.length_ms *= 2
            self.starts = _distinct(self.floored(self.starts))

    def moments(self, most: int, end_ms: int) -> Array:
        """The ends of evenly many steps, the last one among them."""
        stride = len(self.starts) // most + 1
        return np.asarray(np.minimum(self.starts[::-stride][::-1] + self.length_ms - 1, end_ms))


def _distinct(values: Array) -> Array:
    """Sorted. Runs of equal neighbours go first, which in a file that is in order leaves little to sort."""
    values = np.sort(values[np.diff(values, prepend=-1) != 0])
    return values.compress(np.diff(values, prepend=-1) != 0)
