"""Keeps track of which rows of a batch are still good, and why the others are not."""

from collections.abc import Callable

import numpy as np

from streameval.decode.batch import Fault, RawBatch
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import Array


class RowFilter:
    """A row is rejected once, for the first thing that is wrong with it."""

    def __init__(self, batch: RawBatch) -> None:
        self.good = batch.present.copy()
        self.reasons = np.zeros(len(batch), np.uint8)  # the code of each rejected row's
        self.faults: list[Fault] = []

    def keep(self, rows: Array) -> None:
        """Filter the others out without rejecting them."""
        self.good &= rows

    def reject(self, bad: Array, reason: Reason, field: str, cause: str | Callable[[int], str]) -> Array:
        """A callable `cause` gets the first bad row. Returns the rows that this call rejected."""
        bad = bad & self.good
        if bad.any():
            rows = np.flatnonzero(bad)
            self.faults.append(
                Fault(reason, rows, cause if isinstance(cause, str) else cause(rows[0]), field)
            )
            self.good &= ~bad
            self.reasons[rows] = reason.code
        return bad

    def adopt(self, fault: Fault) -> None:
        bad = np.zeros(len(self.good), np.bool_)
        bad[fault.rows] = True
        self.reject(bad, fault.reason, fault.field, fault.cause)
