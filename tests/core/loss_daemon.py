"""A worker that reads the simulated logs as the real one reads Kafka, and tells the oracle what it read."""

from dataclasses import dataclass, field

import numpy as np

from streameval.core.results import results
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.sources.kafka.partition import EDGE_RECORDS, Partition, time_before
from streameval.sources.records import Gap
from tests.core.loss_oracle import Oracle
from tests.core.loss_world import Settings, World
from tests.support.driver import Driver
from tests.support.stores import MemoryStore


class _Store(MemoryStore):
    """Keeps the oracle as it was at the checkpoint."""

    oracle: Oracle | None = None

    def latest_other(self):
        return self._other


@dataclass
class Disk:
    stores: dict[Settings, _Store] = field(default_factory=dict)
    last_written: _Store | None = None

    def open(self, settings):
        store = self.stores.setdefault(settings, _Store())
        store._other = None if self.last_written is store else self.last_written
        return store


class Daemon(Driver):
    def __init__(self, world: World, settings: Settings, disk: Disk) -> None:
        super().__init__(**settings.config())
        self._world, self._settings, self._disk = world, settings, disk
        self._store = store = disk.open(settings)
        self.resume(store).now_ms = world.now_ms
        self.oracle = store.oracle.copy() if store.oracle else Oracle(settings)
        if other := store.latest_other():
            self.oracle.inherit(other.oracle)
        self._partitions = {place: Partition(*place) for place in world.logs}
        for topic, number, _, offset, progress in self.source["offsets"] if self.source else ():
            self._partitions[topic, number].offset = offset
            self._partitions[topic, number].restore(progress)
        self._skipped_old = False
        self.advance(read_until_ms=NEVER)

    @property
    def refilling(self):
        return not self._monitor.refilled

    @property
    def drained(self):
        return all(one.read_until_ms == self._world.now_ms for one in self._partitions.values())

    def shown(self):
        return list(results(self._monitor.snapshot(self.now_ms, self.refilling)))

    def unjudged(self):
        return [one.labels for one in self.scrape().samples if one.name == "streameval_drops_unjudged"]

    def save(self):
        placed = [one for one in self._partitions.values() if one.offset is not None]
        assert self.checkpoint(offsets=[[*one.place, None, one.offset, one.save()] for one in placed])
        self._store.oracle, self._disk.last_written = self.oracle.copy(), self._store

    def poll(self, limits):
        """`limits` has the most records that each partition gives. With 0, its broker is away."""
        self.now_ms = self._world.now_ms
        away = [one for one in self._partitions.values() if not limits[one.place]]
        served = unasked = [one for one in self._partitions.values() if limits[one.place]]
        while due := self._not_paused(unasked, served):
            self._turn({one: self._fetch(one, limits[one.place]) for one in due}, away)
            unasked = [one for one in unasked if one not in due]

    def _not_paused(self, unasked, served):
        moving = [one.read_until_ms for one in served if one.behind]
        bound_ms = min(moving) + self._settings.wait_ms // 10 if moving and self._settings.join else FOREVER
        return [one for one in unasked if one.read_until_ms <= bound_ms]

    def _turn(self, fetched, away):
        partitions = self._partitions.values()
        for topic in dict.fromkeys(one.topic for one in fetched):
            records = [
                record for one in fetched if one.topic == topic for record in self._unpack(one, fetched[one])
            ]
            self._note_backlog(away)
            self._count(records)
        for one in fetched:
            if not one.behind:
                one.read_until_ms = self.now_ms
        self._note_backlog(away)
        read_until_ms = min(one.read_until_ms for one in partitions)
        self.advance(read_until_ms=read_until_ms).release_names()
        self.oracle.advance(read_until_ms)
        if all(one.caught_up for one in partitions):
            self._monitor.finish_refill(NEVER if self._skipped_old else self.now_ms)

    def _fetch(self, one, limit):
        log = self._world.logs[one.place]
        if one.offset is None:
            self._locate(one, log)
        elif one.offset < log.first:
            one.note_gap(log.first, log.first - one.offset)
        left = log.since(one.offset)
        one.end, one.unpacking = len(log.records), bool(left)
        one.offset = left[limit].offset if len(left) > limit else one.end
        one.first_end = one.end if one.first_end is None else one.first_end
        self.oracle.offsets[one.place] = one.offset
        return left[:limit]

    def _locate(self, one, log):
        start_ms = self.now_ms - self._monitor.lookback_ms
        one.offset = next(
            (record.offset for record in log.since(0) if record.stamp_ms >= start_ms), len(log.records)
        )
        self._skipped_old |= one.offset > log.first
        if log.first and one.offset - log.first < EDGE_RECORDS:
            one.offset = log.first
            one.note_gap(log.first, None, start_ms)

    def _unpack(self, one, records):
        stamps_ms = np.array([record.stamp_ms for record in records], np.int64)
        gap, one.open_gap, one.unpacking = one.open_gap, None, False
        if gap and (end_ms := min(time_before(stamps_ms), self.now_ms)) >= one.wanted_since_ms:
            self._note_gap(gap._replace(end_ms=max(gap.start_ms, end_ms)))
        if records:
            one.read_until_ms = max(one.read_until_ms, one.time_reached(stamps_ms))
        return records

    def _note_gap(self, gap: Gap):
        self._monitor.note_gap(gap)
        self.oracle.gap_until_ms = max(self.oracle.gap_until_ms, gap.end_ms)

    def _note_backlog(self, away):
        unread = [one for one in self._partitions.values() if one.behind or one.unpacking or one in away]
        self.behind(min((one.read_until_ms for one in unread), default=FOREVER))

    def _count(self, records):
        if readable := [one.event() for one in records if one.damage != "corrupt_batch"]:
            self.feed(*readable)
        for one in records:
            if one.damage == "corrupt_batch":
                self._monitor.skip(one.topic, 1, one.time_ms, self.now_ms)
        self.oracle.read(records)
