"""One monitor fed from Kafka, on a thread of its own."""

import threading
import time

from streameval.config import KafkaConfig, MonitorConfig
from streameval.core.columns import NEVER
from streameval.durations import SECOND_MS, describe_duration, duration_above, now_ms
from streameval.events.batch import Reason, Records
from streameval.events.decoding import RecordDecoder
from streameval.monitor import Monitor
from streameval.notices import Notices
from streameval.sources.kafka.batches import Unreadable
from streameval.sources.kafka.reader import Reader
from streameval.status import Series, Status

CHORE_SECONDS = 5.0
STALLED_SECONDS = 120.0


class Worker:
    def __init__(self, kafka: KafkaConfig, config: MonitorConfig) -> None:
        self.config = config
        self.ready = False
        self._group = f"{kafka.group}.{config.name}"
        self._notices = Notices(config.name)
        self._monitor = Monitor(config)
        self._decoder = RecordDecoder(self._monitor.normaliser.paths())
        self._reader = Reader(
            kafka, [config.topic], lambda: now_ms() - self._monitor.lookback_ms, self._notices
        )
        self._lock = threading.Lock()  # guards the monitor
        self._reading = self._reading_health()
        self._problem = self._reader.problem
        self._turned_at = self._chores_at = time.monotonic()

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._turned_at < STALLED_SECONDS

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                self._turn()
        finally:
            self._reader.close()

    def _turn(self) -> None:
        for item in self._reader.poll():
            if isinstance(item, Records):
                self._count(item)
            else:
                self._skip(item)
        self._turned_at = time.monotonic()
        self._reading, self._problem = self._reading_health(), self._reader.problem
        if not self.ready and self._reader.caught_up:
            self.ready = True
            self._notices.info(f"caught up; events read: {self._monitor.events:,}")
            self._warn_if_all_old()
        if self._turned_at >= self._chores_at + CHORE_SECONDS:
            self._chores_at = self._turned_at
            self._reader.commit(self._group)
            with self._lock:
                self._monitor.release_names(now_ms())
            if self.ready:
                self._warn_if_all_old()

    def _count(self, records: Records) -> None:
        batch = self._decoder.decode(records)
        with self._lock:
            faults = self._monitor.add(batch, now_ms())
        for fault in faults:
            row = fault.rows[0]
            place = f"topic {batch.source} partition {batch.partitions[row]} offset {batch.offsets[row]}"
            field = f", field {fault.field}" if fault.field else ""
            self._notices.warn(
                (fault.reason, fault.field), f"rejected ({fault.reason}) {place}{field}: {fault.cause}"
            )

    def _skip(self, batch: Unreadable) -> None:
        with self._lock:
            self._monitor.events += batch.count
            self._monitor.rejected[Reason.CORRUPT_BATCH] += batch.count
        place = f"topic {batch.topic} partition {batch.partition} offset {batch.offset}"
        self._notices.warn(Reason.CORRUPT_BATCH, f"skipped the record batch at {place}: {batch.cause}")

    def _warn_if_all_old(self) -> None:
        newest_ms = max(self._monitor.last_pair_ms, self._reader.partitions.newest_skipped_ms)
        if newest_ms > NEVER and (age_ms := now_ms() - newest_ms) > self._monitor.reach_ms:
            message = (
                f"every window is empty: the newest event is {describe_duration(age_ms)} old. "
                f"A window of {duration_above(age_ms)} would hold it"
            )
            self._notices.warn("all old", message, every_seconds=3600)

    def _reading_health(self) -> dict[str, float | Series | None]:
        partitions = self._reader.partitions
        return {
            "kafka_up": self._reader.up,
            "topic_readable": {(topic,): partitions.readable(topic) for topic in partitions.topics},
            "lag_records": self._reader.lag,
        }

    def status(self) -> Status:
        monitor = self._monitor
        with self._lock:
            snapshot = monitor.snapshot(now_ms(), refilling=not self.ready)
            health: dict[str, float | Series | None] = self._reading | {
                "ready": self.ready,
                "events_total": monitor.events,
                "rejected_events_total": {(reason,): monitor.rejected[reason] for reason in Reason},
                "last_pair_timestamp_seconds": monitor.last_pair_ms / SECOND_MS
                if monitor.last_pair_ms > 0
                else None,
            }
        return Status(self.config, snapshot, health, self._problem, self._notices)
