"""
A hash table that gathers sums by time and key.

A row costs one look-up, and the windows get the sums in bulk.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streameval.core.sums.keys import kind_of, with_kind
from streameval.core.sums.kinds import TWINS
from streameval.core.sums.tally import FRACTION_BITS, ONE, Tally
from streameval.kernels.arrays import Array, runs
from streameval.kernels.jit import inlined, kernel, prefetch, unsigned

ENTRY = np.dtype(
    [(name, "i8") for name in ("key", "whole", "fraction", "time", "twin_whole", "twin_fraction")]
)
AHEAD = 12  # rows between asking for a cache line and using it
MAX_PENDING_SUMS = 1 << 17  # past this, an accumulator drains its table unasked
CACHED_ENTRIES = 4096  # a table with fewer stays in the cache unasked

_NONE = np.zeros(0)


class SumTable:
    def __init__(self) -> None:
        self._entries = np.empty(1024, ENTRY)
        self._slots = np.zeros(8 * 1024, np.uint32)  # an entry's row plus 1, or 0 when free
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, times: Array, keys: Array, amounts: Array, twins: Array = _NONE) -> None:
        """Negative keys are passed over. The amounts in `twins` go to each kind's twin."""
        done = 0
        while True:
            done, self._size = _add_rows(
                self._entries, self._slots, self._size, times, keys, amounts, twins, done
            )
            if done == len(keys):
                return
            self._entries = np.concatenate([self._entries, np.empty_like(self._entries)])
            self._slots = np.zeros(2 * len(self._slots), np.uint32)
            _index_entries(self._entries, self._slots, self._size)

    def drain(self) -> Iterator[tuple[int, Tally]]:
        """The tally of each time, oldest first."""
        table = self._entries[: self._size].view(np.int64).reshape(-1, ENTRY.itemsize // 8)
        twins = table.compress(table[:, 4] | table[:, 5], axis=0).take([0, 4, 5, 3], axis=1)
        twins[:, 0] = with_kind(twins[:, 0], TWINS[kind_of(twins[:, 0])])
        table = np.concatenate([table[:, :4], twins])
        table = table.take(np.argsort(table[:, 3], kind="stable"), axis=0)
        if self._size:
            self._slots.fill(0)
            self._size = 0
        return ((time, Tally.of(table[rows])) for time, rows in runs(table[:, 3]))


@inlined
def _home(slots: Array, time: int, key: int) -> int:
    return ((key ^ key >> 29) + time) * -0x61C8864680B583EB >> 36 & len(slots) - 1


@inlined
def _find_slot(entries: Array, slots: Array, time: int, key: int) -> int:
    slot = _home(slots, time, key)
    while slots[unsigned(slot)]:
        entry = entries[unsigned(slots[unsigned(slot)] - 1)]
        if (entry["key"] ^ key) | (entry["time"] ^ time) == 0:
            break
        slot = slot + 1 & len(slots) - 1
    return slot


@inlined
def _plus(whole: int, fraction: int, amount: Any) -> tuple[int, int]:
    more = int(amount)  # truncation is symmetric about 0, so an amount and its negative cancel
    if more == amount:
        return whole + more, fraction
    fraction += int((amount - more) * float(ONE))
    return whole + more + (fraction >> FRACTION_BITS), fraction & ONE - 1


@kernel
def _index_entries(entries: Array, slots: Array, size: int) -> None:
    for row in range(size):
        slots[_find_slot(entries, slots, entries[row]["time"], entries[row]["key"])] = row + 1


@kernel
def _add_rows(
    entries: Array,
    slots: Array,
    size: int,
    times: Array,
    keys: Array,
    amounts: Array,
    twins: Array,
    start: int,
) -> tuple[int, int]:
    """Add from row `start` until `entries` is full. Returns the next row and the new size."""
    times, amounts = times[start : len(keys)], amounts[start : len(keys)]
    keys, twins = keys[start:], twins[start:]
    scattered = size > CACHED_ENTRIES and len(twins) > 0
    for i in range(len(keys)):
        if scattered and i + 2 * AHEAD < len(keys):
            prefetch(slots, _home(slots, times[i + 2 * AHEAD], keys[i + 2 * AHEAD]))
            prefetch(entries, slots[unsigned(_home(slots, times[i + AHEAD], keys[i + AHEAD]))] - 1)
        if keys[i] < 0:
            continue
        slot = unsigned(_find_slot(entries, slots, times[i], keys[i]))
        if not slots[slot]:
            if size == len(entries):
                return start + i, size
            new = entries[size]
            new["key"], new["time"] = keys[i], times[i]
            new["whole"] = new["fraction"] = new["twin_whole"] = new["twin_fraction"] = 0
            size = slots[slot] = size + 1
        entry = entries[unsigned(slots[slot] - 1)]
        entry["whole"], entry["fraction"] = _plus(entry["whole"], entry["fraction"], amounts[i])
        if i < len(twins):
            entry["twin_whole"], entry["twin_fraction"] = _plus(
                entry["twin_whole"], entry["twin_fraction"], twins[i]
            )
    return start + len(keys), size
