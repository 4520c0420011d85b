"""
Stores every remembered prediction and label in arrival order, indexed by the hash of its id.

Rows are numbered from 1 and lie in a ring, so forgetting is moving `first` and a checkpoint is the rows
since the last one. The index is linear hashing with chains: a bucket holds its newest row, each row the
distance to the next older one, and a chain ends where it points before `first`. It grows one bucket at a
time, so nothing is ever rebuilt or deleted. A remembered event takes 40 bytes, and 8 in the index.
"""

import mmap
import sys
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel, leading_zeros, prefetch

ROW = np.dtype(
    [
        ("id", "i8"),  # with `id_more`, 96 bits of hash
        ("time", "i8"),
        ("order", "i8"),
        ("id_more", "u4"),
        ("back", "u4"),
        ("marks", "u4"),  # flags, and above them how many seconds longer than usual to keep the row
        ("model", "u2"),  # LABEL for a label
        ("value", "u2"),  # the class, OTHER if that was rejected; and above it a prediction's `Doubt`
    ]
)
LABEL = 0xFFFF
MATCHED, SUPERSEDED, HOLD_SHIFT = 1, 2, 2
OUTLIVES = SUPERSEDED  # on a label: it is kept much longer than the rows around it
DOUBT_SHIFT = 14
CLASS_MASK = (1 << DOUBT_SHIFT) - 1

AHEAD = 16  # rows between asking for a cache line and using it
ROW_MASK = (1 << 48) - 1  # above its row, a bucket has a 15-bit Bloom filter of the chain's ids
_MANY_ROWS = 1 << 18
_RELEASE_BYTES = 2 << 20
_NO_RESERVE = 0x4000 if sys.platform == "linux" else 0  # MAP_NORESERVE, which Python 3.13 is first to name


class Ring:
    """An array in reserved address space, which takes memory only where it has been written."""

    def __init__(self, capacity: int, dtype: Any) -> None:
        self._row_bytes = np.dtype(dtype).itemsize
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE
        self._map = mmap.mmap(-1, capacity * self._row_bytes, flags)
        self._released = 0
        self.array = np.frombuffer(self._map, dtype)

    def prefer_huge_pages(self) -> None:
        """Random reads of gigabytes otherwise wait on page tables."""
        with suppress(AttributeError, OSError):  # only Linux has them, and not every kernel
            self._map.madvise(mmap.MADV_HUGEPAGE)

    def spans(self, start: int, end: int) -> list[Array]:
        """Views of the rows with these numbers: two where the ring wraps."""
        at = start % len(self.array)
        parts = [self.array[at : at + end - start], self.array[: max(0, at + end - start - len(self.array))]]
        return [part for part in parts if len(part)]

    def write(self, start: int, values: Array) -> None:
        for span in self.spans(start, start + len(values)):
            span.view(np.uint8)[:], values = values[: len(span)].view(np.uint8), values[len(span) :]

    def start_at(self, row: int) -> None:
        self._released = row * self._row_bytes // _RELEASE_BYTES * _RELEASE_BYTES

    def release_before(self, row: int) -> None:
        while self._released + _RELEASE_BYTES <= row * self._row_bytes:
            self._map.madvise(mmap.MADV_DONTNEED, self._released % len(self._map), _RELEASE_BYTES)
            self._released += _RELEASE_BYTES


class Ledger:
    def __init__(self, limit: int) -> None:
        # The margin keeps new rows out of memory that is about to be released.
        capacity = 1 << (limit + _RELEASE_BYTES).bit_length()
        self.rings = {"rows": Ring(capacity, ROW)}
        self.rows = self.rings["rows"].array
        self._index = Ring(capacity, np.int64)
        self._bucket_count = 1
        self.first = self.end = 1

    def __len__(self) -> int:
        return self.end - self.first

    @property
    def buckets(self) -> Array:
        return self._index.array[: self._bucket_count]

    def ring(self, name: str, dtype: Any) -> Ring:
        """A further column, made when it is first needed. Earlier rows read as zero there."""
        if name not in self.rings:
            self.rings[name] = Ring(len(self.rows), dtype)
            self.rings[name].start_at(self.first)
            if self._bucket_count >= _MANY_ROWS:
                self.rings[name].prefer_huge_pages()
        return self.rings[name]

    def make_room(self, count: int) -> None:
        wanted = min(len(self) + count, len(self.rows))
        if wanted > self._bucket_count:
            self._grow_to(wanted)
            _split_buckets(self.rows, self._index.array[:wanted], self._bucket_count, self.first)
            self._bucket_count = wanted

    def _grow_to(self, count: int) -> None:
        if self._bucket_count < _MANY_ROWS <= count:
            for ring in (self._index, *self.rings.values()):
                ring.prefer_huge_pages()

    def forget_before(self, row: int) -> None:
        self.first = row
        for ring in self.rings.values():
            ring.release_before(row)

    def expect(self, first: int, end: int) -> None:
        """Before saved rows are written to the rings of a new ledger. `reindex` follows."""
        self._grow_to(end - first)
        self.first, self.end, self._bucket_count = first, end, max(1, end - first)
        for ring in self.rings.values():
            ring.start_at(first)

    def reindex(self) -> None:
        _link_rows(self.rows, self.buckets, self.first, self.end)


