"""A group whose state topic is kept from each release, and how to put that on another cluster."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from kafka import KafkaAdminClient

from streameval.state.archive import sealed, unsealed
from tests.support.broker import TIMEOUT_S, Broker, Record
from tests.support.driver import NOW_MS
from tests.support.events import labelled, predicted
from tests.support.fleet import keyed

SHARDS = 2
PREDICTIONS, LABELS = "released-predictions", "released-labels"
# A century, so that on any day the pairs are still in the window and the predictions still wait.
MONITOR = {
    "name": "fraud",
    "topic": PREDICTIONS,
    "windows": ["36500d"],
    "labels": {"topic": LABELS, "wait": "36500d"},
}


def _produce(broker: Broker, topic: str, events: list[dict[str, Any]]) -> None:
    broker.produce(topic, [replace(record, timestamp_ms=NOW_MS) for record in keyed(events, SHARDS)])


def produce_labels(broker: Broker, ids: range) -> None:
    _produce(broker, LABELS, [labelled(id, id % 2) for id in ids])


def create_inputs(broker: Broker) -> None:
    """120 predictions, of which the first 60 are labelled."""
    for topic in (PREDICTIONS, LABELS):
        broker.create_topic(topic, SHARDS, {"retention.ms": "-1"})
    _produce(broker, PREDICTIONS, [predicted(id, id % 3 == 0) for id in range(120)])
    produce_labels(broker, range(60))


def _cluster_and_topic_ids(broker: Broker) -> list[str]:
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        topics = [admin.describe_topics([topic])[0]["topic_id"] for topic in (PREDICTIONS, LABELS)]
        return [admin.describe_cluster()["cluster_id"], *map(str, topics)]


def _committed_records(broker: Broker, topic: str) -> Iterator[Any]:
    settings = {"bootstrap.servers": broker.address, "group.id": "unused", "enable.auto.commit": False}
    for shard in range(SHARDS):
        with closing(Consumer(settings | {"enable.partition.eof": True})) as consumer:
            consumer.assign([TopicPartition(topic, shard, OFFSET_BEGINNING)])
            while not (record := consumer.poll(TIMEOUT_S)).error():
                yield record
            assert record.error().code() == KafkaError._PARTITION_EOF


def dump(broker: Broker, group: str, topic: str) -> dict[str, Any]:
    records = [
        [one.partition(), one.key().decode(), one.value() and b64encode(one.value()).decode()]
        for one in _committed_records(broker, topic)
    ]
    return {"topic": topic.replace(group, "GROUP"), "ids": _cluster_and_topic_ids(broker), "records": records}


def replay(broker: Broker, group: str, dumped: dict[str, Any]) -> None:
    """Kafka chooses the ids of a cluster and its topics, so those alone are exchanged for this one's."""
    ids = dict(zip(dumped["ids"], _cluster_and_topic_ids(broker), strict=True))

    def moved(key: str, value: bytes) -> bytes:
        name = key.partition("/")[2]
        for old, new in ids.items():
            if old.encode() in value:
                _, value = sealed(name, bytes(unsealed(name, value)).replace(old.encode(), new.encode()))
        return value

    topic = broker.create_topic(
        dumped["topic"].replace("GROUP", group), SHARDS, {"cleanup.policy": "compact"}
    )
    broker.produce(
        topic,
        [
            Record(value and moved(key, b64decode(value)), key, partition=shard)
            for shard, key, value in dumped["records"]
        ],
    )
