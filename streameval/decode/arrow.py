"""Turns Arrow arrays into cells, without copying text."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from streameval.decode.cells import BOOLEAN, FLOAT, INTEGER, MISSING, NOT_A_NUMBER, Cells
from streameval.kernels.arrays import Array

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def cells_of_array(array: Any, typed: bool = False) -> Cells:
    """With `typed`, integers and booleans stay such. Without, they are read as their text is."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_large_binary(array.type) or pa.types.is_fixed_size_binary(array.type):
        array = array.cast(pa.binary())  # it need not be UTF-8
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(array.type):
        cells = cells_of_floats(_values(array, np.int64) / _PER_SECOND[array.type.unit])
    elif pa.types.is_floating(array.type):
        cells = cells_of_floats(_values(array.cast(pa.float64()), np.float64).copy())
    elif typed and (pa.types.is_boolean(array.type) or pa.types.is_signed_integer(array.type)):
        cells = Cells.missing(len(array))
        cells.kinds[:] = BOOLEAN if pa.types.is_boolean(array.type) else INTEGER
        cells.words[:] = _values(array.cast(pa.int64()), np.int64)
    else:  # integers too, whose digits are exact at any size
        cells = _text_cells(array if array.type in (pa.string(), pa.binary()) else array.cast(pa.string()))
    if array.null_count:
        nulls = _values(array.is_null().cast(pa.uint8()), np.bool_)
        cells.kinds[nulls], cells.words[nulls], cells.lengths[nulls] = MISSING, 0, 0
    return cells


def cells_of_floats(numbers: Array) -> Cells:
    empty = Cells.missing(len(numbers))
    kinds = np.where(np.isnan(numbers), np.uint8(NOT_A_NUMBER), np.uint8(FLOAT))
    return Cells(kinds, numbers.view(np.int64), empty.lengths, empty.data)


def holds(array: Any, character: str) -> bool:
    """Whether a text array may have this character anywhere: far cheaper than matching each value."""
    return bool((_bytes(array) == ord(character)).any())


def _values(array: Any, dtype: Any, more: int = 0) -> Array:
    # Not `to_numpy`, which imports pandas where that is installed.
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array) + more)[array.offset :]


def _bytes(array: Any) -> Array:
    # Read-only arrays are another type to Numba, and would have every kernel compiled again.
    return np.require(np.frombuffer(array.buffers()[2] or b"", np.uint8), requirements="W")


def _text_cells(array: Any) -> Cells:
    edges = _values(array, np.int32, more=1).astype(np.int64)
    lengths = np.diff(edges)
    # Empty texts all start at 0, so that they have one fingerprint.
    return Cells.of_spans(_bytes(array), edges[:-1] * (lengths > 0), lengths)


def cast_iso(texts: Any) -> Any:
    """An Arrow array of texts as timestamps, or None. Fast, but only for strict forms, and all or nothing."""

    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid, UnicodeDecodeError):
            texts[:1].cast(pa.timestamp("ns", zone))  # failing is slow, so fail on one value
            return texts.cast(pa.timestamp("ns", zone))
    return None
