"""
Defines a tally: an immutable, sparse set of sums by key.

An amount is fixed point, `whole + fraction / 2**60`, so subtracting what was added leaves exactly
nothing, in any order.
"""

from collections.abc import Iterable

import numpy as np

from streameval.core.sums.keys import MODEL_SHIFT
from streameval.kernels.arrays import Array
from streameval.kernels.jit import kernel

KEY, WHOLE, FRACTION = range(3)
FRACTION_BITS = 60
ONE = 1 << FRACTION_BITS


class Tally:
    """Immutable. `table` has a row of KEY, WHOLE and FRACTION for each sum that is not 0, sorted by key."""

    __slots__ = ("table",)

    def __init__(self, table: Array | None = None) -> None:
        self.table = np.empty((0, 3), np.int64) if table is None else table

    def __len__(self) -> int:
        return len(self.table)

    @property
    def keys(self) -> Array:
        return self.table[:, KEY]

    @property
    def amounts(self) -> Array:
        return np.asarray(self.table[:, WHOLE] + self.table[:, FRACTION] / ONE)

    @staticmethod
    def of(table: Array) -> "Tally":
        """From rows in any order, with keys that may repeat."""
        merged = np.empty((len(table), 3), np.int64)
        size = _merge_equal_keys(table, np.argsort(table[:, KEY], kind="stable"), merged)
        merged.resize((size, 3), refcheck=False)
        return Tally(merged)

    @staticmethod
    def sum(added: Iterable["Tally"], subtracted: Iterable["Tally"] = ()) -> "Tally":
        plus = [tally for tally in added if len(tally)]
        minus = [tally.table * (1, -1, -1) for tally in subtracted if len(tally)]
        if len(plus) < 2 and not minus:
            return plus[0] if plus else Tally()
        return Tally.of(np.concatenate([tally.table for tally in plus] + minus))

    def where(self, keep: Array) -> "Tally":
        return self if keep.all() else Tally(self.table[keep])

    def without_models(self, models: list[int]) -> "Tally":
        return self.where(~np.isin(self.keys >> MODEL_SHIFT, models))

    def with_models_as(self, models: list[int], other: int) -> "Tally":
        if not (moved := np.isin(self.keys >> MODEL_SHIFT, models)).any():
            return self
        table = self.table.copy()
        table[moved, KEY] = table[moved, KEY] & (1 << MODEL_SHIFT) - 1 | other << MODEL_SHIFT
        return Tally.of(table)

    def of_models(self, *models: int) -> "Tally":
        spans = np.searchsorted(self.keys, [[one << MODEL_SHIFT, one + 1 << MODEL_SHIFT] for one in models])
        return Tally.sum(Tally(self.table[start:end]) for start, end in spans)


@kernel
def _merge_equal_keys(table: Array, order: Array, merged: Array) -> int:
    size = 0
    for i in range(len(order)):
        row = order[i]
        if i == 0 or table[row, KEY] != table[order[i - 1], KEY]:
            merged[size, KEY], merged[size, WHOLE], merged[size, FRACTION] = table[row, KEY], 0, 0
        fraction = merged[size, FRACTION] + table[row, FRACTION]
        merged[size, WHOLE] += table[row, WHOLE] + (fraction >> FRACTION_BITS)
        merged[size, FRACTION] = fraction & ONE - 1
        last = i + 1 == len(order) or table[order[i + 1], KEY] != table[row, KEY]
        if last and (merged[size, WHOLE] or merged[size, FRACTION]):
            size += 1
    return size
