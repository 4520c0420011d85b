"""
JSON payloads, decoded by msgspec into structs that hold only the wanted fields.

Thousands of payloads go through the decoder in one call, a line each. Only those that begin with `{` and
end with `}` go that way: `}`, a line break and `{` can follow each other nowhere inside a JSON value, so
no value spans two payloads, and as many values as payloads means one each.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from streameval.config.paths import child, follow
from streameval.decode.batch import Fault
from streameval.decode.cells import Cells
from streameval.decode.format import Steps
from streameval.decode.packing import Packer
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import Array
from streameval.kernels.jit import copy_bytes, inlined, kernel

CHUNK_ROWS = 2048  # the structs of a chunk stay in the processor's cache
_FAILURES = (ValueError, RecursionError)  # msgspec's errors and UnicodeDecodeError are ValueErrors
_PRINTABLE = bytes(range(32, 127))
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_BINARY = "binary data, not JSON. It looks like Avro or Protobuf: set `format` to `avro` or `protobuf`"


class _Shape:
    """A struct type for the wanted members of one object, and of the objects within it."""

    def __init__(self, paths: Sequence[Steps]) -> None:
        self._members: dict[str, list[Steps]] = defaultdict(list)
        for first, *rest in paths:
            self._members[first].append(tuple(rest))
        self._inner = {name: _Shape(rests) for name, rests in self._members.items() if _Shape.fits(rests)}
        slots = {name: f"f{number}" for number, name in enumerate(self._members)}
        self.type: Any = msgspec.defstruct(
            "Event",
            [
                (slots[name], self._inner[name].type | None if name in self._inner else Any, None)
                for name in slots
            ],
            rename={slot: name for name, slot in slots.items()},
            gc=False,
        )
        self.empty = self.type()
        # A compiled attribute access is twice as fast as attrgetter. Slot names are ours, never the user's.
        self._getters: dict[str, Callable[[list[Any]], list[Any]]] = {
            name: eval(f"lambda rows: [row.{slot} for row in rows]") for name, slot in slots.items()
        }

    @staticmethod
    def fits(paths: Sequence[Steps]) -> bool:
        """Whether every path begins with a name that only an object can have and that msgspec accepts."""
        return all(
            path and not path[0].isdecimal() and path[0].isprintable() and not {'"', "\\"} & set(path[0])
            for path in paths
        )

    def from_plain(self, value: Any) -> Any:
        members = ((self._inner.get(name), child(value, name)) for name in self._members)
        return self.type(*(inner.from_plain(member) if inner else member for inner, member in members))

    def columns(self, rows: list[Any]) -> Iterator[tuple[Steps, list[Any]]]:
        for name, rests in self._members.items():
            values = self._getters[name](rows)
            if inner := self._inner.get(name):
                found = inner.columns([value or inner.empty for value in values])
            else:
                found = ((rest, follow(values, rest)) for rest in rests)
            yield from (((name, *rest), column) for rest, column in found)


class StructDecoder:
    def __init__(self, paths: Sequence[Steps]) -> None:
        self._paths = paths
        self._shape = _Shape(self._paths) if _Shape.fits(self._paths) else None
        self._decoder = msgspec.json.Decoder(self._shape.type if self._shape else Any)
        self._empty = self._shape.empty if self._shape else None
        self._takes_arrays = any(not path or path[0].isdecimal() for path in self._paths)

    def decode(self, data: Array, starts: Array, lengths: Array) -> tuple[dict[Steps, Cells], list[Fault]]:
        packers = {path: Packer() for path in self._paths}
        faults = self._decode_into(packers, data, starts, lengths)
        return {path: packer.cells() for path, packer in packers.items()}, faults

    def decode_values(
        self, data: Array, starts: Array, lengths: Array
    ) -> tuple[dict[Steps, list[Any]], list[Fault]]:
        values: dict[Steps, list[Any]] = {path: [] for path in self._paths}
        return values, self._decode_into(values, data, starts, lengths)

    def _decode_into(
        self, columns: Mapping[Steps, Packer | list[Any]], data: Array, starts: Array, lengths: Array
    ) -> list[Fault]:
        failed: dict[str, list[int]] = defaultdict(list)
        for first in range(0, len(starts), CHUNK_ROWS):
            chunk = slice(first, first + CHUNK_ROWS)
            rows, others = self._decode_together(data, starts[chunk], lengths[chunk])
            places = np.array(others, np.int64) + first
            for row, start, length in zip(
                others, starts[places].tolist(), lengths[places].tolist(), strict=True
            ):
                if length >= 0:
                    rows[row], cause = self._decode_alone(data.data[start : start + length].tobytes())
                    if cause:
                        failed[cause].append(first + row)
            for path, column in self._columns(rows):
                columns[path].extend(column)
        return [Fault(Reason.MALFORMED, np.array(rows), cause) for cause, rows in failed.items()]

    def _columns(self, rows: list[Any]) -> Iterator[tuple[Steps, list[Any]]]:
        if self._shape:
            return self._shape.columns(rows)
        return ((path, follow(rows, path)) for path in self._paths)

    def _decode_together(self, data: Array, starts: Array, lengths: Array) -> tuple[list[Any], list[int]]:
        """A row for each payload, and the numbers of those that need a closer look."""
        lines = np.empty(np.maximum(lengths, 2).sum() + len(lengths), np.uint8)
        ends = np.empty(len(starts), np.int64)
        odd = np.zeros(len(starts), np.bool_)
        _gather_lines(data, starts, lengths, lines, ends, odd)
        others = np.flatnonzero(odd).tolist()
        try:
            rows = self._decoder.decode_lines(lines.data[: ends[-1]])
            if len(rows) == len(starts):
                return rows, others
        except _FAILURES:
            pass
        rows, start, view, decode = [], 0, lines.data, self._decoder.decode
        for end in ends.tolist():
            try:
                rows.append(decode(view[start:end]))
            except _FAILURES:
                others.append(len(rows))
                rows.append(self._empty)
            start = end
        return rows, others

    def _decode_alone(self, payload: bytes) -> tuple[Any, str]:
        """The standard library takes what msgspec will not: NaN, Infinity, 1e999, a byte-order mark."""
        enclosed = payload[:1] in b"{[ \t\r\n" and payload[-1:] in b"}] \t\r\n"
        if not enclosed and not payload.translate(None, _PRINTABLE):  # failing to parse takes far longer
            return self._empty, "not valid JSON, or not an object"
        try:
            value = json.loads(payload)
        except RecursionError:
            return self._empty, "the JSON is nested too deeply"
        except UnicodeDecodeError:
            return self._empty, _BINARY
        except ValueError:
            return self._empty, _BINARY if _CONTROL_BYTE.search(payload) else "not valid JSON"
        if type(value) is not dict and not (self._takes_arrays and type(value) is list):
            return self._empty, "JSON, but not an object"
        return self._shape.from_plain(value) if self._shape else value, ""


@inlined
def _is_space(byte: int) -> bool:
    return byte == 32 or byte == 10 or byte == 13 or byte == 9


@kernel
def _gather_lines(data: Array, starts: Array, lengths: Array, lines: Array, ends: Array, odd: Array) -> None:
    """Copy each payload to a line of its own. One that is not in braces is marked odd and becomes `{}`."""
    at = 0
    for row in range(len(starts)):
        start, end = starts[row], starts[row] + lengths[row]
        while start < end and _is_space(data[end - 1]):
            end -= 1
        while start < end and _is_space(data[start]):
            start += 1
        if start < end and data[start] == ord("{") and data[end - 1] == ord("}"):
            copy_bytes(lines, at, data, start, end - start)
            at += end - start
        else:
            odd[row] = True
            lines[at], lines[at + 1] = ord("{"), ord("}")
            at += 2
        lines[at] = ord("\n")
        at += 1
        ends[row] = at
