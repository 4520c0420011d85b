"""Selects the rows of a batch that are meant for one side of a monitor, and reads their times."""

import numpy as np

from streameval.config.durations import describe_duration
from streameval.config.limits import MAX_AHEAD_MS
from streameval.config.paths import has_star, parse_path
from streameval.config.spelling import class_name
from streameval.decode.batch import RawBatch, Side
from streameval.decode.cells import Cells
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import Array
from streameval.normalise.columns import PARTITION_BITS, Columns
from streameval.normalise.memo import Memo
from streameval.normalise.row_filter import RowFilter
from streameval.normalise.times import times_ms

INDEX_BITS = 14
_OFFSET_MASK = (1 << 63 - INDEX_BITS - PARTITION_BITS) - 1


class Selector:
    def __init__(self, where: dict[str, list[str]], timestamp: str | None, side: Side) -> None:
        self._side = side
        self.where = where
        self._timestamp = timestamp
        self._memos = {path: Memo() for path in where}
        self._in_payload = [path for path in where if parse_path(path).part == "value"]
        self._in_elements = list(filter(has_star, where))

    def select(self, batch: RawBatch) -> RowFilter:
        row_filter = RowFilter(batch)
        # Keys and headers come first: the payload of an event meant for others need not be readable.
        for path in self.where.keys() - self._in_payload:
            row_filter.keep(self._matches(batch.cells[path], path, row_filter.good))
        for fault in batch.faults:
            row_filter.adopt(fault)
        for path in self._in_payload:
            if path not in self._in_elements:
                row_filter.keep(self._matches(batch.cells[path], path, row_filter.good))
        if batch.lists:
            rows = batch.lists.sides[self._side]
            row_filter.keep(rows.own)
            for fault in rows.faults:
                row_filter.adopt(fault)
        for path in self._in_elements:
            row_filter.keep(self._matches(batch.cells[path], path, row_filter.good))
        return row_filter

    def _matches(self, cells: Cells, path: str, wanted: Array) -> Array:
        def accepted(row: int) -> int:
            return class_name(cells.value(row)) in self.where[path]

        return self._memos[path].codes(cells.fingerprints(), wanted, accepted) > 0

    def place_in_time(self, batch: RawBatch, row_filter: RowFilter, now_ms: int) -> Columns:
        """The columns time and order, and written: when the record reached Kafka."""
        stamps = np.full(len(batch), now_ms) if batch.times_ms is None else batch.times_ms
        if stamps.min() < 0:  # a producer may leave the timestamp out
            stamps = np.where(stamps < 0, now_ms, stamps)
        times, written, path = stamps, np.minimum(stamps, now_ms), self._timestamp
        if path:
            times = times_ms(batch.cells[path])
            cause = "expected an ISO 8601 time, or a Unix time in s, ms, µs or ns"
            row_filter.reject(times < 0, Reason.BAD_TIMESTAMP, path, cause)
        ahead = times - written

        def explain(row: int) -> str:
            lead = describe_duration(ahead[row])
            return f"its time is {lead} ahead; check the producer's clock and time zone (no zone means UTC)"

        row_filter.reject(ahead > MAX_AHEAD_MS, Reason.FUTURE_TIMESTAMP, path or "", explain)
        places = batch.offsets
        if batch.lists:  # offsets then wrap every 17 billion, which matters only within one millisecond
            places = (places & _OFFSET_MASK) << INDEX_BITS | batch.lists.indexes
        order = places << PARTITION_BITS | batch.partitions
        # An event that is rejected for its time is taken to be from when it was written.
        times = (
            np.where((times < 0) | (ahead > MAX_AHEAD_MS), written, np.minimum(times, now_ms))
            if path
            else written
        )
        return Columns(time=times, order=order, written=written)
