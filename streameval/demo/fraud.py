"""A fraud model whose recall drops for a while in every cycle."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streameval.durations import HOUR_MS, MINUTE_MS, SECOND_MS

TOPIC = "streameval-demo"
MONITOR = {"name": "fraud", "topic": TOPIC, "windows": ["10s", "1m", "1h", "1000"]}

PAYMENTS_PER_SECOND = 200
FRAUD_SHARE = 0.15
HEALTHY_RECALL, BROKEN_RECALL, FALSE_ALARM_RATE = 0.9, 0.45, 0.02
CYCLE_MS, BREAKS_AT_MS, RECOVERS_AT_MS = 3 * MINUTE_MS, 15 * SECOND_MS, 35 * SECOND_MS

Message = tuple[str, int, dict[str, Any]]  # topic, Kafka timestamp, event


class FraudModel:
    def __init__(self, start_ms: int) -> None:
        self._start_ms = self._sent_until_ms = start_ms
        self._random = np.random.default_rng()

    def broken(self, time_ms: int) -> bool:
        age_ms = time_ms - self._start_ms
        return age_ms >= 0 and BREAKS_AT_MS <= age_ms % CYCLE_MS < RECOVERS_AT_MS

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
            fraud = self._random.random() < FRAUD_SHARE
            recall = BROKEN_RECALL if self.broken(time_ms) else HEALTHY_RECALL
            flagged = self._random.random() < (recall if fraud else FALSE_ALARM_RATE)
            yield (
                TOPIC,
                time_ms,
                {"model": "fraud", "version": "1", "prediction": int(flagged), "label": int(fraud)},
            )
