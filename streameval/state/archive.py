"""
Stores arrays as the parts of a checkpoint.

A part is never rewritten. Each has a serial number for a name and ends in a CRC-32C, and the manifest
lists those that make up the state. An array that was saved before and has not been replaced keeps its
parts, which is what makes a checkpoint incremental.
"""

from collections.abc import Iterator
from typing import Any

import crc32c
import numpy as np

from streameval.core.saving import Reference
from streameval.kernels.arrays import Array
from streameval.state.store import DamagedError, Part, Store

MAX_PART_BYTES = 900_000
LENT = -1  # in place of a serial number


def _checksum(name: str, data: bytes | memoryview) -> bytes:
    """Of the name too, or a damaged index could pass one sound part off as another."""
    return crc32c.crc32c(data, crc32c.crc32c(name.encode())).to_bytes(4)


def sealed(name: str, data: bytes | memoryview) -> Part:
    return name, b"".join((data, _checksum(name, data)))


def unsealed(name: str, part: bytes | None) -> memoryview:
    if part is None:
        raise DamagedError(f"the part {name} is missing")
    data = memoryview(part)[:-4]
    if _checksum(name, data) != part[-4:]:
        raise DamagedError(f"the part {name} fails its checksum")
    return data


class StoredArchive:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.next_serial = 0
        self._stored: set[int] = set()
        self._known: dict[
            int, tuple[Array, Reference]
        ] = {}  # by id(); holding the array keeps its id its own
        self.begin()

    def begin(self) -> None:
        """Start on a checkpoint, dropping what is left of one that failed."""
        self._wanted: set[int] = set()
        self._seen: dict[int, tuple[Array, Reference]] = {}
        self._unwritten: list[tuple[int, Array]] = []
        self._got: dict[tuple[int, ...], Array] = {}  # by reference

    def keep(self, reference: Reference) -> Reference:
        self._wanted.update(range(reference[0], sum(reference)))
        return reference

    def put(self, array: Array) -> Reference:
        reference = [self.next_serial, -(-array.nbytes // MAX_PART_BYTES)]
        self.next_serial = sum(reference)
        self._unwritten.append((reference[0], array))
        return self.keep(reference)

    def put_immutable(self, array: Array) -> Reference:
        known = self._seen.get(id(array)) or self._known.get(id(array))
        self._seen[id(array)] = array, self.keep(known[1]) if known else self.put(array)
        return self._seen[id(array)][1]

    def lend(self, array: Array) -> Reference:
        """For a migration: `get_immutable` gives this array back, and it counts as not yet written."""
        self._got[reference := (LENT, len(self._got))] = array
        return list(reference)

    def unwritten(self) -> Iterator[Part]:
        for serial, array in self._unwritten:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
            for number, at in enumerate(range(0, len(data), MAX_PART_BYTES), serial):
                yield sealed(str(number), data[at : at + MAX_PART_BYTES])

    def obsolete(self) -> list[str]:
        return [str(serial) for serial in self._stored - self._wanted]

    def finish(self) -> None:
        """The store now holds exactly what was put, kept or got since `begin`."""
        self._stored, self._known = self._wanted, self._seen
        self.begin()

    def get(self, reference: Reference, dtype: Any) -> Array:
        names = map(str, range(reference[0], sum(self.keep(reference))))
        pieces = [unsealed(name, self._store.read(name)) for name in names]
        return np.frombuffer(bytearray().join(pieces), dtype)

    def get_immutable(self, reference: Reference, dtype: Any, width: int = 0) -> Array:
        """An array that was put twice is read once, since a store may hand out each part only once."""
        if reference[0] == LENT:
            return self._got[tuple(reference)]
        if (array := self._got.get(tuple(reference))) is None:
            array = self.get(reference, dtype)
            array = array.reshape(-1, width) if width else array
        if array.size:  # empty ones of any type can have the same reference
            self._got[tuple(reference)] = array
        self._seen[id(array)] = array, reference
        return array