@inlined
def bucket_of(buckets: Array, id_hash: int) -> int:
    """Hashes are cut to the next power of two, less one bit where that bucket is not yet split off."""
    mask = (1 << 64 - leading_zeros(len(buckets))) - 1
    return id_hash & mask if id_hash & mask < len(buckets) else id_hash & mask >> 1


@inlined
def bloom_bits(id_hash: int) -> int:
    return (1 << 48 + ((id_hash >> 56 & 0xFF) * 15 >> 8)) | (1 << 48 + ((id_hash >> 48 & 0xFF) * 15 >> 8))


@inlined
def newest_candidate(buckets: Array, id_hash: int) -> int:
    """Where the chain that may hold this id begins, or 0 if it surely does not."""
    head: int = buckets[bucket_of(buckets, id_hash)]
    return head & ROW_MASK if head & bloom_bits(id_hash) == bloom_bits(id_hash) else 0


@inlined
def marks_of(entry: Any) -> int:
    """As a signed integer: Numba turns a mix of signed and unsigned ones into floats."""
    marks: int = numba.int64(entry["marks"])
    return marks


@inlined
def class_of(entry: Any) -> int:
    code: int = numba.int64(entry["value"]) & CLASS_MASK
    return code


@inlined
def doubt_of(entry: Any) -> int:
    doubt: int = numba.int64(entry["value"]) >> DOUBT_SHIFT
    return doubt


@inlined
def older(rows: Array, row: int) -> int:
    back: int = rows[row & len(rows) - 1]["back"]
    return row - back if back else 0


@inlined
def link(rows: Array, buckets: Array, row: int, first: int) -> None:
    entry = rows[row & len(rows) - 1]
    bucket = bucket_of(buckets, entry["id"])
    head = buckets[bucket] if buckets[bucket] & ROW_MASK >= first else 0
    entry["back"] = row - (head & ROW_MASK) if head else 0
    buckets[bucket] = head & ~ROW_MASK | bloom_bits(entry["id"]) | row


@inlined
def append(state: Any, rows: Array, buckets: Array, event: Any) -> int:
    row: int = state["end"]
    rows[row & len(rows) - 1] = event
    link(rows, buckets, row, state["first"])
    state["end"] += 1
    return row


@kernel
def _link_rows(rows: Array, buckets: Array, first: int, end: int) -> None:
    for row in range(first, end):
        prefetch(buckets, bucket_of(buckets, rows[min(row + 2 * AHEAD, end - 1) & len(rows) - 1]["id"]))
        link(rows, buckets, row, first)


@kernel
def _split_buckets(rows: Array, buckets: Array, start: int, first: int) -> None:
    """Fill each bucket from `start` on with its share of the chain of the one that it splits from."""
    mask = len(rows) - 1
    for new in range(start, len(buckets)):
        bit = 1 << 63 - leading_zeros(new)
        old = new - bit
        if not old % AHEAD and old + 5 * AHEAD < new:
            for depth in range(4):  # each of the next few blocks is brought one row deeper into the cache
                for bucket in range(old + (4 - depth) * AHEAD, old + (5 - depth) * AHEAD):
                    row = buckets[bucket] & ROW_MASK
                    for _ in range(depth):
                        row = older(rows, row)
                    prefetch(rows, row & mask)
        row, last_staying, last_moving = buckets[old] & ROW_MASK, 0, 0
        buckets[old] = buckets[new] = 0
        while row >= first:
            entry, following = rows[row & mask], older(rows, row)
            moves = entry["id"] & bit != 0
            last = last_moving if moves else last_staying
            if last:
                rows[last & mask]["back"] = last - row
            entry["back"] = 0
            buckets[new if moves else old] |= bloom_bits(entry["id"]) | (0 if last else row)
            last_staying, last_moving = (last_staying, row) if moves else (row, last_moving)
            row = following
