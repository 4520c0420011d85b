"""
Stands between a monitor and its accumulators while it reads a file.

It adds a window for the whole file and a timeline to replay, and gives the accumulators the file's clock.
"""

from dataclasses import replace

import numpy as np

from streameval.commands.evaluate.timelines import Timeline
from streameval.core.accumulator import Accumulator
from streameval.core.counts import Counts
from streameval.core.sums.table import SumTable
from streameval.core.sums.tallier import add_intake, beside_pairs
from streameval.core.sums.tally import Tally
from streameval.normalise.columns import Columns
from streameval.normalise.intake import Intake

# The monitor's own clock stands after any time that an event can have, so none is in the future.
ENDLESS_MS = 1 << 50


class FileCounts(Accumulator):
    """Its clock is the latest time that it has been given, so rows may come in any order."""

    def __init__(self, counts: Counts, timeline: Timeline | None, shift_ms: int) -> None:
        """There is no timeline without timestamps. `shift_ms` is taken off the time of each pair."""
        self._counts, self._shift_ms = counts, shift_ms
        self.now_ms = 0
        self.timeline = timeline
        self._windowed = bool(timeline) or any(spec.size for spec in counts.specs)
        self._whole = SumTable()

    def add_predictions(self, predictions: Columns, now_ms: int) -> None:
        if not predictions.size:
            return
        self._counts.tallier.add_predictions(self._whole, np.zeros(predictions.size, np.int64), predictions)
        if self.timeline:
            self.now_ms = int(
                predictions["time"].max(initial=self.now_ms, where=predictions["time"] < ENDLESS_MS)
            )
            predictions = predictions.where(predictions["time"] < ENDLESS_MS)
            for listener in (self._counts, self.timeline):
                listener.add_predictions(predictions, self.now_ms)

    def add_answers(self, answers: Columns, now_ms: int) -> None:
        if self.timeline and (answers := answers.where(answers["known"] < ENDLESS_MS)).size:
            self.now_ms = int(answers["known"].max(initial=self.now_ms))
            for listener in (self._counts, self.timeline):
                listener.add_answers(answers, self.now_ms)

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        if not pairs.size:
            return
        zeros = np.zeros(pairs.size, np.int64)
        self._counts.tallier.add(self._whole, zeros, zeros, pairs)
        if self._shift_ms and pairs["time"][0] >= self._shift_ms:
            pairs = Columns(pairs, time=pairs["time"] - self._shift_ms)
        if self.timeline:
            self.timeline.add_pairs(pairs, self.now_ms)
        if self._windowed:
            self.now_ms = int(pairs["time"].max(initial=self.now_ms))
            self._counts.add_pairs(pairs, self.now_ms)

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        tallied = beside_pairs(intake, self._counts.losses.joined)
        add_intake(self._whole, np.zeros(len(tallied.times), np.int64), tallied)
        if len(intake.times) and self._windowed:
            # A row whose time cannot be read takes that of the row before.
            known = np.where(intake.times < ENDLESS_MS, np.arange(len(intake.times)), -1)
            times = np.append(intake.times, self.now_ms)[np.maximum.accumulate(known)]
            self.now_ms = int(times.max(initial=self.now_ms))
            self._counts.add_intake(replace(intake, times=times), self.now_ms)

    def take_whole(self) -> Tally:
        return Tally.sum(tally for _, tally in self._whole.drain())
