"""A simulated model's positives, judged by the product's kernels fast enough to cover months."""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from streameval.core.cohorts.record import MIN_HISTORY_MS
from streameval.core.cohorts.spread import ROOM, learn_spread
from streameval.core.drops.change_points import (
    EVIDENCE,
    HITS,
    HOLD,
    TRIALS,
    evidence_of_fall,
    find_drop,
    may_have_fallen,
)
from streameval.core.windows.history import MAX_EDGES, fill_edges


@dataclass(frozen=True)
class RecallStream:
    """The positives of each second, and how many of them the model found."""

    start_s: int
    positives: np.ndarray
    hits: np.ndarray

    @classmethod
    def draw(
        cls, rng: np.random.Generator, per_second: float, *phases: tuple[int, float | np.ndarray]
    ) -> Self:
        """Each phase is its seconds and its recall. The start is random, as bucket edges follow the clock."""
        recalls = np.concatenate([np.broadcast_to(recall, seconds) for seconds, recall in phases])
        positives = np.diff((np.arange(len(recalls) + 1) * per_second).astype(np.int64))
        return cls(1_750_000_000 + int(rng.integers(1 << 20)), positives, rng.binomial(positives, recalls))

    def flags(self, since_s: int = 0) -> np.ndarray:
        """
        `recall_dropped` after each second's positives, from `since_s` into the stream.
        """
        hits, positives = (np.concatenate([[0], counts.cumsum()]) for counts in (self.hits, self.positives))
        return _judge(hits, positives, self.start_s, since_s)


def alarms(flags: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(flags.astype(np.int8), prepend=0) > 0))


@numba.njit(nogil=True)
def _judge(hits_before, positives_before, start_s, since_s):
    flags = np.zeros(len(hits_before) - 1 - since_s, np.bool_)
    edges, room = np.empty(MAX_EDGES + 1, np.int64), np.empty(ROOM)
    began_ms = 0
    for second in range(since_s, len(hits_before) - 1):
        now_ms = 1000 * (start_s + second)
        first = fill_edges(now_ms, min(MIN_HISTORY_MS, 1000 * second), edges[:-1])
        edges[-1] = now_ms + 1000
        readings = np.empty((2, 2, MAX_EDGES - first))
        for cohort in range(MAX_EDGES - first):
            begin, end = (
                max(0, edges[first + cohort] // 1000 - start_s),
                edges[first + cohort + 1] // 1000 - start_s,
            )
            for reading in range(2):
                readings[reading, HITS, cohort] = hits_before[end] - hits_before[begin]
                readings[reading, TRIALS, cohort] = positives_before[end] - positives_before[begin]
        fall = -1
        if began_ms or may_have_fallen(readings, EVIDENCE):
            widths_ms = 1.0 * np.diff(edges[first:])
            factor, swing = learn_spread(readings[0, HITS], readings[0, TRIALS], widths_ms, np.inf, room)
            plain = (factor == 1 and not swing) or find_drop(readings.copy(), EVIDENCE, 0.0)[0] >= 0
            fall, rise = find_drop(readings, factor * EVIDENCE, swing)
            fall = fall if plain else -1
            at = np.searchsorted(edges[first:], began_ms, side="right") - 1
            if fall < 0 < at and rise <= at:  # as `Verdict` holds a drop that it knows
                before, since = readings[0, :, :at].sum(axis=1), readings[0, :, at:].sum(axis=1)
                fall = at if evidence_of_fall(before, since, swing) > HOLD * EVIDENCE else -1
        flags[second - since_s], began_ms = fall >= 0, edges[first + fall] * (fall >= 0)
    return flags
