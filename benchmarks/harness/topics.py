"""Topics filled with a workload."""

import os
import time
import uuid
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.harness.producer import Producer
from benchmarks.harness.workload import Series, Workload

PARTITIONS = 6
BATCH_BYTES = {"16 KB": 16_384, "1 MB": 1_000_000}
# A topic is filled anew unless its counts hold this much longer, which a slow contender needs.
TURN_S = 200


def labels_topic(topic: str) -> str:
    """Every topic has this companion, which stays empty unless the workload is a join."""
    return f"{topic}-labels"


@dataclass(frozen=True)
class FilledTopic:
    name: str
    workload: Workload
    batch_limit_bytes: int
    filled_at: float  # the Unix time that the events' ages count back from
    counts: Counter[Series]
    mean_event_bytes: float  # without separate labels
    mean_batch_bytes: float

    @property
    def counts_hold_until(self) -> float:
        return self.filled_at + self.workload.counts_hold_for_s


class Topics:
    """Makes topics under unique names, and keeps one at a time to spare the disk."""

    def __init__(self, brokers: str, keep: bool) -> None:
        self._keep = keep
        self._admin = AdminClient({"bootstrap.servers": brokers, "log_level": 3})  # errors only
        self._brokers = brokers
        self._current: str | None = None
        self._filled: FilledTopic | None = None

    def empty(self, partitions: int = PARTITIONS) -> str:
        self.discard()
        name = f"streameval-bench-{uuid.uuid4().hex[:8]}"
        settings = {"retention.ms": "-1"}  # some workloads are weeks old
        sizes = {name: partitions, labels_topic(name): PARTITIONS}
        topics = [NewTopic(each, size, config=settings) for each, size in sizes.items()]
        for creation in self._admin.create_topics(topics).values():
            creation.result()
        self._current = name
        return name

    def filled(self, workload: Workload, batch_limit_bytes: int) -> FilledTopic:
        topic = self._filled
        if not (
            topic
            and (topic.workload, topic.batch_limit_bytes) == (workload, batch_limit_bytes)
            and time.time() + TURN_S < topic.counts_hold_until
        ):
            topic = self._filled = self._fill(self.empty(), workload, batch_limit_bytes)
        return topic

    def discard(self) -> None:
        if self._current and self._keep:
            print(f"Kept the topics {self._current} and {labels_topic(self._current)}.")
        elif self._current:
            self._delete([self._current, labels_topic(self._current)])
        self._current = self._filled = None

    def delete_starting_with(self, prefix: str) -> None:
        """For the topics that a contender makes for itself."""
        if names := [name for name in self._admin.list_topics().topics if name.startswith(prefix)]:
            self._delete(names)

    def _delete(self, names: list[str]) -> None:
        for deletion in self._admin.delete_topics(names).values():
            deletion.result()

    def _fill(self, name: str, workload: Workload, batch_limit_bytes: int) -> FilledTopic:
        filled_at = time.time()
        counts: Counter[Series] = Counter()
        events = value_bytes = 0
        with closing(Producer(self._brokers, batch_limit_bytes)) as producer:
            for chunk in workload.chunks():
                times_ms = ((filled_at - chunk.ages_s) * 1000).astype(int)
                producer.send(labels_topic(name) if chunk.is_labels else name, chunk.values, times_ms)
                counts += chunk.counts
                if not chunk.is_labels:
                    events += len(times_ms)
                    value_bytes += int(chunk.values.lengths.sum())
        os.sync()  # or the broker's writes would reach the disk during the first contender's turn
        mean_event_bytes, mean_batch_bytes = value_bytes / events, producer.batch_bytes / producer.batches
        return FilledTopic(
            name, workload, batch_limit_bytes, filled_at, counts, mean_event_bytes, mean_batch_bytes
        )
