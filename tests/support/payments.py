"""A live, seeded stream of predictions and labels that works out its own right answer."""

import heapq
import itertools
import json
import random
import threading
import time
import zlib
from collections import Counter
from typing import Any, Self

from tests.support.broker import TIMEOUT_S, Broker
from tests.support.events import ms_ago

VERSIONS = ("1", "2", "3")
WAIT_MS = 3000
IDS_PER_TICK, TICK_MS = 100, 50
CELLS = [(1, 1), (0, 1), (1, 0), (0, 0)]  # label and prediction of TP, FP, FN and TN


class Payments:
    """Flows until the block ends. Labels come early, late, too late, twice, corrected or never."""

    def __init__(self, broker: Broker, seed: int, keyed_over: int | None = None) -> None:
        """With `keyed_over`, both topics have that many partitions, and an event's id decides its own."""
        self._keyed = bool(keyed_over)
        self._partitions = {broker.create_topic(partitions=n): n for n in (keyed_over or 3, keyed_over or 5)}
        self.predictions, self.labels = self._partitions
        self.sent = 0
        self.outcomes = Counter[tuple[str, int | None, int]]()  # version, label if any, prediction
        self._random = random.Random(seed)
        self._producer = broker.producer({"reconnect.backoff.max.ms": 200, "log_level": 2})
        self._due: list[tuple[int, str, int, str]] = []  # a heap of time, topic, partition and value
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._flow, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        assert not self._due, "the stream ended early"
        assert self._producer.flush(TIMEOUT_S) == 0

    def counts(self, version: str, default: int | None = None) -> tuple[int, ...]:
        cells = Counter[tuple[int | None, int]]()
        for (its_version, label, prediction), count in self.outcomes.items():
            if its_version == version:
                cells[default if label is None else label, prediction] += count
        return tuple(cells[cell] for cell in CELLS)

    def _flow(self) -> None:
        ids = itertools.count()
        for tick_ms in itertools.count(ms_ago(0), TICK_MS):
            if not self._stop.is_set():
                for payment in itertools.islice(ids, IDS_PER_TICK):
                    self._plan(payment, tick_ms + 500)
            elif not self._due:
                return
            time.sleep(max(0, tick_ms - ms_ago(0)) / 1000)
            while self._due and self._due[0][0] <= tick_ms:
                time_ms, topic, partition, value = heapq.heappop(self._due)
                self._producer.produce(topic, value, partition=partition, timestamp=time_ms)
                self.sent += 1
            self._producer.poll(0)

    def _plan(self, payment: int, time_ms: int) -> None:
        rng = self._random
        in_time = rng.random() < 0.9
        delays_ms = range(-500, WAIT_MS) if in_time else range(WAIT_MS + 500, WAIT_MS + 1000)
        labels = [(time_ms + delay, rng.randint(0, 1)) for delay in rng.sample(delays_ms, rng.randint(0, 3))]
        for label_ms, label in labels:
            self._schedule(label_ms, self.labels, {"id": str(payment), "label": label})
        for version in rng.sample(VERSIONS, rng.randint(0, 3)):
            delays = rng.sample(range(400), rng.choice([1, 1, 1, 2]))
            predictions = [(time_ms + delay, rng.randint(0, 1)) for delay in delays]
            for prediction_ms, prediction in predictions:
                event = {"id": payment, "version": version, "prediction": prediction}
                self._schedule(prediction_ms, self.predictions, event)
            first_ms, first = min(predictions)
            in_reach = [label for label in labels if abs(label[0] - first_ms) <= WAIT_MS]
            self.outcomes[version, max(in_reach)[1] if in_reach else None, first] += 1

    def _schedule(self, time_ms: int, topic: str, event: dict[str, Any]) -> None:
        for _ in range(2 if self._random.random() < 0.05 else 1):
            place = zlib.crc32(str(event["id"]).encode()) if self._keyed else self._random.getrandbits(32)
            heapq.heappush(self._due, (time_ms, topic, place % self._partitions[topic], json.dumps(event)))
