"""Groups Avro or Protobuf payloads by schema, and gives each group to its reader."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from streameval.decode.batch import Fault
from streameval.decode.cells import TEXT, Cells
from streameval.decode.format import Steps
from streameval.decode.packing import cells_of
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import Array

MAX_PAYLOAD_BYTES = 16 << 20
ROWS_AT_ONCE = 4096  # whole decoded records are held for no more than these


class SchemaReader(ABC):
    """Both methods give a column for each path, and the places of the payloads that it leaves out."""

    misfit: str

    @abstractmethod
    def values(self, payloads: list[bytes]) -> tuple[list[list[Any]], list[int]]: ...

    def cells(self, payloads: list[bytes]) -> tuple[list[Cells], list[int]]:
        columns, failed = self.values(payloads)
        return [cells_of(column) for column in columns], failed


# Rows, how many bytes of framing each starts with, and their reader or why there is none.
SchemaGroup = tuple[Array, int, SchemaReader | str]


class BinaryFormat(ABC):
    def __init__(self, paths: Sequence[Steps]) -> None:
        self.paths = list(dict.fromkeys(paths))

    @abstractmethod
    def groups(self, data: Array, starts: Array, lengths: Array, rows: Array) -> Iterator[SchemaGroup]: ...

    def decode(self, data: Array, starts: Array, lengths: Array) -> tuple[dict[Steps, Cells], list[Fault]]:
        parts, faults = self._read(data, starts, lengths, "cells")
        return {
            path: merged([(rows, columns[n]) for rows, columns in parts], len(starts))
            for n, path in enumerate(self.paths)
        }, faults

    def decode_values(
        self, data: Array, starts: Array, lengths: Array
    ) -> tuple[dict[Steps, list[Any]], list[Fault]]:
        """As plain Python values, so that a path may end at a list or an object."""
        parts, faults = self._read(data, starts, lengths, "values")
        values: dict[Steps, list[Any]] = {path: [None] * len(starts) for path in self.paths}
        for rows, columns in parts:
            for whole, column in zip(values.values(), columns, strict=True):
                for row, value in zip(rows.tolist(), column, strict=True):
                    whole[row] = value
        return values, faults

    def _read(
        self, data: Array, starts: Array, lengths: Array, method: str
    ) -> tuple[list[tuple[Array, list[Any]]], list[Fault]]:
        parts, failures, ends = [], defaultdict(list), starts + lengths
        failures[f"larger than {MAX_PAYLOAD_BYTES >> 20} MB"].append(
            np.flatnonzero(lengths > MAX_PAYLOAD_BYTES)
        )
        wanted = np.flatnonzero((lengths >= 0) & (lengths <= MAX_PAYLOAD_BYTES))
        groups, whole = list(self.groups(data, starts, lengths, wanted)), data.tobytes()
        for group, framing, reader in groups:
            if isinstance(reader, str):
                failures[reader].append(group)
                continue
            for first in range(0, len(group), ROWS_AT_ONCE):
                rows = group[first : first + ROWS_AT_ONCE]
                spans = zip((starts[rows] + framing).tolist(), ends[rows].tolist(), strict=True)
                columns, failed = getattr(reader, method)([whole[start:end] for start, end in spans])
                parts.append((np.delete(rows, failed), columns))
                failures[reader.misfit].append(rows[failed])
        faults = [
            Fault(Reason.MALFORMED, np.sort(np.concatenate(rows)), cause) for cause, rows in failures.items()
        ]
        return parts, [fault for fault in faults if len(fault.rows)]


def merged(parts: list[tuple[Array, Cells]], size: int) -> Cells:
    """One column from cells and the rows that they belong in. Other rows are missing."""
    whole, buffered = Cells.missing(size), 0
    for rows, cells in parts:
        whole.kinds[rows], whole.lengths[rows] = cells.kinds, cells.lengths
        whole.words[rows] = cells.words + (cells.kinds >= TEXT) * buffered
        buffered += len(cells.data)
    data = np.concatenate([whole.data, *(cells.data for _, cells in parts)])
    return Cells(whole.kinds, whole.words, whole.lengths, data)


def text_or_hex(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()
