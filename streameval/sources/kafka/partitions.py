"""Tracks which partitions a monitor reads, and how far it has come in each."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from uuid import UUID

from kafka import errors

from streameval.config.shard_id import ShardId
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.log import Notices
from streameval.sources.clock import now_ms
from streameval.sources.kafka.cluster import (
    EARLIEST,
    LATEST,
    MAX_TIMESTAMP,
    UNDATED,
    Cluster,
    Place,
    TopicInfo,
)
from streameval.sources.kafka.diagnosis import explain_topic
from streameval.sources.kafka.partition import EDGE_RECORDS, Partition, joined
from streameval.sources.kafka.wire import Address
from streameval.sources.reader import OtherClusterError
from streameval.sources.records import Gap

GAP_CAUSES = ("retention", "topic_recreated", "log_truncated")
PASSING_SECONDS = 5.0  # while a leader moves, errors are to be expected


def by_leader(partitions: Iterable[Partition]) -> dict[Address, list[Partition]]:
    groups = defaultdict(list)
    for partition in partitions:
        if partition.leader:
            groups[partition.leader].append(partition)
    return groups


def _restored(offsets: list[list[Any]]) -> dict[Place, Partition]:
    partitions = {}
    for topic, number, topic_id, offset, *progress in offsets:
        one = partitions[topic, number] = Partition(topic, number, topic_id and UUID(topic_id), offset=offset)
        if progress:  # older checkpoints have none
            one.restore(*progress)
    return partitions


class Partitions:
    def __init__(
        self,
        cluster: Cluster,
        topics: Sequence[str],
        start_ms: Callable[[], int],
        notices: Notices,
        shard_id: ShardId,
    ) -> None:
        """A partition without an offset is read from the time that `start_ms` gives."""
        self._cluster, self._start_ms, self._notices = cluster, start_ms, notices
        self.topics, self._shard_id = topics, shard_id
        self._described: set[str] = set()
        self.all: dict[Place, Partition] = {}
        self._former: dict[Place, Partition] = {}
        self.problems: dict[str, str] = {}  # by topic
        self.gaps: Counter[str] = Counter()
        self._untaken_gaps: dict[Place, Gap] = {}
        self.lost_offsets = 0
        self.cluster_id: str | None = None
        self.skipped_old = False
        self.newest_skipped_ms = NEVER  # among records too old to be read

    def save(self) -> dict[str, Any]:
        offsets = [
            [one.topic, one.number, one.topic_id and str(one.topic_id), offset, one.save()]
            for one in self.all.values()
            if (offset := one.lost_offset if one.offset is None else one.offset) is not None
        ]
        counters = {"gaps": dict(self.gaps), "lost_offsets": self.lost_offsets}
        return {"cluster": self.cluster_id, "offsets": offsets, "skipped_old": self.skipped_old} | counters

    def restore(self, saved: dict[str, Any]) -> None:
        self.cluster_id, self.skipped_old = saved["cluster"], saved["skipped_old"]
        self.gaps, self.lost_offsets = Counter(saved["gaps"]), saved["lost_offsets"]
        self.all |= _restored(saved["offsets"])

    def follow(self, offsets: list[list[Any]]) -> None:
        """Those of a checkpoint under other settings. They serve only to notice a recreated topic."""
        self._former |= _restored(offsets)

    def take_gaps(self) -> list[Gap]:
        """Those found since the last call, at most one for each partition. They are not in `save`."""
        taken, self._untaken_gaps = self._untaken_gaps, {}
        return list(taken.values())

    @property
    def unread_since_ms(self) -> int:
        """From this time on, what was handed out may hold more of some partitions than of others."""
        if len(self.all) < 2:
            return FOREVER
        unread = [min(one.read_until_ms, one.backlog_ms) for one in self._backlogged()]
        held = [max(one.read_until_ms, one.last_record_ms) for one in self.all.values() if one.held_up]
        return min([*unread, *held], default=FOREVER)

    @property
    def uneven_topics(self) -> set[str]:
        """Transactions come and go on a healthy topic, and make no other topic uneven."""
        return (
            set(self.topics)
            if self._backlogged()
            else {one.topic for one in self.all.values() if one.held_up}
        )

    def _backlogged(self) -> list[Partition]:
        some_served = any(one.served for one in self.all.values())
        return [one for one in self.all.values() if one.backlogged or (some_served and not one.served)]

    @property
    def read_until_ms(self) -> int:
        if not self.known:
            return NEVER
        return min((one.read_until_ms for one in self.all.values()), default=NEVER)

    def read_until_in(self, topic: str, number: int) -> int:
        partition = self.all.get((topic, number))
        return partition.read_until_ms if partition else NEVER

    def due(self, max_lead_ms: int | None) -> list[Partition]:
        """All but those too far ahead in time of the slowest one that has records to give."""
        moving = [one.read_until_ms for one in self.all.values() if one.behind and one.served]
        bound = min(moving) + max_lead_ms if moving and max_lead_ms else FOREVER
        return [one for one in self.all.values() if one.read_until_ms <= bound and not one.fetching]

    @property
    def known(self) -> bool:
        """Whether `all` is complete."""
        return all(map(self._found, self.topics))

    @property
    def leaderless(self) -> bool:
        return any(not one.leader and self._found(one.topic) for one in self.all.values())

    def _found(self, topic: str) -> bool:
        return topic not in self.problems and topic in self._described

    def readable(self, topic: str) -> bool:
        return self._found(topic) and not self._partition_problem(topic)

    @property
    def problem(self) -> str | None:
        return next(filter(None, map(self._problem, self.topics)), None)

    def _problem(self, topic: str) -> str | None:
        return self.problems.get(topic) or self._partition_problem(topic)

    def _partition_problem(self, topic: str) -> str | None:
        if topic not in self._described:  # a checkpoint's partitions have no leader until then
            return None
        problems = [problem for one in self.all.values() if one.topic == topic and (problem := one.problem)]
        others = f". {len(problems) - 1} more of its partitions cannot be read" if len(problems) > 1 else ""
        return problems[0] + others if problems else None

    def _report(self, topic: str) -> None:
        if problem := self._problem(topic):
            self._notices.warn(("topic", topic), f"{problem}; waiting")
        else:
            self._notices.resolved(("topic", topic), f"the topic {topic} can be read now")

    def note_error(self, one: Partition, code: int) -> None:
        kind = errors.for_code(code)
        if kind is errors.OffsetOutOfRangeError:
            one.lost_offset, one.offset = one.offset, None
        elif kind is errors.TopicAuthorizationFailedError:
            self.problems[one.topic] = explain_topic(one.topic, code)
            self._report(one.topic)
        else:
            self._note_refusal(one, kind.message, may_pass=issubclass(kind, errors.RetriableError))

    def _note_refusal(self, one: Partition, cause: str, may_pass: bool) -> None:
        one.refused_at = one.refused_at or time.monotonic()
        if not may_pass or time.monotonic() - one.refused_at >= PASSING_SECONDS:
            one.refusal = cause
            self._report(one.topic)

    def note_success(self, one: Partition) -> None:
        troubled = self.problems.pop(one.topic, None) or one.refusal
        one.stuck, one.refused_at, one.refusal = False, None, None
        if troubled:
            self._report(one.topic)

    async def refresh(self) -> None:
        described = await self._cluster.describe(self.topics)
        if self.cluster_id and self._cluster.id and self._cluster.id != self.cluster_id:
            raise OtherClusterError
        self.cluster_id = self._cluster.id or self.cluster_id
        for topic, info in described.items():
            if info.error:
                self.problems[topic] = explain_topic(topic, info.error)
            elif not any(map(self._shard_id.holds, info.leaders)):
                self.problems.pop(topic, None)  # no fetch will
            self._update(topic, info)
            self._report(topic)

    def _update(self, topic: str, info: TopicInfo) -> None:
        known = [one for one in self.all.values() if one.topic == topic]
        last_read = known or [one for one in self._former.values() if one.topic == topic]
        if info.id and any(one.topic_id not in (None, info.id) for one in last_read):
            self._count_gap(
                "topic_recreated", f"the topic {topic} was deleted and created again; unread events are lost"
            )
            for one in last_read:
                # The new topic's records, which may be copies of any age, say nothing of the old one's.
                one.note_gap(0, None)
                self.close_gap(one, now_ms())
                self.all.pop(one.place, None)
                self._former.pop(one.place, None)
        for one in known:
            one.leader = None
        for number, leader in info.leaders.items():
            self._described.add(topic)
            if self._shard_id.holds(number):
                one = self.all.setdefault((topic, number), Partition(topic, number))
                one.topic_id, one.leader = info.id or one.topic_id, leader

    def close_gap(self, one: Partition, end_ms: int) -> None:
        gap, one.open_gap = one.open_gap, None
        if gap and end_ms >= one.wanted_since_ms:
            gap = gap._replace(end_ms=max(gap.start_ms, end_ms))
            self._untaken_gaps[one.place] = joined(self._untaken_gaps.get(one.place), gap)

    def _count_gap(self, cause: str, message: str) -> None:
        self.gaps[cause] += 1
        self._notices.warn(cause, message, every_seconds=1)

    async def locate(self, leader: Address, partitions: list[Partition]) -> None:
        """Find where to start. A partition that a broker gives no answer for is asked about again later."""
        places, start_ms = [one.place for one in partitions], max(0, self._start_ms())
        # The end comes first: whatever is written after this lies beyond it.
        ends = await self._cluster.offsets(leader, places, LATEST)
        firsts = await self._cluster.offsets(leader, places, EARLIEST)
        recent = await self._cluster.offsets(leader, places, start_ms)
        newest = await self._cluster.offsets(leader, places, MAX_TIMESTAMP)
        for one in partitions:
            if one.place not in ends or one.place not in firsts:
                self._note_refusal(one, "its leader does not tell its offsets", may_pass=True)
                continue
            first, end = firsts[one.place][0], ends[one.place][0]
            if one.lost_offset is not None:
                self._resume(one, one.lost_offset, first, end)
                continue
            if recent.get(one.place) == UNDATED:  # its records would all count as new
                one.offset = end
                if end > 0:
                    one.note_gap(end, None)
                continue
            if one.place in newest and one.place in recent and recent[one.place][0] < 0:
                one.offset = end
                if end > first:
                    self.newest_skipped_ms = max(self.newest_skipped_ms, newest[one.place][1])
            else:  # without a lookup by time, reading everything is slower but as exact
                one.offset = max(first, recent.get(one.place, (first,))[0])
            self.skipped_old |= one.offset > first
            # Only deletion moves a log's start; compaction does not. The few records that seem to reach
            # back far enough may be strays, so they are read to see.
            if first > 0 and one.offset - first < EDGE_RECORDS:
                one.offset = first
                one.note_gap(first, None, wanted_since_ms=start_ms)

    def _resume(self, one: Partition, lost: int, first: int, end: int) -> None:
        if lost < first:
            self.lost_offsets += first - lost
            self._count_gap(
                "retention", f"{one}: offsets {lost} to {first - 1} were deleted before they were read"
            )
            one.note_gap(first, first - lost)
        elif lost > end or one.epoch_ends:  # an offset within the log is refused only for an unknown epoch
            self._note_truncation(one, lost, min(lost, end))
        one.offset, one.lost_offset, one.epoch_ends = min(max(lost, first), end), None, {}
        one.first_end = min(one.first_end or end, end)

    def rewind(self, one: Partition, epoch: int, end: int) -> None:
        """The broker's log has diverged from the one that was read."""
        assert one.offset is not None
        self._note_truncation(one, one.offset, one.rewind(epoch, end))

    def _note_truncation(self, one: Partition, read_to: int, offset: int) -> None:
        self._count_gap(
            "log_truncated",
            f"{one}: the log, read up to offset {read_to}, was truncated; reading on from {offset}",
        )
        one.note_gap(offset, None)
