"""A hash table of sums by time and key. Rows cost one probe here, and reach the windows in bulk."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streameval.core.columns import Array, runs
from streameval.core.jit import inlined, kernel, prefetch, unsigned
from streameval.core.keys import KIND_SHIFT
from streameval.core.tally import FRACTION_BITS, ONE, Tally

ENTRY = np.dtype(
    [(name, "i8") for name in ("key", "whole", "fraction", "time", "next_whole", "next_fraction")]
)
AHEAD = 12  # rows between asking for a cache line and using it
CACHED_ENTRIES = 4096  # a table with fewer stays in the cache unasked

_NONE = np.zeros(0)


class Stage:
    def __init__(self) -> None:
        self._entries = np.empty(1024, ENTRY)
        self._slots = np.zeros(8 * 1024, np.uint32)  # an entry's row plus 1, or 0 when free
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, times: Array, keys: Array, amounts: Array, further: Array = _NONE) -> None:
        """Negative keys are passed over. `further` amounts go to the next kind, for the same one probe."""
        done = 0
        while True:
            done, self._size = _add_rows(
                self._entries, self._slots, self._size, times, keys, amounts, further, done
            )
            if done == len(keys):
                return
            self._entries = np.concatenate([self._entries, np.empty_like(self._entries)])
            self._slots = np.zeros(2 * len(self._slots), np.uint32)
            _index_entries(self._entries, self._slots, self._size)

    def drain(self) -> Iterator[tuple[int, Tally]]:
        """The tally of each time, oldest first."""
        table = self._entries[: self._size].view(np.int64).reshape(-1, ENTRY.itemsize // 8)
        further = table.compress(table[:, 4] | table[:, 5], axis=0).take([0, 4, 5, 3], axis=1)
        further[:, 0] += 1 << KIND_SHIFT
        table = np.concatenate([table[:, :4], further])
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
    further: Array,
    start: int,
) -> tuple[int, int]:
    """Add from row `start` until `entries` is full. Returns the next row and the new size."""
    times, amounts = times[start : len(keys)], amounts[start : len(keys)]
    keys, further = keys[start:], further[start:]
    scattered = size > CACHED_ENTRIES and len(further) > 0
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
            new["whole"] = new["fraction"] = new["next_whole"] = new["next_fraction"] = 0
            size = slots[slot] = size + 1
        entry = entries[unsigned(slots[slot] - 1)]
        entry["whole"], entry["fraction"] = _plus(entry["whole"], entry["fraction"], amounts[i])
        if i < len(further):
            entry["next_whole"], entry["next_fraction"] = _plus(
                entry["next_whole"], entry["next_fraction"], further[i]
            )
    return start + len(keys), size
