"""
Joins the consumer group, whose protocol decides which shards are this replica's.

The group subscribes to the state topic, which has one partition for each shard, and never fetches from it.
So a shard's partitions of both input topics always go to one replica, whatever the assignor.
"""

import math
from contextlib import closing, suppress

from kafka import KafkaConsumer
from kafka.errors import (
    KafkaError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
)

from streameval.config import KafkaConfig, MonitorConfig
from streameval.daemon.group.state_topics import admin_client, state_topic
from streameval.sources.kafka.cluster import Cluster
from streameval.sources.kafka.diagnosis import explain_broker, explain_topic
from streameval.sources.kafka.internals import CooperativeStickyAssignor, resume_rejoin
from streameval.sources.kafka.wire import BrokerError

MAX_SHARDS = 64
POLL_MS = 200
STATE_TOPIC_SETTINGS = {
    "cleanup.policy": "compact",
    # Most parts are replaced within seconds, and a new owner reads whatever has not been compacted yet.
    "segment.ms": "300000",
    "segment.bytes": str(256 << 20),
    "delete.retention.ms": "600000",
    "min.cleanable.dirty.ratio": "0.2",
}


class NotJoinedError(Exception):
    """The message says why."""


def shard_count(partition_counts: list[int], joined: bool) -> int:
    """An id stays in one shard only if the number of shards divides every topic's number of partitions."""
    common = math.gcd(*partition_counts)
    if not joined:
        return min(common, MAX_SHARDS)
    return max(count for count in range(1, MAX_SHARDS + 1) if common % count == 0)


class Membership:
    def __init__(self, kafka: KafkaConfig, monitor: MonitorConfig) -> None:
        self.topic = state_topic(kafka, monitor)
        try:
            self.shards, self.partition_counts = self._find_or_create_topic(kafka, monitor)
            self._consumer = KafkaConsumer(
                self.topic,
                **kafka.for_client(),
                group_id=self.topic,
                partition_assignment_strategy=[CooperativeStickyAssignor],
                session_timeout_ms=kafka.options.session_timeout_ms,
                heartbeat_interval_ms=kafka.options.session_timeout_ms // 10,
                enable_auto_commit=False,
            )
        except (KafkaError, ValueError) as error:
            raise NotJoinedError(f"cannot set up the state topic and group {self.topic}: {error}") from None

    def _find_or_create_topic(self, kafka: KafkaConfig, monitor: MonitorConfig) -> tuple[int, list[int]]:
        cluster = Cluster(kafka)
        try:
            with closing(cluster.wire) as wire:
                found = wire.run(cluster.describe, [*monitor.topics, self.topic])
        except BrokerError as error:
            raise NotJoinedError(explain_broker(error, cluster.bootstrap)) from None
        state, counts = found[self.topic], [len(found[topic].leaders) for topic in monitor.topics]
        if not state.error:
            return len(state.leaders), counts
        if state.error == TopicAuthorizationFailedError.errno:
            raise NotJoinedError(
                f"no permission for the state topic {self.topic}. Grant Read, Write and Create on it, Read "
                "on the group of that name, and Write on the transactional ids that begin with it"
            )
        for topic, info in found.items():
            if info.error and (topic != self.topic or info.error != UnknownTopicOrPartitionError.errno):
                raise NotJoinedError(explain_topic(topic, info.error))
        wanted = {
            "num_partitions": shard_count(counts, bool(monitor.labels)),
            "configs": STATE_TOPIC_SETTINGS,
        }
        with admin_client(kafka) as admin, suppress(TopicAlreadyExistsError):
            admin.create_topics({self.topic: wanted})
        raise NotJoinedError("")  # another replica may have been first, so look again

    def poll(self) -> set[int]:
        """The shards that the group gives this replica now."""
        try:
            self._consumer.poll(timeout_ms=POLL_MS)
            resume_rejoin(self._consumer)
            assignment = self._consumer.assignment()
            self._consumer.pause(*assignment)
        except KafkaError as error:
            raise NotJoinedError(f"cannot stay in the group {self.topic}: {error}") from None
        return {partition.partition for partition in assignment}

    def close(self) -> None:
        with suppress(KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=2000)
