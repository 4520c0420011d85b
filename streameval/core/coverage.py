"""Tracks how far back a monitor's events reach, and so how much of a time window they cover."""

from streameval.core.accumulator import Accumulator
from streameval.core.saving import Archive, Json
from streameval.kernels.arrays import FOREVER
from streameval.normalise.columns import Columns


class Coverage(Accumulator):
    name = "coverage"

    def __init__(self) -> None:
        self.since_ms = FOREVER  # of the oldest event there was to read
        self.refilled = False

    def note_read(self, predictions: Columns) -> None:
        """Repeats, and those that a join refuses, also show how far back there were events."""
        if not self.refilled:
            self.since_ms = int(predictions["time"].min(initial=self.since_ms))

    def finish_refill(self, since_ms: int) -> None:
        if not self.refilled:
            self.since_ms, self.refilled = min(since_ms, self.since_ms), True

    def covered_ms(self, start_ms: int, now_ms: int, missing: list[tuple[int, int]]) -> int:
        """How much of the time from `start_ms` lacks no event. `missing` are spans of time that do."""
        covered_ms, since_ms = 0, max(start_ms, self.since_ms)
        for gap_start_ms, gap_end_ms in [*sorted(missing), (FOREVER, FOREVER)]:
            covered_ms += max(0, min(gap_start_ms, now_ms) - since_ms)
            since_ms = max(since_ms, gap_end_ms)
        return covered_ms

    def save(self, archive: Archive) -> Json:
        return {"since_ms": self.since_ms, "refilled": self.refilled}

    def restore(self, saved: Json, archive: Archive) -> None:
        self.since_ms, self.refilled = saved["since_ms"], saved["refilled"]
