"""
Lets the core save itself without doing I/O.

An object describes itself as JSON for the checkpoint's manifest. It hands its arrays to an `Archive`, and
puts the references that it gets back in that JSON.
"""

from typing import Any, Protocol

import numpy as np

from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import Array
from streameval.normalise.columns import Columns

Json = dict[str, Any]
Reference = list[int]  # the serial number of an array's first part, and how many parts it has


class Archive(Protocol):
    def put(self, array: Array) -> Reference:
        """`array` must not change until the checkpoint is written."""

    def put_immutable(self, array: Array) -> Reference:
        """An array that an earlier checkpoint holds is not written again."""

    def keep(self, reference: Reference) -> Reference:
        """Carry an array of the last checkpoint into this one."""

    def get(self, reference: Reference, dtype: Any) -> Array: ...

    def get_immutable(self, reference: Reference, dtype: Any, width: int = 0) -> Array: ...


def save_buckets(buckets: dict[int, Tally], archive: Archive) -> list[tuple[int, Reference]]:
    return [(start, archive.put_immutable(tally.table)) for start, tally in buckets.items()]


def load_buckets(saved: list[tuple[int, Reference]], archive: Archive) -> dict[int, Tally]:
    return {start: Tally(archive.get_immutable(table, np.int64, width=3)) for start, table in saved}


def save_chunk(chunk: Columns, archive: Archive) -> Json:
    return {name: [column.dtype.str, archive.put_immutable(column)] for name, column in chunk.items()}


def load_chunk(saved: Json, archive: Archive) -> Columns:
    return Columns({name: archive.get_immutable(column, dtype) for name, (dtype, column) in saved.items()})
