"""Defines `Columns`, the form in which events cross the core: named arrays of equal length."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from streameval.kernels.arrays import Array

PARTITION_BITS = 15
SLICE_PREFIX = "slice:"
UNREADABLE = "unreadable"


# Kept for each prediction that has a score, for a change of `threshold`. 0 where that is not known.
DECIDED, BY_SCORE, BY_MODEL = "decided", 1, 2


class Doubt(IntEnum):
    """Why a joined pair may be wrong. It is counted all the same."""

    CONTESTED = 1  # the same version predicted another class for the same id
    LABEL_REJECTED = 2  # it took the default in place of a label that was rejected
    LABEL_FORGOTTEN = 3  # it took the default, and was read after the labels of its time had been forgotten


class Columns(dict[str, Array]):
    """
    Pairs have these int64 columns:

    time       Unix milliseconds
    order      offset << PARTITION_BITS | partition, which breaks ties in time
    model      code of the model and version
    actual     code of the label's class
    predicted  code of the predicted class; `OTHER` marks an event that was rejected for its class
    sign       from a join only: 1, or -1 to take out a pair that was added before

    A join's answers are timed by their prediction. In place of `order` they have `known`: when the label
    came.

    Further columns are optional, and one that is absent reads as zero bits:

    score      float64; 0.0 for none, -0.0 for a score of zero, NaN for one that is unusable
    weight     float64
    doubt      uint8; a `Doubt`, or 0 for none
    unreadable uint8; 1 where `predicted` is OTHER because the event had no usable prediction or weight
    slice:...  uint16 code of the value; 0 for none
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
        dtypes = {name: column.dtype for part in parts for name, column in part.items()}
        return Columns(
            {
                name: np.concatenate(
                    [part[name] if name in part else np.zeros(part.size, dtype) for part in parts]
                )
                for name, dtype in dtypes.items()
            }
        )
