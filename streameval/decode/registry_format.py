"""
Reads payloads in the Schema Registry's frame, each with the schema that it names.

In Protobuf, the frame also names the message.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from streameval.decode.batch import Fault
from streameval.decode.by_schema import BinaryFormat, SchemaGroup, SchemaReader, merged
from streameval.decode.cells import Cells
from streameval.decode.format import MakeFormat, Steps
from streameval.decode.frames import FRAME_BYTES, is_framed
from streameval.decode.json.format import JsonFormat
from streameval.errors import UnreadableError
from streameval.kernels.arrays import Array

MAX_READERS = 1000
MAX_INDEX_BYTES = 32

Indexes = tuple[int, ...]  # a message's place in its file, then in each message that it is nested in


class SchemaLookup(Protocol):
    """Where schemas come from. Whatever I/O that takes is its own."""

    def schemas(self, schema_id: int, kind: str) -> dict[str, str]:
        """By name: all that a schema refers to, each before its users, and last the schema itself."""

    def forget_old_misses(self) -> None:
        """Called between batches."""


def by_message(
    data: Array, starts: Array, lengths: Array, rows: Array
) -> Iterator[tuple[Array, int, Indexes]]:
    """Framed Protobuf rows, the size of their framing, and their indexes, which are empty if unreadable."""
    usual = lengths[rows] > FRAME_BYTES
    usual[usual] = data[starts[rows[usual]] + FRAME_BYTES] == 0  # short for the file's first message
    if usual.any():
        yield rows[usual], FRAME_BYTES + 1, (0,)
    others, view, rest = defaultdict(list), data.data, rows[~usual]
    for row, start, length in zip(rest.tolist(), starts[rest].tolist(), lengths[rest].tolist(), strict=True):
        others[_indexes(view[start + FRAME_BYTES : start + min(length, MAX_INDEX_BYTES)])].append(row)
    for (size, indexes), group in others.items():
        yield np.array(group), FRAME_BYTES + size, indexes


def _indexes(head: Sequence[int]) -> tuple[int, Indexes]:
    """They are zigzag varints, behind their count."""
    numbers, value, shift = [], 0, 0
    for size, byte in enumerate(head, 1):
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            if value & 1:
                break
            numbers.append(value >> 1)
            if len(numbers) > numbers[0]:
                return size, tuple(numbers[1:])
            value = shift = 0
    return 0, ()


class RegistryFormat(BinaryFormat):
    """Each payload is read with the schema that it was written with."""

    kind: str  # as the registry spells it
    unframed = "not in the Schema Registry's framing: check `format`"

    def __init__(self, paths: Sequence[Steps], registry: SchemaLookup) -> None:
        super().__init__(paths)
        self._registry = registry
        self._known = lru_cache(MAX_READERS)(self._build)

    @abstractmethod
    def reader(self, texts: dict[str, str], indexes: Indexes) -> SchemaReader: ...

    def groups(self, data: Array, starts: Array, lengths: Array, rows: Array) -> Iterator[SchemaGroup]:
        framed = is_framed(data, starts[rows], lengths[rows])
        yield rows[~framed], 0, self.unframed
        rows = rows[framed]
        ids = data[starts[rows, None] + np.arange(1, FRAME_BYTES)].view(">u4").ravel()
        order = np.argsort(ids, kind="stable")
        distinct, firsts = np.unique(ids[order], return_index=True)
        for schema_id, group in zip(distinct.tolist(), np.split(rows[order], firsts)[1:], strict=True):
            parts = (
                by_message(data, starts, lengths, group)
                if self.kind == "PROTOBUF"
                else [(group, FRAME_BYTES, ())]
            )
            for part, framing, indexes in parts:
                try:
                    yield part, framing, self._known(schema_id, indexes)
                except UnreadableError as error:
                    yield part, framing, str(error)
        self._registry.forget_old_misses()

    def _build(self, schema_id: int, indexes: Indexes) -> SchemaReader | str:
        """A schema's fault is returned, so that it is remembered. An unknown id may yet be registered."""
        texts = self._registry.schemas(schema_id, self.kind)
        try:
            return self.reader(texts, indexes)
        except UnreadableError as error:
            return f"schema {schema_id}: {error}"


class KeyFormat:
    """Many topics of Avro or Protobuf have plain keys, so a key without framing is read as JSON."""

    def __init__(self, paths: Sequence[Steps], framed: MakeFormat) -> None:
        self._paths, self._framed, self._plain = paths, framed(paths), JsonFormat(paths)

    def decode(self, data: Array, starts: Array, lengths: Array) -> tuple[dict[Steps, Cells], list[Fault]]:
        framed = is_framed(data, starts, lengths)
        sides = (self._framed, np.flatnonzero(framed)), (self._plain, np.flatnonzero(~framed))
        found = [
            (rows, side.decode(data, starts[rows], lengths[rows])[0]) for side, rows in sides if len(rows)
        ]
        return {
            path: merged([(rows, cells[path]) for rows, cells in found], len(starts)) for path in self._paths
        }, []

    def decode_values(
        self, data: Array, starts: Array, lengths: Array
    ) -> tuple[dict[Steps, list[Any]], list[Fault]]:
        framed = is_framed(data, starts, lengths)
        values = self._plain.decode_values(data, starts, np.where(framed, -1, lengths))[0]
        for path, column in self._framed.decode_values(data, starts, np.where(framed, lengths, -1))[
            0
        ].items():
            for row in np.flatnonzero(framed):
                values[path][row] = column[row]
        return values, []
