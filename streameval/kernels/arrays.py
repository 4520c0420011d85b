"""The array type, the two ends of time, and one helper that most packages need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NEVER = -(1 << 62)  # a time before all others
FOREVER = 1 << 62


def runs(values: Array) -> list[tuple[int, slice]]:
    """Each run of equal neighbours: its value and its place."""
    if not len(values):
        return []
    starts = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()]
    return list(zip(values[starts].tolist(), map(slice, starts, [*starts[1:], len(values)]), strict=True))
