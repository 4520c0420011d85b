"""kafka-python + River: a `TimeRolling(ConfusionMatrix)` for each model, version and window."""

import gc
from collections import defaultdict
from datetime import datetime, timedelta

import msgspec
from kafka import KafkaConsumer, TopicPartition
from river.metrics import ConfusionMatrix
from river.utils import TimeRolling

from benchmarks.peers.exporter import CELL_BY_LABEL_AND_PREDICTION, WINDOWS_S, serve

PERIODS = [timedelta(seconds=length_s) for length_s in WINDOWS_S.values()]


class Event(msgspec.Struct, gc=False):
    model: str
    version: str
    label: int
    prediction: int


class RiverWindows:
    def __init__(self) -> None:
        self.events = 0
        self._windows = defaultdict(lambda: [TimeRolling(ConfusionMatrix, period) for period in PERIODS])

    def consume(self, brokers: str, topic: str) -> None:
        consumer = KafkaConsumer(
            bootstrap_servers=brokers,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            check_crcs=True,
            max_poll_records=20_000,
            max_partition_fetch_bytes=8_000_000,  # it waits less between fetches
            metrics_enabled=False,
        )
        consumer.assign([TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
        decode = msgspec.json.Decoder(Event).decode
        gc.disable()  # River keeps every event in a window, and the collector would keep walking them
        while True:
            for records in consumer.poll(timeout_ms=100).values():
                now = datetime.now()
                for record in records:
                    event = decode(record.value)
                    at = datetime.fromtimestamp(record.timestamp / 1000)
                    age = now - at
                    for window in self._windows[event.model, event.version]:
                        # River's windows end at their newest event, not at the wall clock.
                        if age < window.period:
                            window.update(event.label, event.prediction, t=at)
                self.events += len(records)

    def counts(self) -> dict:
        return {
            (model, version, name, label, prediction): matrix[label][prediction]
            for (model, version), matrices in self._windows.copy().items()
            for name, matrix in zip(WINDOWS_S, matrices, strict=True)
            for label, prediction in CELL_BY_LABEL_AND_PREDICTION
        }


if __name__ == "__main__":
    serve(RiverWindows())
