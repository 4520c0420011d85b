"""Defines cells: one field's values as a format found them, held in arrays."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from streameval.kernels.arrays import Array
from streameval.kernels.jit import byte_at, copy_bytes, inlined, kernel, load_bytes, scramble

MISSING, NOT_A_NUMBER, BOOLEAN, INTEGER, FLOAT, UNUSABLE = range(6)
UNSIGNED = 6  # an integer from 2**63 to 2**64
TEXT = 7
NUMERAL = 8  # a JSON number, still as text

_NO_BYTES = np.zeros(0, np.uint8)
_decode_floats = msgspec.json.Decoder(list[float]).decode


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

    @property
    def present(self) -> Array:
        """NaN is as good as missing, except that a score of NaN is a sign of trouble."""
        return self.kinds > NOT_A_NUMBER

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
        if kind == NUMERAL:
            return json.loads(self.data[word : word + self.lengths[row]].tobytes())
        if kind == FLOAT:
            return float(self.words.view(np.float64)[row])
        return {
            MISSING: None,
            NOT_A_NUMBER: None,
            BOOLEAN: bool(word),
            INTEGER: word,
            UNSIGNED: word + (1 << 64),
        }.get(kind, ())

    def texts(self, rows: Array) -> Iterable[str]:
        """For the text of numbers and times, which is ASCII."""
        text = str(self.data.data, "latin-1")
        spans = zip(self.words[rows].tolist(), (self.words + self.lengths)[rows].tolist(), strict=True)
        return [text[start:end] for start, end in spans]

    def compacted(self, rows: Array) -> tuple[Array, Array]:
        """The texts of these rows end to end, and their edges: the layout of an Arrow string array."""
        edges = np.append(0, self.lengths[rows].cumsum())
        data = np.empty(edges[-1], np.uint8)
        _copy_texts(self.words[rows], self.lengths[rows], self.data, edges, data)
        return data, edges

    def numbers(self) -> Array:
        """float64; NaN where a cell holds no number, in figures or as text."""
        numbers = np.empty(len(self))
        if _easy_numbers(self.kinds, self.words, self.lengths, self.data, numbers):
            rows = np.flatnonzero(np.isnan(numbers) & (self.kinds >= TEXT))
            numbers[rows] = self._hard_numbers(rows)
        return numbers

    def _hard_numbers(self, rows: Array) -> list[float]:
        # As the elements of a JSON array, for msgspec to read in one call.
        places = np.append(0, (self.lengths[rows] + 1).cumsum()) + 1
        listed = np.full(places[-1], ord(","), np.uint8)
        listed[0], listed[-1] = b"[]"
        _copy_texts(self.words[rows], self.lengths[rows], self.data, places, listed)
        with suppress(ValueError):
            if len(numbers := _decode_floats(listed.data)) == len(rows):
                return numbers
        return [_number(text) for text in self.texts(rows)]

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
def _short_decimal(data: Array, start: int, length: int) -> float:
    """Up to 15 digits and their power of ten are exact as floats, so their quotient is rounded correctly."""
    digits, scale, point = 0, 1.0, False
    for at in range(start, start + length):
        digit = byte_at(data, at) - ord("0")
        if 0 <= digit <= 9:
            digits, scale = 10 * digits + digit, 10 * scale if point else scale
        elif data[at] == ord(".") and not point and length > 1:
            point = True
        else:
            return math.nan
    return digits / scale


@kernel
def _easy_numbers(kinds: Array, words: Array, lengths: Array, data: Array, numbers: Array) -> int:
    """Returns how many texts it left as NaN."""
    floats, left = words.view(np.float64), 0
    for i in range(len(kinds)):
        if kinds[i] >= TEXT:
            numbers[i] = _short_decimal(data, words[i], lengths[i]) if lengths[i] <= 15 else math.nan
            left += math.isnan(numbers[i])
        else:
            numbers[i] = floats[i] if kinds[i] == FLOAT else words[i] if kinds[i] == INTEGER else math.nan
    return left


@kernel
def _copy_texts(starts: Array, lengths: Array, data: Array, places: Array, target: Array) -> None:
    for i in range(len(starts)):
        copy_bytes(target, places[i], data, starts[i], lengths[i])


@inlined
def hash_bytes(state: int, data: Array, start: int, length: int) -> int:
    while length > 8:
        state = scramble(state ^ load_bytes(data, start, 8))
        start, length = start + 8, length - 8
    return scramble(state ^ load_bytes(data, start, length))


@kernel
def _fingerprint(kinds: Array, words: Array, lengths: Array, data: Array, hashes: Array) -> None:
    for i in range(len(kinds)):
        if kinds[i] >= TEXT:
            hashes[i] = hash_bytes(
                hashes[i] + (16 * lengths[i] + byte_at(kinds, i)) * -0x61C8864680B583EB,
                data,
                words[i],
                lengths[i],
            )
        else:
            hashes[i] = scramble(hashes[i] + (byte_at(kinds, i) + 1) * -0x61C8864680B583EB ^ words[i])
