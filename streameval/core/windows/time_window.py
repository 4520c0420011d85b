"""
Time windows: buckets of tallies, and their running total.

        now - length                                     now
    |----:---|--------|--------|--- ... ---|--------|-----:--|
     oldest bucket                                   newest bucket

A bucket covers [start, start + step) and stays while any part of it is at or after `now - length`.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import NEVER, Array

STEPS = 60
MAX_MATRIX_CLASSES = 20  # a larger confusion matrix is not given


class TimeWindow:
    def __init__(self, length_ms: int, since_ms: int = NEVER) -> None:
        self.length_ms = length_ms
        self.step_ms = max(1, length_ms // STEPS)
        self.since_ms = since_ms  # earlier pairs were never offered, so they cannot be taken out either
        self.buckets: dict[int, Tally] = {}
        self.total = Tally()
        self._expired_until_ms = NEVER

    def oldest_start(self, now_ms: int) -> int:
        return (now_ms - self.length_ms) // self.step_ms * self.step_ms

    def position(self, now_ms: int) -> tuple[int, ...]:
        """The edges are the same for as long as this is."""
        return self.step_ms, self.oldest_start(now_ms), now_ms // self.step_ms, self.since_ms

    def edges(self, now_ms: int) -> Array:
        """Pairs between two neighbouring edges all meet the same fate here."""
        return np.append(np.arange(self.oldest_start(now_ms), now_ms + 1, self.step_ms), self.since_ms)

    def update(self, arrivals: Iterable[tuple[int, Tally]], now_ms: int) -> None:
        oldest = self.oldest_start(now_ms)
        if oldest < self._expired_until_ms:  # the clock was set back, and what has expired does not return
            self.since_ms = max(self.since_ms, min(self._expired_until_ms, now_ms - now_ms % self.step_ms))
        self._expired_until_ms = oldest
        expired = [self.buckets.pop(start) for start in list(self.buckets) if start < oldest]
        by_bucket = defaultdict(list)
        for time, tally in arrivals:
            if time >= max(oldest, self.since_ms):
                by_bucket[time - time % self.step_ms].append(tally)
        added = {start: Tally.sum(tallies) for start, tallies in by_bucket.items()}
        for start, tally in added.items():
            bucket = Tally.sum([self.buckets.get(start, Tally()), tally])
            expired.append(_surplus_cells(bucket))
            self.buckets[start] = Tally.sum([bucket], expired[-1:])
        self.total = Tally.sum([self.total, *added.values()], expired)


def _surplus_cells(bucket: Tally) -> Tally:
    """The FAR_CELLS of models that have too many classes for a matrix."""
    far = bucket.where(keys.kind_of(bucket.keys) == Kind.FAR_CELLS)
    models = keys.model_of(far.keys)
    return far.where(np.bincount(models)[models] > MAX_MATRIX_CLASSES**2)
