"""Asks the cluster which partitions there are, who leads them, and what their offsets are."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from kafka import errors

from streameval.config import KafkaConfig
from streameval.config.values import parse_address
from streameval.sources.kafka.internals import (
    DescribeQuorumRequest,
    FindCoordinatorRequest,
    ListOffsetsRequest,
    MetadataRequest,
    OffsetCommitRequest,
)
from streameval.sources.kafka.wire import Address, BrokerError, Wire

Place = tuple[str, int]  # topic and partition number

READ_COMMITTED = 1
LATEST, EARLIEST, MAX_TIMESTAMP = -1, -2, -3
UNDATED = (-2, -1)  # the answer about a time, where the message format has no timestamps
METADATA_TOPIC = "__cluster_metadata"


@dataclass(frozen=True)
class TopicInfo:
    error: int
    id: UUID | None  # brokers before 2.8 have none
    leaders: dict[int, Address | None]


class Cluster:
    def __init__(self, config: KafkaConfig) -> None:
        self.wire = Wire(config.options)
        self.bootstrap = [parse_address(broker) for broker in config.brokers]
        self._brokers: list[Address] = []
        self.id: str | None = None

    def _any_broker(self) -> Address:
        connected = [address for address in self._brokers if self.wire.connected(address)]
        return random.choice(connected or self.bootstrap + self._brokers)

    async def describe(self, topics: Iterable[str]) -> dict[str, TopicInfo]:
        request = MetadataRequest(
            topics=[MetadataRequest.MetadataRequestTopic(name=topic) for topic in topics],
            allow_auto_topic_creation=False,
        )
        response = await self.wire.request(self._any_broker(), request)
        addresses = {broker.node_id: (broker.host, broker.port) for broker in response.brokers}
        self._brokers, self.id = list(addresses.values()), response.cluster_id
        return {
            topic.name: TopicInfo(
                topic.error_code,
                topic.topic_id,
                {one.partition_index: addresses.get(one.leader_id) for one in topic.partitions},
            )
            for topic in response.topics
        }

    async def offsets(
        self, leader: Address, places: Iterable[Place], at: int
    ) -> dict[Place, tuple[int, int]]:
        """The offset and timestamp at a time or a named point, or -1. Places that fail are left out."""
        topic_type = ListOffsetsRequest.ListOffsetsTopic
        by_topic = defaultdict(list)
        for topic, number in places:
            by_topic[topic].append(topic_type.ListOffsetsPartition(partition_index=number, timestamp=at))
        request = ListOffsetsRequest(
            replica_id=-1,
            isolation_level=READ_COMMITTED,
            topics=[topic_type(name=topic, partitions=partitions) for topic, partitions in by_topic.items()],
            min_version=7 if at == MAX_TIMESTAMP else 2,
            max_version=7,
        )
        try:
            response = await self.wire.request(leader, request)
        except BrokerError as error:
            if at == MAX_TIMESTAMP and isinstance(error.cause, errors.IncompatibleBrokerVersion):
                return {}
            raise
        return {
            (topic.name, one.partition_index): UNDATED if one.error_code else (one.offset, one.timestamp)
            for topic in response.topics
            for one in topic.partitions
            if one.error_code in (0, errors.UnsupportedForMessageFormatError.errno)
        }

    async def time_ms(self) -> int | None:
        """
        The controller's clock, which it gives as the time of its own last fetch. No other answer to a reader
        holds the present time. None without KRaft, or without the permission Describe on the cluster.
        """
        topic_type = DescribeQuorumRequest.TopicData
        topic = topic_type(
            topic_name=METADATA_TOPIC, partitions=[topic_type.PartitionData(partition_index=0)]
        )
        try:
            request = DescribeQuorumRequest(topics=[topic], min_version=1, max_version=1)
            response = await self.wire.request(self._any_broker(), request)
        except BrokerError:
            return None
        times_ms = (
            voter.last_fetch_timestamp
            for topic in response.topics
            for quorum in topic.partitions
            for voter in quorum.current_voters
            if voter.replica_id == quorum.leader_id
        )
        return next(times_ms, None)

    async def commit(self, group: str, offsets: dict[Place, int]) -> None:
        """Best effort: only lag tools read these."""
        topic_type = OffsetCommitRequest.OffsetCommitRequestTopic
        by_topic = defaultdict(list)
        for (topic, number), offset in offsets.items():
            by_topic[topic].append(
                topic_type.OffsetCommitRequestPartition(partition_index=number, committed_offset=offset)
            )
        topics = [topic_type(name=topic, partitions=partitions) for topic, partitions in by_topic.items()]
        try:
            found = await self.wire.request(
                self._any_broker(), FindCoordinatorRequest(key=group, max_version=2)
            )
            if not found.error_code:
                request = OffsetCommitRequest(group_id=group, topics=topics, min_version=2, max_version=7)
                await self.wire.request((found.host, found.port), request)
        except BrokerError:
            pass
