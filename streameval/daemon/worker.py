"""
Feeds one monitor from a reader, on a thread of its own.

No offset is saved before its record is counted.
"""

import threading
import time
from functools import partial

from streameval.config import Config, MonitorConfig
from streameval.config.durations import SECOND_MS
from streameval.config.shard_id import UNSHARDED, ShardId
from streameval.daemon.diagnoses import Diagnoses
from streameval.daemon.health import alert_settings, counting_health, reading_health
from streameval.daemon.shard import CHECKPOINT_SECONDS, Shard
from streameval.decode.batch import RawBatch
from streameval.decode.decoder import decoders
from streameval.decode.reasons import Reason
from streameval.errors import RegistryAwayError
from streameval.kernels.arrays import NEVER
from streameval.log import Notices
from streameval.outputs.rejections import RecentRejections, Rejection
from streameval.outputs.status import Status
from streameval.sources.clock import now_ms
from streameval.sources.reader import OpenReader, OtherClusterError
from streameval.sources.records import Records, Unreadable
from streameval.sources.schemas import open_registry
from streameval.state.store import Store

CHORE_SECONDS = 5.0
STALLED_SECONDS = 120.0
REGISTRY_RETRY_SECONDS = 1.0


class Worker:
    def __init__(
        self,
        open_reader: OpenReader,
        daemon: Config,
        config: MonitorConfig,
        store: Store,
        shard_id: ShardId = UNSHARDED,
    ) -> None:
        self.config = config
        self.ready = False
        self._open_reader = open_reader
        kafka = self._kafka = daemon.kafka
        self._shard_id = shard_id
        self._notices = Notices(f"{config.name}, shard {shard_id.number}" if kafka.scale_out else config.name)
        self._rejections = RecentRejections()
        self._diagnoses = Diagnoses(self._notices)
        # In a group a checkpoint also proves that the shard is still ours, so several must fit in a session.
        often_seconds = kafka.options.session_timeout_ms / 4000 if kafka.scale_out else CHECKPOINT_SECONDS
        self._shard = Shard(config, store, self._notices, shard_id, min(CHECKPOINT_SECONDS, often_seconds))
        source = self._shard.load()
        self._decoders = decoders(
            config, self._shard.monitor.normaliser.paths, partial(open_registry, daemon)
        )
        self._shard.monitor.advance(NEVER, now_ms())
        self._start_reading()
        if source:
            self._reader.partitions.restore(source)
        self._reader.partitions.follow(self._shard.monitor.inherited_offsets)
        self._turned_at = self._chores_at = time.monotonic()

    def _start_reading(self) -> None:
        lookback_ms, labels = self._shard.monitor.lookback_ms, self.config.labels
        # Whatever is read ahead of the slowest partition must be remembered that much longer.
        max_lead_ms = max(SECOND_MS, labels.wait_ms // 10) if labels else None
        self._reader = self._open_reader(
            self.config.topics,
            lambda: now_ms() - lookback_ms,
            self._notices,
            max_lead_ms,
            self._shard_id,
        )
        self._reading, self._problem = reading_health(self._reader), self._reader.problem

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._turned_at < STALLED_SECONDS

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                self._turn(stop)
            self.checkpoint()
        except RegistryAwayError:
            # The reader's offsets are past records that were not counted, so they must not be saved.
            self._notices.info("stopped while waiting for the registry; the last checkpoint stands")
        finally:
            self._reader.close()
            self._shard.store.close()

    def checkpoint(self) -> None:
        with self._shard.lock:
            self._note_missing()
        self._shard.checkpoint(self._reader.partitions.save())

    def _turn(self, stop: threading.Event) -> None:
        try:
            for item in self._reader.poll():
                if isinstance(item, Records):
                    self._count(self._decode(item, stop))
                else:
                    self._skip(item)
        except OtherClusterError:
            self.checkpoint()
            self._shard.set_aside("other-cluster", "was made from another Kafka cluster")
            self._reader.close()
            self._start_reading()
            self.ready = False
        self._note_progress()
        if self._shard.checkpoint_due:
            self.checkpoint()
        if self._turned_at >= self._chores_at + CHORE_SECONDS:
            self._chores()

    def _decode(self, records: Records, stop: threading.Event) -> RawBatch:
        while True:
            try:
                batch = self._decoders[records.topic].decode(records)
            except RegistryAwayError as error:
                self._notices.warn("registry", f"waiting, and dropping nothing: {error}")
                self._turned_at, self._problem = time.monotonic(), str(error)
                if stop.wait(REGISTRY_RETRY_SECONDS):
                    raise
            else:
                self._notices.resolved("registry", "reading on with the Schema Registry's answer")
                return batch

    def _count(self, batch: RawBatch) -> None:
        with self._shard.lock:
            self._note_missing()
            faults = self._shard.monitor.add(batch, now_ms())
        for fault in faults:
            self._rejections.add(fault.reason, rejection := Rejection.of_fault(batch, fault, now_ms()))
            place = f"topic {rejection.topic} {rejection.place}"
            field = f", field {fault.field}" if fault.field else ""
            message = f"rejected ({fault.reason}) {place}{field}: {fault.cause}"
            self._notices.warn((fault.reason, batch.source, fault.field), message)

    def _skip(self, batch: Unreadable) -> None:
        read_ms = self._reader.partitions.read_until_in(batch.topic, batch.partition)
        with self._shard.lock:
            self._shard.monitor.skip(
                batch.topic, batch.count, read_ms if read_ms > NEVER else now_ms(), now_ms()
            )
        self._rejections.add(Reason.CORRUPT_BATCH, rejection := Rejection.of_unreadable(batch, now_ms()))
        place = f"topic {rejection.topic} {rejection.place}"
        self._notices.warn(Reason.CORRUPT_BATCH, f"skipped the record batch at {place}: {batch.cause}")

    def _note_missing(self) -> None:
        """What is gone or unread must be known before anything is counted in its place."""
        monitor, partitions = self._shard.monitor, self._reader.partitions
        for gap in partitions.take_gaps():
            monitor.note_gap(gap)
        monitor.note_backlog(partitions.unread_since_ms, partitions.uneven_topics)

    def _note_progress(self) -> None:
        monitor, partitions = self._shard.monitor, self._reader.partitions
        caught_up = not self.ready and self._reader.caught_up
        with self._shard.lock:
            self._note_missing()
            monitor.advance(partitions.read_until_ms, now_ms())
            if caught_up:
                monitor.finish_refill(NEVER if partitions.skipped_old else now_ms())
                self.ready = True
        self._turned_at = time.monotonic()
        self._reading, self._problem = reading_health(self._reader), self._reader.problem
        if caught_up:
            self._notices.info(f"caught up; events read: {monitor.events:,}")
            self._chores()

    def _chores(self) -> None:
        monitor = self._shard.monitor
        self._chores_at = self._turned_at
        self._reader.commit(f"{self._kafka.group}.{self.config.name}")
        with self._shard.lock:
            monitor.release_names(now_ms())
        if self.ready:
            self._diagnoses.check_age(monitor, self._reader.partitions.newest_skipped_ms, now_ms())
        self._diagnoses.check_slices(monitor)
        if monitor.refilled:
            self._diagnoses.check_withholding(self.status().snapshot)
        if monitor.joiner:
            self._diagnoses.check_matches(monitor, monitor.joiner.counters())

    def status(self) -> Status:
        with self._shard.lock:
            snapshot = self._shard.monitor.snapshot(now_ms(), refilling=not self._shard.monitor.refilled)
            health = self._reading | counting_health(self._shard) | alert_settings(self.config)
            health["ready"] = self.ready
        return Status(self.config, snapshot, health, self._problem, self._notices, self._rejections.by_reason)
