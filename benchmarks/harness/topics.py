"""Topics filled with a workload by a real producer."""

import json
import os
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from itertools import cycle

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.harness.workload import Series, Workload

PARTITIONS = 6
BATCH_BYTES = {"16 KB": 16_384, "1 MB": 1_000_000}
# A topic is filled anew after this long, which leaves a slow contender over three minutes of a 5m window.
REUSE_FOR_S = 90


@dataclass(frozen=True)
class FilledTopic:
    name: str
    workload: Workload
    batch_limit_bytes: int
    filled_at: float  # the Unix time that the events' ages count back from
    counts: Counter[Series]
    mean_event_bytes: float
    mean_batch_bytes: float


class Topics:
    """Makes topics under unique names, and keeps one at a time to spare the disk."""

    def __init__(self, brokers: str, keep: bool) -> None:
        self._keep = keep
        self._client_settings = {"bootstrap.servers": brokers, "log_level": 3}  # errors only
        self._admin = AdminClient(self._client_settings)
        self._current: str | None = None
        self._filled: FilledTopic | None = None

    def empty(self) -> str:
        self.discard()
        name = f"streameval-bench-{uuid.uuid4().hex[:8]}"
        settings = {"retention.ms": "-1"}  # some workloads are weeks old
        self._admin.create_topics([NewTopic(name, PARTITIONS, config=settings)])[name].result()
        self._current = name
        return name

    def filled(self, workload: Workload, batch_limit_bytes: int) -> FilledTopic:
        topic = self._filled
        if not (
            topic
            and (topic.workload, topic.batch_limit_bytes) == (workload, batch_limit_bytes)
            and time.time() - topic.filled_at < REUSE_FOR_S
        ):
            topic = self._filled = self._fill(self.empty(), workload, batch_limit_bytes)
        return topic

    def discard(self) -> None:
        if self._current and self._keep:
            print(f"Kept the topic {self._current}.")
        elif self._current:
            self._admin.delete_topics([self._current])[self._current].result()
        self._current = self._filled = None

    def _fill(self, name: str, workload: Workload, batch_limit_bytes: int) -> FilledTopic:
        sent: Counter[str] = Counter()

        def add_statistics(report: str) -> None:
            if topic := json.loads(report)["topics"].get(name):
                sent["batches"] += topic["batchsize"]["cnt"]
                sent["bytes"] += topic["batchsize"]["sum"]
                sent["events"] = sum(partition["txmsgs"] for partition in topic["partitions"].values())

        def raise_if_lost(error: object, _message: object) -> None:
            raise ConnectionError(f"an event did not reach {name}: {error}")

        producer = Producer(
            {
                **self._client_settings,
                "enable.idempotence": True,
                "batch.size": batch_limit_bytes,
                "linger.ms": 5000,  # so that a batch leaves only when it is full
                "queue.buffering.max.messages": 300_000,
                "delivery.report.only.error": True,
                "on_delivery": raise_if_lost,
                "statistics.interval.ms": 200,
                "stats_cb": add_statistics,
            }
        )
        filled_at = time.time()
        counts: Counter[Series] = Counter()
        value_bytes = 0
        produce, partitions = producer.produce, cycle(range(PARTITIONS))
        for chunk in workload.chunks():
            while len(producer) > 150_000:
                producer.poll(0.005)
            times_ms = ((filled_at - chunk.ages_s) * 1000).astype(int).tolist()
            for value, time_ms, partition in zip(chunk.values, times_ms, partitions, strict=False):
                produce(name, value, None, partition, None, None, time_ms)
            producer.poll(0)
            counts += chunk.counts
            value_bytes += sum(map(len, chunk.values))
        producer.flush()
        while sent["events"] < workload.events:
            producer.poll(0.05)
        os.sync()  # or the broker's writes would reach the disk during the first contender's turn
        mean_event_bytes, mean_batch_bytes = value_bytes / workload.events, sent["bytes"] / sent["batches"]
        return FilledTopic(
            name, workload, batch_limit_bytes, filled_at, counts, mean_event_bytes, mean_batch_bytes
        )
