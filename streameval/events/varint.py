"""Kafka's variable-length integers, and the record headers made of them."""

import numpy as np

from streameval.core.columns import Array
from streameval.core.jit import byte_at, inlined, kernel
from streameval.events.batch import Records
from streameval.events.cells import Cells


@inlined
def read_varint(data: Array, at: int, end: int) -> tuple[int, int]:
    """A zigzag integer and the place after it, which is past `end` if the bytes ran out."""
    if 0 <= at < end - 1:  # nearly all take one byte or two
        low, high = byte_at(data, at), byte_at(data, at + 1)
        if low & high < 0x80:
            value = low if low < 0x80 else low & 0x7F | high << 7
            return value >> 1 ^ -(value & 1), at + 1 + (low >> 7)
    value = shift = 0
    while 0 <= at < end and shift < 64:
        byte = byte_at(data, at)
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (value >> 1 & 0x7FFFFFFFFFFFFFFF) ^ -(value & 1), at
        shift += 7
    return 0, end + 1


@inlined
def read_span(data: Array, at: int, end: int) -> tuple[int, int, int]:
    """Bytes behind their length: where they start, the length, and the place after them, as above."""
    length, at = read_varint(data, at, end)
    if length < -1 or length > end - at:
        return 0, -1, end + 1
    return at, length, at + max(length, 0)


def header_cells(records: Records, name: str) -> Cells:
    """Of several headers with one name the last counts, as in Kafka's own clients."""
    starts, lengths = np.zeros((2, len(records)), np.int64)
    first = records.value_starts + np.maximum(records.value_lengths, 0)
    _find_header(records.data, first, records.ends, np.frombuffer(name.encode(), np.uint8), starts, lengths)
    return Cells.of_spans(records.data, starts, lengths)


@kernel
def _find_header(data: Array, first: Array, ends: Array, name: Array, starts: Array, lengths: Array) -> None:
    for row in range(len(first)):
        _, at = read_varint(data, first[row], ends[row])
        while at < ends[row]:
            name_start, name_length, at = read_span(data, at, ends[row])
            start, length, at = read_span(data, at, ends[row])
            same = name_length == len(name) and at <= ends[row]
            for i in range(len(name) if same else 0):
                same &= data[name_start + i] == name[i]
            if same:
                starts[row], lengths[row] = start, length
