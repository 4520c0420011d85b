"""
Holds back the pairs that were counted ahead of a partition with unread records.

They are no fair sample while classes or models are spread unevenly over partitions. So they wait here, and
drop detection gets them when every partition has been read as far.
"""

from statistics import median_low

import numpy as np

from streameval.core.saving import Archive, Json
from streameval.core.sums.tally import Tally
from streameval.core.windows.history import History
from streameval.kernels.arrays import FOREVER, NEVER, Array

MAX_BATCHES = 1024
SAMPLE_SIZE = 64


class Backlog:
    def __init__(self, history_ms: int) -> None:
        self.unread_since_ms = FOREVER
        self.topics: set[str] = set()  # whose records can be ahead
        self.batches: list[tuple[int, int]] = []  # the newest Kafka time and the size of each that is ahead
        self.lag_ms = 0  # the most by which their pairs' own times are usually earlier
        self.held = History(history_ms)

    @property
    def pairs_ahead(self) -> int:
        return sum(size for _, size in self.batches)

    @property
    def newest_ms(self) -> int:
        return max((time_ms for time_ms, _ in self.batches), default=NEVER)

    def move_to(self, unread_since_ms: int, topics: set[str]) -> None:
        self.unread_since_ms, self.topics = unread_since_ms, topics
        self.batches = [batch for batch in self.batches if batch[0] >= unread_since_ms]

    def add(self, written: Array, times: Array, now_ms: int) -> None:
        """Records of the Kafka timestamps `written` made pairs of these `times`."""
        if self.unread_since_ms == FOREVER or not len(times):
            return
        if ahead := round(len(times) * np.count_nonzero(written >= self.unread_since_ms) / len(written)):
            self.lag_ms = max(self.lag_ms if self.batches else 0, _usual(written) - _usual(times))
            self.batches.append((min(int(written.max()), now_ms), ahead))
        if len(self.batches) > MAX_BATCHES:
            couples = zip(self.batches[::2], [*self.batches[1::2], (NEVER, 0)], strict=False)
            self.batches = [(max(one[0], other[0]), one[1] + other[1]) for one, other in couples]

    def release(self, arrivals: list[tuple[int, Tally]], now_ms: int) -> list[tuple[int, Tally]]:
        """Takes these in, and returns all whose time has been read in every partition."""
        if not self.batches:
            arrivals, self.held.buckets = [*self.held.buckets.items(), *arrivals], {}
            return arrivals
        edges, unread_ms = self.held.edges(now_ms), self.unread_since_ms - self.lag_ms
        even_until_ms = edges[max(0, int(np.searchsorted(edges, unread_ms, "right")) - 1)]
        timed, self.held.buckets = [*self.held.buckets.items(), *arrivals], {}
        self.held.update([one for one in timed if one[0] >= even_until_ms], now_ms)
        return [one for one in timed if one[0] < even_until_ms]

    def save(self, archive: Archive) -> Json:
        return {
            "held": self.held.save(archive),
            "batches": list(self.batches),
            "since_ms": self.unread_since_ms,
            "lag_ms": self.lag_ms,
        }

    def restore(self, saved: Json, archive: Archive) -> None:
        self.held.restore(saved["held"], archive)
        self.batches = [(time_ms, size) for time_ms, size in saved["batches"]]
        self.unread_since_ms, self.lag_ms = saved["since_ms"], saved["lag_ms"]


def _usual(times: Array) -> int:
    return int(median_low(times[:: 1 + len(times) // SAMPLE_SIZE].tolist()))
