"""Rows as named columns of equal length: the form in which events cross the core."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NEVER = -(1 << 62)  # a time before all others
FOREVER = 1 << 62
PARTITION_BITS = 15


class Columns(dict[str, Array]):
    """
    Pairs have these int64 columns:

    time       Unix milliseconds
    order      offset << PARTITION_BITS | partition, which breaks ties in time
    model      code of the model and version
    actual     code of the label's class
    predicted  code of the predicted class; `keys.OTHER` marks an event that was rejected for its class
    sign       from a join only: 1, or -1 to take out a pair that was added before
    """

    @property
    def size(self) -> int:
        return len(self["time"])

    def take(self, rows: Array | slice) -> "Columns":
        return Columns({name: column[rows] for name, column in self.items()})

    def where(self, keep: Array) -> "Columns":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    @staticmethod
    def concatenate(parts: Sequence["Columns"]) -> "Columns":
        return Columns({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def runs(values: Array) -> list[tuple[int, slice]]:
    """Each run of equal neighbours: its value and its place."""
    if not len(values):
        return []
    starts = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()]
    return list(zip(values[starts].tolist(), map(slice, starts, [*starts[1:], len(values)]), strict=True))
