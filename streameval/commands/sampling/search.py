"""Searches a topic backwards for ids that were sampled from another, within a bound on time and memory."""

import time
from collections.abc import Callable

import numpy as np

from streameval.commands.sampling.topics import SAMPLE_RECORDS, SampledTopic, newest
from streameval.kernels.arrays import FOREVER
from streameval.normalise.columns import Columns
from streameval.sources.records import Records

MAX_STEP = 32 * SAMPLE_RECORDS  # a step that the deadline cuts is wasted


class Search:
    """Its memory grows with the wanted ids and their classes, not with the records read."""

    def __init__(self, wanted: Columns, column: str) -> None:
        """`column` holds the class of the events that are searched."""
        self.wanted, self._column = wanted.take(np.argsort(wanted["id"])), column
        self.records = 0
        self.finished = False
        self.gap_ms = FOREVER  # the shortest between two events with one id
        # These three leave out an unfinished step. It is read oldest first, so it would favour long gaps.
        self.oldest_ms = FOREVER
        self.gaps_ms: dict[tuple[int, int], int] = {}  # the shortest, by row of `wanted` and class found
        self.times_ms: dict[tuple[int, int], int] = {}  # of the events that gave those gaps
        self._step_oldest_ms = self.oldest_ms
        self._step_hits: dict[tuple[int, int], tuple[int, int]] = {}  # gap and time

    def run(
        self,
        topic: SampledTopic,
        sampled: Columns,
        rows_of: Callable[[Records], Columns | None],
        seconds: float,
        enough: Callable[["Search"], bool],
    ) -> "Search":
        """From the rows of the topic's sample backwards, in ever longer steps."""
        sample, deadline = topic.sample, time.monotonic() + seconds
        self.records = len(sample)
        self._look(sampled)
        self._end_step()
        spans, step = sample.spans, SAMPLE_RECORDS
        while any((left := {n: range(one.start, spans[n].start) for n, one in sample.held.items()}).values()):
            spans = newest(left, step := min(4 * step, MAX_STEP))
            try:
                for records in topic.read(spans, deadline):
                    if enough(self):
                        return self
                    if isinstance(records, Records):
                        self.records += len(records)
                        if rows := rows_of(records):
                            self._look(rows)
            except TimeoutError:
                return self
            self._end_step()
        self.finished = not sample.cut_short
        return self

    def _look(self, rows: Columns) -> None:
        self._step_oldest_ms = int(rows["time"].min(initial=self._step_oldest_ms))
        places = np.searchsorted(self.wanted["id"], rows["id"]).clip(max=self.wanted.size - 1)
        hits = self.wanted["id"][places] == rows["id"]
        gaps = np.abs(self.wanted["time"][places[hits]] - rows["time"][hits])
        self.gap_ms = int(gaps.min(initial=self.gap_ms))
        keys = zip(places[hits].tolist(), rows[self._column][hits].tolist(), strict=True)
        for key, gap_ms, time_ms in zip(keys, gaps.tolist(), rows["time"][hits].tolist(), strict=True):
            self._step_hits[key] = min((gap_ms, time_ms), self._step_hits.get(key, (FOREVER, 0)))

    def _end_step(self) -> None:
        self.oldest_ms = self._step_oldest_ms
        for key, hit in self._step_hits.items():
            self.gaps_ms[key], self.times_ms[key] = hit
