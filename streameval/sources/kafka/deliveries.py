"""
Hands fetched records to the caller, and moves each partition on in time as they go.

A partition's `read_until_ms` never covers a record that is still to be handed out, nor passes an open gap.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streameval.config.limits import MAX_AHEAD_MS
from streameval.kernels.arrays import FOREVER, Array
from streameval.sources.clock import now_ms
from streameval.sources.kafka.batches import Fetched, Unpacker
from streameval.sources.kafka.clock import Moment, SteadyClock
from streameval.sources.kafka.partition import Partition, time_before, time_of_last
from streameval.sources.kafka.partitions import Partitions
from streameval.sources.records import Records, Unreadable


class _Delivery(NamedTuple):
    partition: Partition
    fetched: Fetched
    asked: Moment
    drained: bool  # the partition had no more


class Deliveries:
    def __init__(self, partitions: Partitions, clock: SteadyClock) -> None:
        self._partitions, self._clock = partitions, clock
        self._unpacker = Unpacker()
        self._by_topic: dict[str, list[_Delivery]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._by_topic)

    def add(self, one: Partition, fetched: Fetched | None, asked: Moment, drained: bool) -> None:
        if fetched:
            one.unpacking = True
            self._by_topic[one.topic].append(_Delivery(one, fetched, asked, drained))
        else:
            self._finish(one, asked, drained)

    def hand_out(self) -> Iterator[Records | Unreadable]:
        by_topic, self._by_topic = self._by_topic, defaultdict(list)
        partitions = self._partitions.all.values()
        if not by_topic and not any(one.behind for one in partitions):
            self._unpacker.rest()
        for topic, deliveries in by_topic.items():
            yield from self._unpack(topic, deliveries)
        # Only now, since one partition's records may have confirmed the time at which another was drained.
        for one in partitions:
            if one.drained_at:
                one.read_until_ms = max(one.read_until_ms, self._clock.time_ms(one.drained_at))

    def _unpack(self, topic: str, deliveries: list[_Delivery]) -> Iterator[Records | Unreadable]:
        by_number = {delivery.partition.number: delivery for delivery in deliveries}
        for item in self._unpacker.unpack(topic, [delivery.fetched for delivery in deliveries]):
            if isinstance(item, Records):
                for number, times_ms in _times_by_partition(item):
                    self._note_times(by_number[number], times_ms)
                self._finish_unpacked(deliveries)
            yield item
        self._finish_unpacked(deliveries)

    def _note_times(self, delivery: _Delivery, times_ms: Array) -> None:
        one, latest_ms = delivery.partition, now_ms() + MAX_AHEAD_MS  # a rejected time must end no wait
        if one.open_gap:
            self._partitions.close_gap(one, time_before(times_ms))
        if (last_ms := time_of_last(times_ms)) <= latest_ms:
            self._clock.confirm(last_ms)
            one.last_record_ms = last_ms
        if 0 <= (reached_ms := one.time_reached(times_ms)) <= latest_ms:
            one.read_until_ms = max(one.read_until_ms, min(reached_ms, self._clock.time_ms(delivery.asked)))
            if one.behind:
                one.backlog_ms = reached_ms

    def _finish_unpacked(self, deliveries: list[_Delivery]) -> None:
        for one, fetched, asked, drained in deliveries:
            if one.unpacking and fetched.unpacked:
                self._finish(one, asked, drained)

    def _finish(self, one: Partition, asked: Moment, drained: bool) -> None:
        one.unpacking = False
        if not one.behind:
            one.backlog_ms = FOREVER
        if one.open_gap and (one.caught_up or not one.behind):  # no record is there to date it
            self._partitions.close_gap(one, now_ms())
        if drained:
            one.drained_at = asked


def _times_by_partition(records: Records) -> Iterator[tuple[int, Array]]:
    starts = [0, *(np.flatnonzero(records.partitions[1:] != records.partitions[:-1]) + 1).tolist()]
    for start, end in pairwise([*starts, len(records)]):
        yield records.partitions.item(start), records.times_ms[start:end]
