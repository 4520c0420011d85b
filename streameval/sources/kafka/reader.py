"""
Reads the committed records of some topics, as columns.

It never gives up. While a broker or a topic is away it says why and tries again. One fetch is in flight
to each broker, and the next is sent before the last one's records are handed out.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from streameval.config import KafkaConfig
from streameval.config.shard_id import UNSHARDED, ShardId
from streameval.log import Notices
from streameval.sources.clock import now_ms
from streameval.sources.kafka.batches import Fetched
from streameval.sources.kafka.budget import FetchShare
from streameval.sources.kafka.clock import ClockCheck, Moment, SteadyClock
from streameval.sources.kafka.cluster import READ_COMMITTED, Cluster
from streameval.sources.kafka.deliveries import Deliveries
from streameval.sources.kafka.diagnosis import explain_broker
from streameval.sources.kafka.internals import FetchRequest
from streameval.sources.kafka.partition import Partition
from streameval.sources.kafka.partitions import Partitions, by_leader
from streameval.sources.kafka.wire import Address, BrokerError
from streameval.sources.records import Records, Unreadable

LONG_POLL_MS = 2000
JOIN_POLL_MS = 500  # a join's waits end only as empty fetches return
PACE_SECONDS = 0.1  # between fetches once caught up: a trickle is cheaper in batches
REFRESH_SECONDS = 5.0
RETRY_SECONDS = 0.5


class KafkaReader:
    def __init__(
        self,
        config: KafkaConfig,
        topics: Sequence[str],
        start_ms: Callable[[], int],
        notices: Notices,
        max_lead_ms: int | None = None,
        shard_id: ShardId = UNSHARDED,
    ) -> None:
        """With `max_lead_ms`, a partition that far ahead of the slowest waits for it."""
        self._budget = FetchShare()
        self._patience_ms = config.options.request_timeout_ms // 3
        self._closed = False
        self._max_lead_ms = max_lead_ms
        self.cluster = Cluster(config)
        self.partitions = Partitions(self.cluster, topics, start_ms, notices, shard_id)
        self._wire = self.cluster.wire
        self._notices = notices
        self._clock = SteadyClock()
        # Only a join has waits that a wrong clock could end.
        self._clock_check = ClockCheck(self._clock, self.cluster, notices) if max_lead_ms else None
        if not self._clock_check:
            self._clock.confirm(now_ms())
        self._deliveries = Deliveries(self.partitions, self._clock)
        self._answers: list[tuple[Address, list[Partition], Any, Moment]] = []
        self._busy: set[Address] = set()
        self._rest_until: dict[Address, float] = defaultdict(float)
        self._refresh_at: float | None = 0.0  # None while a refresh is under way
        self._failures: dict[Address | None, str] = {None: "connecting to Kafka"}  # None: any broker

    @property
    def up(self) -> bool:
        return not self._failures

    @property
    def problem(self) -> str | None:
        return next(iter(self._failures.values()), None) or self.partitions.problem

    @property
    def caught_up(self) -> bool:
        return self.partitions.known and all(one.caught_up for one in self.partitions.all.values())

    @property
    def lag(self) -> int:
        known = self.partitions.all.values()
        return sum(max(0, one.end - one.offset) for one in known if one.end and one.offset is not None)

    def poll(self) -> Iterator[Records | Unreadable]:
        """Returns within a second. Offsets are those of the records handed out once this is exhausted."""
        wake_at = self._send_requests()
        if not self._answers:
            self._wire.wait(wake_at - time.monotonic())
        while self._answers:
            self._take_answer(*self._answers.pop())
        prefetched = not self._deliveries or self._prefetch()
        for item in self._deliveries.hand_out():
            prefetched = prefetched or self._prefetch()
            yield item

    def commit(self, group: str) -> None:
        offsets = {place: one.offset for place, one in self.partitions.all.items() if one.offset is not None}
        if offsets and self.up:
            self._wire.spawn(self.cluster.commit, group, offsets)

    def close(self) -> None:
        self._closed = True
        self._budget.close()
        self._wire.close()

    def _prefetch(self) -> bool:
        """Which partitions are too far ahead is known only once their records are unpacked."""
        if self._max_lead_ms and any(one.unpacking for one in self.partitions.all.values()):
            return False
        self._send_requests()
        self._wire.flush()
        return True

    def _send_requests(self) -> float:
        """Returns when there will next be something to send."""
        now = time.monotonic()
        if self._refresh_at is not None and now >= self._refresh_at:
            self._refresh_at = None
            self._wire.spawn(self._refresh)
        wake_at = min(now + 1, self._refresh_at or now + 1)
        for leader, partitions in by_leader(self.partitions.due(self._max_lead_ms)).items():
            if leader in self._busy:
                continue
            if now < self._rest_until[leader]:
                wake_at = min(wake_at, self._rest_until[leader])
                continue
            self._busy.add(leader)
            for one in partitions:
                one.fetching = True
            self._wire.spawn(self._fetch, leader, partitions)
        return wake_at

    async def _refresh(self) -> None:
        try:
            await self.partitions.refresh()
        except BrokerError as error:
            self._fail(None, error)
        else:
            for gone in self._failures.keys() - by_leader(self.partitions.all.values()):
                del self._failures[gone]
            # A broker that is away leads nothing, so it is no longer missed though its partitions are.
            if self.up and not self.partitions.leaderless:
                self._notices.resolved("kafka", "Kafka can be reached again")
            if self._clock_check:
                await self._clock_check.run(self.caught_up)
        self._refresh_at = time.monotonic() + (RETRY_SECONDS if self.problem else REFRESH_SECONDS)

    def _fail(self, broker: Address | None, error: BrokerError) -> None:
        if self._closed:  # closing cancels the requests in flight
            return
        self._failures[broker] = explain_broker(error, self.cluster.bootstrap)
        self._notices.warn("kafka", f"{self._failures[broker]}; retrying")

    def _back_off(self, leader: Address) -> None:
        self._rest_until[leader] = time.monotonic() + RETRY_SECONDS
        if self._refresh_at is not None:
            self._refresh_at = 0.0

    async def _fetch(self, leader: Address, partitions: list[Partition]) -> None:
        response, asked = None, Moment.now()
        everything = self.partitions.all.values()
        behind = any(one.behind and one.served for one in everything)
        max_bytes = self._budget.fetch_bytes(behind) // max(1, len(by_leader(everything)))
        try:
            if unplaced := [one for one in partitions if one.offset is None]:
                await self.partitions.locate(leader, unplaced)
            if placed := [one for one in partitions if one.offset is not None]:
                request = _fetch_request(placed, max_bytes, self._wait_ms(placed, behind))
                response = await self._wire.request(leader, request)
            self._failures.pop(leader, None)
        except BrokerError as error:
            self._fail(leader, error)
        self._answers.append((leader, partitions, response, asked))

    def _wait_ms(self, partitions: list[Partition], behind: bool) -> int:
        if any(one.end is not None and one.behind for one in partitions):
            # Local records come at once. On Kafka 3.6 and 3.7, this is the timeout of tiered storage.
            return self._patience_ms
        if behind:  # a long poll would hold up the paused partitions of this broker
            return 0
        return JOIN_POLL_MS if self._max_lead_ms else LONG_POLL_MS

    def _take_answer(
        self, leader: Address, partitions: list[Partition], response: Any, asked: Moment
    ) -> None:
        self._busy.remove(leader)
        named: dict[tuple[object, int], Partition] = {}
        for one in partitions:
            one.fetching, one.stuck = False, True
            if self.partitions.all.get(one.place) is one:
                named[one.topic, one.number] = named[one.topic_id, one.number] = one
        if response is None or response.error_code:
            return self._back_off(leader)
        for topic in response.responses:
            name = topic.topic_id if response.API_VERSION >= 13 else topic.topic
            for answer in topic.partitions:
                partition = named.get((name, answer.partition_index))
                if partition and not self._advance(partition, answer, asked):
                    self._back_off(leader)
        if not any(one.behind and not one.stuck for one in partitions):
            self._rest_until[leader] = max(self._rest_until[leader], time.monotonic() + PACE_SECONDS)
        return None

    def _advance(self, one: Partition, answer: Any, asked: Moment) -> bool:
        if answer.error_code or one.offset is None:
            self.partitions.note_error(one, answer.error_code)
            return False
        self.partitions.note_success(one)
        self._clock.confirm(one.read_until_ms)  # which may be a checkpoint's
        if (diverging := answer.diverging_epoch) and diverging.end_offset >= 0:
            self.partitions.rewind(one, diverging.epoch, diverging.end_offset)
            return True
        one.end = answer.last_stable_offset if answer.last_stable_offset >= 0 else answer.high_watermark
        one.uncommitted = answer.high_watermark - one.end
        if one.first_end is None:
            one.first_end = one.end
        fetched = _new_records(one.number, one.offset, answer)
        if fetched:
            one.move_to(fetched.next_offset, fetched.epoch_ends)
            one.served_at = time.monotonic()
        # A partition with an open transaction is not drained.
        self._deliveries.add(one, fetched, asked, drained=one.offset >= answer.high_watermark)
        return True


def _new_records(number: int, offset: int, answer: Any) -> Fetched | None:
    if not answer.records:
        return None
    aborted = [(txn.first_offset, txn.producer_id) for txn in answer.aborted_transactions or ()]
    fetched = Fetched(number, offset, answer.records, aborted)
    return fetched if fetched.next_offset > offset else None


def _fetch_request(partitions: list[Partition], max_bytes: int, wait_ms: int) -> Any:
    topic_type = FetchRequest.FetchTopic
    topics: list[Any] = []
    # A broker fills its answer in the order asked, so the partition that has waited longest goes first.
    for one in sorted(partitions, key=lambda one: (not one.behind, one.served_at)):
        if not topics or topics[-1].topic != one.topic:
            topics.append(topic_type(topic=one.topic, topic_id=one.topic_id, partitions=[]))
        topics[-1].partitions.append(
            topic_type.FetchPartition(
                partition=one.number,
                fetch_offset=one.offset,
                last_fetched_epoch=one.epoch,
                partition_max_bytes=max_bytes,
            )
        )
    return FetchRequest(
        replica_id=-1,
        max_wait_ms=wait_ms,
        min_bytes=1,
        max_bytes=max_bytes,
        isolation_level=READ_COMMITTED,
        session_id=0,
        session_epoch=-1,
        topics=topics,
        forgotten_topics_data=[],
        min_version=4,
        # From version 13 a fetch names the topic's id, so a recreated topic is never read at old offsets.
        max_version=13 if all(one.topic_id for one in partitions) else 12,
    )
