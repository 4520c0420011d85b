"""
Python values to cells, by way of MessagePack, which msgspec writes at a few nanoseconds a value and a
kernel can read. Touching each value from Python costs ten times that.
"""

from typing import Any

import msgspec
import numpy as np

from streameval.decode.cells import (
    BOOLEAN,
    FLOAT,
    INTEGER,
    MISSING,
    NOT_A_NUMBER,
    TEXT,
    UNSIGNED,
    UNUSABLE,
    Cells,
)
from streameval.kernels.arrays import Array
from streameval.kernels.jit import big_endian, byte_at, inlined, kernel

_pack = msgspec.msgpack.Encoder().encode_into


def cells_of(values: list[Any]) -> Cells:
    packer = Packer()
    packer.extend(values)
    return packer.cells()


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
        return NOT_A_NUMBER if not_a_number else FLOAT, 0 if not_a_number else bits, 0, at + 8, 0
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
