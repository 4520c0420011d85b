"""Two versions of a fraud model, and verdicts that come late. Version 1 breaks for a while in every cycle."""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streameval.durations import HOUR_MS, MINUTE_MS, SECOND_MS

PREDICTIONS, LABELS = TOPICS = "streameval-demo-predictions", "streameval-demo-labels"
MONITOR = {
    "name": "fraud",
    "topic": PREDICTIONS,
    "labels": {"topic": LABELS, "wait": "1m"},
    "alerts": {"min_recall": 0.6, "max_silence": "1m", "window": "1m"},
    "windows": ["10s", "1m", "1h", "1000"],
}

PAYMENTS_PER_SECOND = 200
FRAUD_SHARE = 0.15
VERSIONS = {"1": (0.90, 0.020), "2": (0.94, 0.035)}  # recall and false alarm rate
BROKEN_RECALL = 0.45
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
            for version in VERSIONS:
                yield PREDICTIONS, time_ms, {"id": payment} | self._prediction(version, fraud, time_ms)
            if self._random.random() < LABELLED_SHARE:
                due_ms = time_ms + int(self._random.integers(*LABEL_DELAY_MS))
                heapq.heappush(self._verdicts, (due_ms, payment, int(fraud)))
        while self._verdicts and self._verdicts[0][0] <= end_ms:
            due_ms, payment, label = heapq.heappop(self._verdicts)
            yield LABELS, due_ms, {"id": payment, "label": label}

    def _prediction(self, version: str, fraud: bool, time_ms: int) -> dict[str, Any]:
        recall, false_alarm_rate = VERSIONS[version]
        if version == "1" and self.broken(time_ms):
            recall = BROKEN_RECALL
        flagged = self._random.random() < (recall if fraud else false_alarm_rate)
        return {"model": "fraud", "version": version, "prediction": int(flagged)}
