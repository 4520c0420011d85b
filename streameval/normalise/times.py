"""Reads event times: ISO 8601, or Unix times in any of four units."""

from datetime import UTC, datetime, timedelta

import numpy as np

from streameval.decode.cells import TEXT, Cells
from streameval.kernels.arrays import Array

UNREADABLE = -1

_WORTH_ARROW = 500  # rows
_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# Seconds below 1e11 reach the year 5138, and each finer unit from there on begins in 1973.
_UNIT_STARTS = np.array([1e11, 1e14, 1e17])
_PER_SECOND = np.array([1, 1e3, 1e6, 1e9])


def times_ms(cells: Cells) -> Array:
    """Unix milliseconds; negative where a cell holds no time since 1970."""
    texts = np.flatnonzero(cells.kinds == TEXT)
    times = np.full(len(cells), UNREADABLE)
    if len(texts):
        times[texts] = _all_iso_ms(cells, texts)
    rest = np.flatnonzero(times < 0)
    numbers = cells.take(rest).numbers()
    usable = (numbers >= 0) & (numbers < 1e20)
    numbers = numbers[usable]
    # Half a microsecond makes up for a float that falls just short of its millisecond.
    times[rest[usable]] = numbers * 1e3 / _PER_SECOND[np.searchsorted(_UNIT_STARTS, numbers, "right")] + 5e-4
    return times


def _all_iso_ms(cells: Cells, rows: Array) -> Array:
    if len(rows) >= _WORTH_ARROW:
        import pyarrow as pa  # it takes memory that most daemons never need

        from streameval.decode.arrow import cast_iso

        data, edges = map(pa.py_buffer, cells.compacted(rows))
        if (moments := cast_iso(pa.LargeStringArray.from_buffers(len(rows), edges, data))) is not None:
            return np.frombuffer(moments.buffers()[1], np.int64, len(rows)) // 1_000_000
    return np.array([_iso_ms(text) for text in cells.texts(rows)])


def _iso_ms(text: str) -> int:
    try:
        if text.replace(".", "").isdecimal():
            return UNREADABLE
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        return UNREADABLE
    return (moment - (_EPOCH_UTC if moment.tzinfo else _EPOCH)) // _MILLISECOND
