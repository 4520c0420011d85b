"""The counts of a file: the daemon's windows, one more for the whole file, and a timeline to replay."""

from dataclasses import replace

import numpy as np

from streameval.core.columns import Columns
from streameval.core.counts import Counts
from streameval.core.reasons import Intake
from streameval.core.stage import Stage
from streameval.core.tally import Tally
from streameval.core.tallying import add_intake
from streameval.evaluation.replay import Timeline

# The monitor's own clock stands after any time that an event can have, so none is in the future.
ENDLESS_MS = 1 << 50


class FileCounts(Counts):
    """Its clock is the latest time that it has been given, so rows may come in any order."""

    def __init__(self, like: Counts, timed: bool, shift_ms: int) -> None:
        """`shift_ms` is taken off the time of each pair."""
        super().__init__(like.specs, like.tallier, like.losses)
        self.now_ms = 0
        self.timeline = Timeline(self.tallier) if timed else None
        self._shift_ms = shift_ms
        self._whole = Stage()

    def add(self, pairs: Columns, now_ms: int) -> None:
        if not pairs.size:
            return
        zeros = np.zeros(pairs.size, np.int64)
        self.tallier.add(self._whole, zeros, zeros, pairs)
        if self._shift_ms and pairs["time"][0] >= self._shift_ms:
            pairs = Columns(pairs, time=pairs["time"] - self._shift_ms)
        if self.timeline:
            self.timeline.add(pairs)
        if self.timeline or self.by_count:
            super().add(pairs, int(pairs["time"].max(initial=self.now_ms)))

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        tallied = self.to_tally(intake)
        add_intake(self._whole, np.zeros(len(tallied.times), np.int64), tallied)
        if len(intake.times) and (self.timeline or self.by_count):
            # A row whose time cannot be read takes that of the row before.
            known = np.where(intake.times < ENDLESS_MS, np.arange(len(intake.times)), -1)
            times = np.append(intake.times, self.now_ms)[np.maximum.accumulate(known)]
            super().add_intake(replace(intake, times=times), int(times.max(initial=self.now_ms)))

    def take_whole(self) -> Tally:
        return Tally.sum(tally for _, tally in self._whole.drain())
