"""
Sparse sums by key.

An amount is fixed point, `whole + fraction / 2**60`, so subtracting what was added leaves exactly
nothing, in any order.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from streameval.core.columns import Array, runs
from streameval.core.jit import inlined, kernel
from streameval.core.keys import KIND_SHIFT

KEY, WHOLE, FRACTION = range(3)
TIME, NEXT_WHOLE = 3, 4  # further columns of a stage's entries; a fraction follows each whole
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


@inlined
def _accumulate(table: Array, row: int, column: int, whole: int, fraction: int) -> None:
    fraction += table[row, column + 1]
    table[row, column] += whole + (fraction >> FRACTION_BITS)
    table[row, column + 1] = fraction & (ONE - 1)


@inlined
def _accumulate_float(table: Array, row: int, column: int, amount: float) -> None:
    whole = int(amount)  # truncation is symmetric about 0, so an amount and its negative cancel
    _accumulate(table, row, column, whole, int((amount - whole) * float(ONE)))


@kernel
def _merge_equal_keys(table: Array, order: Array, merged: Array) -> int:
    size = 0
    for i in range(len(order)):
        row = order[i]
        if i == 0 or table[row, KEY] != table[order[i - 1], KEY]:
            merged[size, KEY], merged[size, WHOLE], merged[size, FRACTION] = table[row, KEY], 0, 0
        _accumulate(merged, size, WHOLE, table[row, WHOLE], table[row, FRACTION])
        last = i + 1 == len(order) or table[order[i + 1], KEY] != table[row, KEY]
        if last and (merged[size, WHOLE] or merged[size, FRACTION]):
            size += 1
    return size


class Stage:
    """A hash table of sums by time and key. Rows cost one probe here, and reach the windows in bulk."""

    def __init__(self) -> None:
        self._reset(1024)

    def __len__(self) -> int:
        return self._size

    def _reset(self, capacity: int) -> None:
        self._entries = np.empty((capacity, 6), np.int64)
        self._slots = np.zeros(4 * capacity, np.int32)  # an entry's row plus 1, or 0 when free
        self._size = 0

    def add(self, times: Array, keys: Array, amounts: Array, further: Array | None = None) -> None:
        """Negative keys are passed over. `further` amounts go to the next kind, for the same one probe."""
        done, further = 0, amounts[:0] if further is None else further
        while True:
            done, self._size = _add_rows(
                self._entries, self._slots, self._size, times, keys, amounts, further, done
            )
            if done == len(keys):
                return
            entries = self._entries
            self._reset(2 * len(entries))
            self._entries[: len(entries)] = entries
            self._size = len(entries)
            _index_entries(self._entries, self._slots, self._size)

    def drain(self) -> Iterator[tuple[int, Tally]]:
        """The tally of each time, oldest first."""
        entries = self._entries[: self._size]
        further = entries[entries[:, NEXT_WHOLE] | entries[:, NEXT_WHOLE + 1] != 0]
        further = further[:, [KEY, NEXT_WHOLE, NEXT_WHOLE + 1, TIME]]
        further[:, KEY] += 1 << KIND_SHIFT
        entries = np.concatenate([entries[:, :NEXT_WHOLE], further])
        entries = entries.take(np.argsort(entries[:, TIME], kind="stable"), axis=0)
        self._slots.fill(0)
        self._size = 0
        return ((time, Tally.of(entries[rows])) for time, rows in runs(entries[:, TIME]))


@inlined
def _find_slot(entries: Array, slots: Array, time: int, key: int) -> int:
    mixed = (key ^ key >> 29) * -0x61C8864680B583EB + time * -0x40A7B892E31B1A47
    slot = mixed >> 36 & len(slots) - 1
    while slots[slot] and (entries[slots[slot] - 1, KEY] != key or entries[slots[slot] - 1, TIME] != time):
        slot = slot + 1 & len(slots) - 1
    return slot


@kernel
def _index_entries(entries: Array, slots: Array, size: int) -> None:
    for row in range(size):
        slots[_find_slot(entries, slots, entries[row, TIME], entries[row, KEY])] = row + 1


@kernel
def _add_rows(
    entries: Array,
    slots: Array,
    size: int,
    times: Array,
    keys: Array,
    amounts: Array,
    further: Array,
    start: int,
) -> tuple[int, int]:
    """Add from row `start` until `entries` is full. Returns the next row and the new size."""
    for i in range(start, len(keys)):
        if keys[i] < 0:
            continue
        slot = _find_slot(entries, slots, times[i], keys[i])
        if not slots[slot]:
            if size == len(entries):
                return i, size
            entries[size, KEY], entries[size, TIME] = keys[i], times[i]
            entries[size, WHOLE] = entries[size, FRACTION] = 0
            entries[size, NEXT_WHOLE] = entries[size, NEXT_WHOLE + 1] = 0
            size += 1
            slots[slot] = size
        _accumulate_float(entries, slots[slot] - 1, WHOLE, amounts[i])
        if len(further):
            _accumulate_float(entries, slots[slot] - 1, NEXT_WHOLE, further[i])
    return len(keys), size
