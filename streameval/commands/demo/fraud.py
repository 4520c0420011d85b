"""Simulates two versions of a fraud model, with late labels. In each cycle, version 1 fails in one region."""

import heapq
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streameval.config.durations import HOUR_MS, MINUTE_MS, SECOND_MS

PREDICTIONS, LABELS = TOPICS = "streameval-demo-predictions", "streameval-demo-labels"
MONITOR = {
    "name": "fraud",
    "topic": PREDICTIONS,
    "labels": {"topic": LABELS, "wait": "1m"},
    "slices": {"region": "region", "channel": "channel"},
    "alerts": {"min_recall": 0.6, "max_silence": "1m", "window": "1m"},
    "windows": ["10s", "1m", "1h", "1000"],
}

PAYMENTS_PER_SECOND = 200
FRAUD_SHARE = 0.15
VERSIONS = {"1": 3.4, "2": 3.8}  # how far apart, in standard deviations, each sees fraud and honest payments
REGIONS = {"americas": 0.4, "europe": 0.35, "asia": 0.15, "africa": 0.1}  # shares of the traffic
BROKEN_REGION = "americas"
CHANNELS = ("web", "app", "store")
LABELLED_SHARE = 0.95
LABEL_DELAY_MS = (1 * SECOND_MS, 5 * SECOND_MS)

Message = tuple[str, int, dict[str, Any]]  # topic, Kafka timestamp, event


class Cycle(NamedTuple):
    length_ms: int
    breaks_at_ms: int
    recovers_at_ms: int


BRIEF = Cycle(3 * MINUTE_MS, 15 * SECOND_MS, 35 * SECOND_MS)
LONG_ENOUGH_TO_PAGE = Cycle(10 * MINUTE_MS, 1 * MINUTE_MS, 3 * MINUTE_MS)


class FraudModel:
    def __init__(self, start_ms: int, cycle: Cycle) -> None:
        self._cycle = cycle
        self._start_ms = self._sent_until_ms = start_ms
        self._random = np.random.default_rng()
        self._verdicts: list[tuple[int, str, int]] = []  # a heap of time, id and label

    def broken(self, time_ms: int) -> bool:
        age_ms = time_ms - self._start_ms
        length_ms, breaks_at_ms, recovers_at_ms = self._cycle
        return age_ms >= 0 and breaks_at_ms <= age_ms % length_ms < recovers_at_ms

    def history(self) -> Iterator[Message]:
        """The last hour; all but its last minute thinly, since the embedded broker keeps little."""
        yield from self._payments(self._start_ms - HOUR_MS, self._start_ms - MINUTE_MS, 2)
        yield from self._payments(self._start_ms - MINUTE_MS, self._start_ms, PAYMENTS_PER_SECOND)

    def until(self, now_ms: int) -> Iterator[Message]:
        start_ms, self._sent_until_ms = max(self._sent_until_ms, now_ms - MINUTE_MS), now_ms
        return self._payments(start_ms, now_ms, PAYMENTS_PER_SECOND)

    def _payments(self, start_ms: int, end_ms: int, per_second: float) -> Iterator[Message]:
        count = self._random.poisson(per_second * max(0, end_ms - start_ms) / SECOND_MS)
        for time_ms in np.sort(self._random.uniform(start_ms, end_ms, count)).astype(int).tolist():
            payment, fraud = self._random.bytes(8).hex(), self._random.random() < FRAUD_SHARE
            region = str(self._random.choice(list(REGIONS), p=list(REGIONS.values())))
            event = {"id": payment, "model": "fraud", "region": region, "channel": CHANNELS[time_ms % 3]}
            for version, separation in VERSIONS.items():
                blind = version == "1" and region == BROKEN_REGION and self.broken(time_ms)
                score = self._score(separation, looks_fraudulent=fraud and not blind)
                yield PREDICTIONS, time_ms, event | {"version": version, "score": score}
            if self._random.random() < LABELLED_SHARE:
                due_ms = time_ms + int(self._random.integers(*LABEL_DELAY_MS))
                heapq.heappush(self._verdicts, (due_ms, payment, int(fraud)))
        while self._verdicts and self._verdicts[0][0] <= end_ms:
            due_ms, payment, label = heapq.heappop(self._verdicts)
            yield LABELS, due_ms, {"id": payment, "label": label}

    def _score(self, separation: float, looks_fraudulent: bool) -> float:
        """The true probability of fraud, given one noisy signal."""
        signal = self._random.normal(separation / 2 if looks_fraudulent else -separation / 2)
        return round(1 / (1 + (1 / FRAUD_SHARE - 1) * math.exp(-separation * signal)), 5)
