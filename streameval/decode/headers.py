"""Reads the headers of Kafka records. Of several with one name the last counts, as in Kafka's own clients."""

import numpy as np

from streameval.decode.cells import Cells
from streameval.kernels.arrays import Array
from streameval.kernels.jit import inlined, kernel
from streameval.kernels.varint import read_span, read_varint
from streameval.sources.records import Records


def header_cells(records: Records, name: str) -> Cells:
    starts, lengths = np.zeros((2, len(records)), np.int64)
    first = records.value_starts + np.maximum(records.value_lengths, 0)
    _find_header(records.data, first, records.ends, np.frombuffer(name.encode(), np.uint8), starts, lengths)
    return Cells.of_spans(records.data, starts, lengths)


def headers_of(records: Records, row: int) -> dict[bytes, bytes]:
    """A null value is empty."""
    start, end = int(records.value_starts[row] + max(records.value_lengths[row], 0)), int(records.ends[row])
    spans = np.empty(((end - start) // 2, 4), np.int64)  # a header takes two bytes or more
    count, data = _list_headers(records.data, start, end, spans), records.data
    return {
        data[name_start:][: max(name_length, 0)].tobytes(): data[start:][: max(length, 0)].tobytes()
        for name_start, name_length, start, length in spans[:count].tolist()
    }


@inlined
def _read_header(data: Array, at: int, end: int) -> tuple[int, int, int, int, int]:
    """The start and length of its name and of its value, and the place after it: past `end` if cut short."""
    name_start, name_length, at = read_span(data, at, end)
    start, length, at = read_span(data, at, end)
    return name_start, name_length, start, length, at


@kernel
def _list_headers(data: Array, first: int, end: int, spans: Array) -> int:
    """Fills a row of `spans` for each header of one record, and returns how many."""
    count, at = 0, read_varint(data, first, end)[1]
    while at < end and count < len(spans):
        spans[count, 0], spans[count, 1], spans[count, 2], spans[count, 3], at = _read_header(data, at, end)
        count += at <= end
    return count


@kernel
def _find_header(data: Array, first: Array, ends: Array, name: Array, starts: Array, lengths: Array) -> None:
    for row in range(len(first)):
        _, at = read_varint(data, first[row], ends[row])
        while at < ends[row]:
            name_start, name_length, start, length, at = _read_header(data, at, ends[row])
            same = name_length == len(name) and at <= ends[row]
            for i in range(len(name) if same else 0):
                same &= data[name_start + i] == name[i]
            if same:
                starts[row], lengths[row] = start, length
