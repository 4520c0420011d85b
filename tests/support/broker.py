"""What tests do to a broker: make topics and write to them."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import OFFSET_END, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from streameval.sources.kafka.embedded import API_VERSION
from tests.support.processes import wait_until

TIMEOUT_S = 60


@dataclass(frozen=True)
class Record:
    """A value with its Kafka metadata. Bytes go as they are, None is a tombstone, the rest becomes JSON."""

    value: Any
    key: bytes | str | None = None
    headers: dict[str, bytes | str | None] | list[tuple[str, bytes | str | None]] | None = None
    timestamp_ms: int = 0  # librdkafka reads 0 as now
    partition: int = 0


def send(producer: Producer, topic: str, events: Iterable[Any]) -> None:
    """Write records, or bare values to partition 0, and wait until the broker has them all."""
    for event in events:
        record = event if isinstance(event, Record) else Record(event)
        is_raw = record.value is None or isinstance(record.value, bytes)
        producer.produce(
            topic,
            record.value if is_raw else json.dumps(record.value),
            record.key,
            partition=record.partition,
            timestamp=record.timestamp_ms,
            headers=record.headers,
        )
    if unsent := producer.flush(TIMEOUT_S):
        raise TimeoutError(f"{unsent} records did not reach {topic}")


def _raise_delivery_error(error: KafkaError, _message: object) -> None:
    raise KafkaException(error)


@dataclass
class Broker:
    address: str
    is_embedded: bool = False
    created_topics: list[str] = field(default_factory=list)

    @property
    def options(self) -> dict[str, Any]:
        """What kafka-python needs here besides the address."""
        return {"api_version": API_VERSION} if self.is_embedded else {}

    @staticmethod
    def unique_name(prefix: str = "topic") -> str:
        return f"{prefix}-{uuid.uuid4().hex[:8]}"

    def create_topic(
        self, name: str | None = None, partitions: int = 1, settings: dict[str, str] | None = None
    ) -> str:
        """Return the new topic's name. The embedded broker always makes 4 partitions and has no settings."""
        name = name or self.unique_name()
        if not self.is_embedded:
            admin = self._admin()
            admin.create_topics([NewTopic(name, partitions, config=settings or {})])[name].result(TIMEOUT_S)
            self.created_topics.append(name)
        self._wait_for_partitions(name, partitions)
        return name

    def add_partitions(self, topic: str, total: int) -> None:
        admin = self._admin()
        admin.create_partitions([NewPartitions(topic, total)])[topic].result(TIMEOUT_S)
        self._wait_for_partitions(topic, total)

    def delete_topic(self, topic: str) -> None:
        admin = self._admin()
        admin.delete_topics([topic])[topic].result(TIMEOUT_S)
        self.created_topics.remove(topic)

    def delete_records(self, topic: str, partition: int = 0, before: int = OFFSET_END) -> None:
        """As retention would. By default, all of them."""
        admin = self._admin()
        [deletion] = admin.delete_records([TopicPartition(topic, partition, before)]).values()
        deletion.result(TIMEOUT_S)

    def producer(self, settings: dict[str, Any] | None = None) -> Producer:
        """A producer for `send`; `settings` are librdkafka's."""
        defaults = {
            "enable.idempotence": True,  # a retry must not write an event twice
            "queue.buffering.max.messages": 0,  # no limit
            "delivery.report.only.error": True,
            "on_delivery": _raise_delivery_error,
        }
        return Producer(self._client_settings | defaults | (settings or {}))

    def transactional_producer(self, settings: dict[str, Any] | None = None) -> Producer:
        producer = self.producer({"transactional.id": self.unique_name("transaction"), **(settings or {})})
        producer.init_transactions(TIMEOUT_S)
        return producer

    def produce(self, topic: str, events: Iterable[Any], settings: dict[str, Any] | None = None) -> None:
        # An idempotent producer takes half a second to get its id, and one request at a time keeps order.
        one_off = {"enable.idempotence": False, "max.in.flight": 1}
        send(self.producer(one_off | (settings or {})), topic, events)

    @property
    def _client_settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.address, "log_level": 3}

    def _admin(self) -> AdminClient:
        """Keep it in a variable until its futures are done: they fail when it is collected."""
        return AdminClient(self._client_settings)

    def _wait_for_partitions(self, topic: str, count: int) -> None:
        admin = self._admin()

        def have_leaders() -> bool:
            partitions = admin.list_topics(topic, timeout=TIMEOUT_S).topics[topic].partitions.values()
            return sum(partition.leader >= 0 for partition in partitions) >= count

        wait_until(have_leaders, f"{count} partitions of {topic}")
