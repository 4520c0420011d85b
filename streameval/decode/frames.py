"""Finds the Schema Registry's frame: a zero byte and a schema id of four bytes, before the payload."""

from streameval.kernels.arrays import Array

FRAME_BYTES = 5


def is_framed(data: Array, starts: Array, lengths: Array) -> Array:
    framed: Array = lengths >= FRAME_BYTES
    framed[framed] = data[starts[framed]] == 0
    return framed
