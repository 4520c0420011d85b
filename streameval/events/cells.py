"""
A raw column: one field's values as a format found them, held in arrays.

Python values get here by way of MessagePack, which msgspec writes at a few nanoseconds a value and a
kernel can read. Touching each one from Python costs ten times that.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from streameval.core.columns import Array
from streameval.core.jit import big_endian, byte_at, inlined, kernel, load_bytes, scramble

MISSING, BOOLEAN, INTEGER, FLOAT, TEXT, UNUSABLE, UNSIGNED = range(7)  # UNSIGNED: from 2**63 to 2**64

_NO_BYTES = np.zeros(0, np.uint8)
_pack = msgspec.msgpack.Encoder().encode_into


@dataclass(frozen=True, slots=True)
class Cells:
    kinds: Array  # uint8
    words: Array  # int64: a boolean, an integer, the bits of a float, or where a text starts in `data`
    lengths: Array  # int64: of a text, in bytes
    data: Array  # uint8

    def __len__(self) -> int:
        return len(self.kinds)

    @staticmethod
    def missing(size: int) -> "Cells":
        return Cells(np.zeros(size, np.uint8), np.zeros(size, np.int64), np.zeros(size, np.int64), _NO_BYTES)

    @staticmethod
    def of_spans(data: Array, starts: Array, lengths: Array) -> "Cells":
        return Cells((lengths > 0).view(np.uint8) * np.uint8(TEXT), starts, lengths, data)

    @staticmethod
    def of_values(values: list[Any]) -> "Cells":
        packer = Packer()
        packer.extend(values)
        return packer.cells()

    def take(self, rows: Array) -> "Cells":
        return Cells(self.kinds[rows], self.words[rows], self.lengths[rows], self.data)

    def value(self, row: int) -> object:
        """An unusable value, such as a list or bytes that are not UTF-8, comes back as an empty tuple."""
        kind, word = self.kinds[row], int(self.words[row])
        if kind == TEXT:
            try:
                return str(self.data.data[word : word + self.lengths[row]], "utf-8")
            except UnicodeDecodeError:
                return ()
        if kind == FLOAT:
            return float(self.words.view(np.float64)[row])
        return {MISSING: None, BOOLEAN: bool(word), INTEGER: word, UNSIGNED: word + (1 << 64)}.get(kind, ())

    def texts(self, rows: Array) -> Iterable[str]:
        """For the text of numbers and times, which is ASCII."""
        text = str(self.data.data, "latin-1")
        spans = zip(self.words[rows].tolist(), (self.words + self.lengths)[rows].tolist(), strict=True)
        return [text[start:end] for start, end in spans]

    def numbers(self) -> Array:
        """float64; NaN where a cell holds no number, in figures or as text."""
        numbers = np.where(self.kinds == FLOAT, self.words.view(np.float64), math.nan)
        if (whole := self.kinds == INTEGER).any():
            numbers[whole] = self.words[whole]
        if len(rows := np.flatnonzero(self.kinds == TEXT)):
            numbers[rows] = [_number(text) for text in self.texts(rows)]
        return numbers

    def fingerprints(self, seeds: Array | None = None) -> Array:
        """64 bits that are equal for equal cells. Seed them with another column's to cover both."""
        hashes = np.zeros(len(self), np.int64) if seeds is None else seeds.copy()
        _fingerprint(self.kinds, self.words, self.lengths, self.data, hashes)
        return hashes


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


@inlined
def hash_bytes(state: int, data: Array, start: int, length: int) -> int:
    for done in range(0, length, 8):
        state = scramble(state ^ load_bytes(data, start + done, length - done))
    return state


@kernel
def _fingerprint(kinds: Array, words: Array, lengths: Array, data: Array, hashes: Array) -> None:
    for i in range(len(kinds)):
        if kinds[i] == TEXT:
            hashes[i] = hash_bytes(
                hashes[i] + (lengths[i] + 8) * -0x61C8864680B583EB, data, words[i], lengths[i]
            )
        else:
            hashes[i] = scramble(hashes[i] + (kinds[i] + 1) * -0x61C8864680B583EB ^ words[i])


class Packer:
    """Gathers Python values, a list at a time, into cells."""

    def __init__(self) -> None:
        self._packed = bytearray()
        self._size = 0

    def extend(self, values: list[Any]) -> None:
        end = len(self._packed)
        try:
            _pack(values, self._packed, end)
        except (OverflowError, UnicodeEncodeError, RecursionError):
            _pack([_packable(value) for value in values], self._packed, end)
        self._size += len(values)

    def cells(self) -> Cells:
        words, lengths = np.empty((2, self._size), np.int64)
        cells = Cells(np.empty(self._size, np.uint8), words, lengths, np.frombuffer(self._packed, np.uint8))
        _unpack(cells.data, cells.kinds, words, lengths)
        return cells


def _packable(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
        return str(value)
    return value if value is None or isinstance(value, int | float) else []


@inlined
def _read_item(data: Array, at: int) -> tuple[int, int, int, int, int]:
    """The MessagePack item at `at`: its kind, word and length, where it ends, and how many items it holds."""
    tag = byte_at(data, at)
    at += 1
    if tag < 0x80 or tag >= 0xE0:
        return INTEGER, tag if tag < 0x80 else tag - 0x100, 0, at, 0
    if 0xA0 <= tag < 0xC0:
        return TEXT if tag > 0xA0 else MISSING, at if tag > 0xA0 else 0, tag - 0xA0, at + tag - 0xA0, 0
    if tag == 0xC0:
        return MISSING, 0, 0, at, 0
    if tag == 0xCB:
        bits = big_endian(data, at, 8)
        not_a_number = bits & 0x7FFFFFFFFFFFFFFF > 0x7FF0000000000000
        return MISSING if not_a_number else FLOAT, 0 if not_a_number else bits, 0, at + 8, 0
    if 0xC2 <= tag <= 0xC3:
        return BOOLEAN, tag - 0xC2, 0, at, 0
    if 0xCC <= tag <= 0xD3:
        width = 1 << (tag & 3)
        word = big_endian(data, at, width)
        if tag >= 0xD0:
            return INTEGER, word << 64 - 8 * width >> 64 - 8 * width, 0, at + width, 0
        return INTEGER if word >= 0 else UNSIGNED, word, 0, at + width, 0
    if 0xD9 <= tag <= 0xDB or 0xC4 <= tag <= 0xC6:
        width = 1 << (tag - 0xD9 if tag >= 0xD9 else tag - 0xC4)
        length = big_endian(data, at, width)
        return TEXT if length else MISSING, at + width if length else 0, length, at + width + length, 0
    if tag < 0xA0:
        return UNUSABLE, 0, 0, at, (tag & 0xF) * (2 if tag < 0x90 else 1)
    if tag < 0xDC:
        raise ValueError("a format produced a value that is not plain data")
    width = 2 << (tag & 1)
    return UNUSABLE, 0, 0, at + width, big_endian(data, at, width) * (2 if tag >= 0xDE else 1)


@kernel
def _unpack(data: Array, kinds: Array, words: Array, lengths: Array) -> None:
    """`data` holds MessagePack arrays end to end; each element becomes one cell."""
    at = row = 0
    while at < len(data):
        _, _, _, at, elements = _read_item(data, at)
        for _ in range(elements):
            kinds[row], words[row], lengths[row], at, inside = _read_item(data, at)
            row += 1
            while inside:
                _, _, _, at, deeper = _read_item(data, at)
                inside += deeper - 1
