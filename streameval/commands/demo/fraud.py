"""
Simulates two versions of a fraud model that score the same payments. In each cycle, one fails in one region.

What the live version flags is reviewed in seconds. The truth about what it lets through comes much later.
"""

import heapq
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streameval.config.durations import MINUTE_MS, SECOND_MS

PREDICTIONS, LABELS = TOPICS = "streameval-demo-predictions", "streameval-demo-labels"
MONITOR = {
    "name": "fraud",
    "topic": PREDICTIONS,
    "labels": {"topic": LABELS, "wait": "1m"},
    "slices": {"region": "region", "channel": "channel"},
    "alerts": {"min_recall": 0.6, "max_silence": "1m", "window": "1m"},
    "windows": ["30s", "1m", "1h", "1000"],
}

PAYMENTS_PER_SECOND = 200
FRAUD_SHARE = 0.15
VERSIONS = {"1": 2.9, "2": 3.8}  # how far apart, in standard deviations, each sees fraud and honest payments
LIVE_VERSION = "1"  # the other is a shadow
REGIONS = {"americas": 0.5, "europe": 0.25, "asia": 0.15, "africa": 0.1}  # shares of the traffic
BROKEN_REGION = "americas"
NEW_FRAUD_SHARE = 0.15  # of the payments there that would have been honest
CHANNELS = ("web", "app", "store")
LABELLED_SHARE = 0.95
REVIEW_DELAY_MS = (1 * SECOND_MS, 4 * SECOND_MS)
UNFLAGGED_DELAY_MS = (3 * SECOND_MS, 55 * SECOND_MS)
HISTORY_MS = 4 * MINUTE_MS  # several waits, to learn the delays from; the embedded broker keeps about 6

Message = tuple[str, int, dict[str, Any]]  # topic, Kafka timestamp, event


class Cycle(NamedTuple):
    length_ms: int
    breaks_at_ms: int
    recovers_at_ms: int


BRIEF = Cycle(5 * MINUTE_MS, 15 * SECOND_MS, 75 * SECOND_MS)
LONG_ENOUGH_TO_PAGE = Cycle(10 * MINUTE_MS, 1 * MINUTE_MS, 3 * MINUTE_MS)


class FraudModel:
    def __init__(self, start_ms: int, cycle: Cycle, seed: int | None = None) -> None:
        self._cycle = cycle
        self._start_ms = self._sent_until_ms = start_ms
        self._began_ms: int | None = None
        self._random = np.random.default_rng(seed)
        self._verdicts: list[tuple[int, str, int]] = []  # a heap of time, id and label

    def begin(self, now_ms: int) -> None:
        """The first call starts the cycles. Until then the model is healthy."""
        self._began_ms = self._began_ms or now_ms

    def broken(self, time_ms: int) -> bool:
        age_ms = time_ms - self._began_ms if self._began_ms else -1
        length_ms, breaks_at_ms, recovers_at_ms = self._cycle
        return age_ms >= 0 and breaks_at_ms <= age_ms % length_ms < recovers_at_ms

    def history(self) -> Iterator[Message]:
        """At the live rate, since a leap in traffic would look like labels that come in jobs."""
        return self._payments(self._start_ms - HISTORY_MS, self._start_ms)

    def until(self, now_ms: int) -> Iterator[Message]:
        start_ms, self._sent_until_ms = max(self._sent_until_ms, now_ms - MINUTE_MS), now_ms
        return self._payments(start_ms, now_ms)

    def _payments(self, start_ms: int, end_ms: int) -> Iterator[Message]:
        count = self._random.poisson(PAYMENTS_PER_SECOND * max(0, end_ms - start_ms) / SECOND_MS)
        times_ms = np.sort(self._random.uniform(start_ms, end_ms, count)).astype(int)
        regions = self._random.choice(list(REGIONS), count, p=list(REGIONS.values()))
        for time_ms, region in zip(times_ms.tolist(), regions.tolist(), strict=True):
            payment, fraud = f"{self._random.integers(1 << 63):016x}", self._random.random() < FRAUD_SHARE
            attacked = region == BROKEN_REGION and self.broken(time_ms)
            new_fraud = attacked and not fraud and self._random.random() < NEW_FRAUD_SHARE
            event = {"id": payment, "model": "fraud", "region": region, "channel": CHANNELS[time_ms % 3]}
            scores = {}
            for version, separation in VERSIONS.items():
                scores[version] = self._score(separation, fraud or (new_fraud and version != LIVE_VERSION))
                yield PREDICTIONS, time_ms, event | {"version": version, "score": scores[version]}
            if self._random.random() < LABELLED_SHARE:
                delays_ms = REVIEW_DELAY_MS if scores[LIVE_VERSION] >= 0.5 else UNFLAGGED_DELAY_MS
                due_ms = time_ms + int(self._random.integers(*delays_ms))
                heapq.heappush(self._verdicts, (due_ms, payment, int(fraud or new_fraud)))
        while self._verdicts and self._verdicts[0][0] <= end_ms:
            due_ms, payment, label = heapq.heappop(self._verdicts)
            yield LABELS, due_ms, {"id": payment, "label": label}

    def _score(self, separation: float, looks_fraudulent: bool) -> float:
        """The true probability of fraud, given one noisy signal."""
        signal = self._random.normal(separation / 2 if looks_fraudulent else -separation / 2)
        return round(1 / (1 + (1 / FRAUD_SHARE - 1) * math.exp(-separation * signal)), 5)
