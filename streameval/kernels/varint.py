"""Reads Kafka's variable-length integers, inside kernels."""

from streameval.kernels.arrays import Array
from streameval.kernels.jit import byte_at, inlined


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
