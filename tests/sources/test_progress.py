"""How far in time the reader holds a partition to be read."""

from contextlib import closing

import pytest

from streameval.config import KafkaConfig
from streameval.config.durations import HOUR_MS, MINUTE_MS
from streameval.kernels.arrays import NEVER
from streameval.log import Notices
from streameval.sources.clock import now_ms
from streameval.sources.kafka.reader import KafkaReader
from tests.support.broker import Record, send
from tests.support.reading import Reading

TIMEOUT_S = 30


def test_a_timestamp_from_the_future_is_no_progress(real_broker):
    topic, started_ms = real_broker.create_topic(), now_ms()
    real_broker.produce(topic, [Record(b"1", timestamp_ms=started_ms + 30 * MINUTE_MS)])
    producer = real_broker.transactional_producer({"retry.backoff.ms": 10})
    producer.begin_transaction()
    send(producer, topic, [Record(b"unread", timestamp_ms=started_ms - MINUTE_MS)])
    producer.flush(TIMEOUT_S)
    config = KafkaConfig(brokers=real_broker.address)
    with closing(KafkaReader(config, [topic], lambda: 0, Notices("test"))) as reader:
        while not list(reader.poll()):
            assert now_ms() < started_ms + 1000 * TIMEOUT_S
        producer.abort_transaction(TIMEOUT_S)
        assert reader.partitions.read_until_ms < started_ms - MINUTE_MS


def read_until_behind_an_open_transaction(broker, topic: str) -> int:
    """Reaching the end then says nothing of the time, so only the records do."""
    producer = broker.transactional_producer({"retry.backoff.ms": 10})
    producer.begin_transaction()
    send(producer, topic, [b"unread"])
    with Reading(broker, topic) as reader:
        read_until_ms = reader.catch_up().partitions.read_until_ms
    producer.abort_transaction(TIMEOUT_S)
    return read_until_ms


def test_markers_and_aborted_records_are_no_progress(real_broker):
    topic, old_ms = real_broker.create_topic(), now_ms() - HOUR_MS
    producer = real_broker.transactional_producer({"retry.backoff.ms": 10})
    producer.list_topics(topic, TIMEOUT_S)
    for time_ms, end in [(old_ms, producer.commit_transaction), (0, producer.abort_transaction)] * 2:
        producer.begin_transaction()
        send(producer, topic, [Record(b"1", timestamp_ms=time_ms)] * (10 if time_ms else 30))
        end(TIMEOUT_S)
    assert read_until_behind_an_open_transaction(real_broker, topic) == old_ms


@pytest.mark.parametrize(("strays", "others"), [(3, 0), (7, 8), (7, 500)])
def test_a_few_stray_timestamps_are_no_progress(real_broker, strays, others):
    topic, old_ms = real_broker.create_topic(), now_ms() - HOUR_MS
    real_broker.produce(topic, [b"stray"] * strays, {"batch.num.messages": 1})
    real_broker.produce(topic, [Record(b"1", timestamp_ms=old_ms)] * others, {"linger.ms": 100})
    assert read_until_behind_an_open_transaction(real_broker, topic) == (old_ms if others else NEVER)


def test_a_partition_that_has_leapt_ahead_is_not_fetched_again(real_broker):
    def aged(minutes: int, count: int) -> list[Record]:  # about 400 make a fetch
        return [Record(bytes(10_000), timestamp_ms=now_ms() - minutes * MINUTE_MS)] * count

    leaping, steady, topics = real_broker.create_topic(), real_broker.create_topic(), []
    real_broker.produce(leaping, aged(30, 300) + aged(10, 1200))
    real_broker.produce(steady, aged(20, 1000))
    with Reading(real_broker, leaping, steady, max_lead_ms=1000) as reader:
        while not reader.caught_up:
            topics += [item.topic for item in reader.poll()]
    last_steady = max(place for place, topic in enumerate(topics) if topic == steady)
    assert topics[:last_steady].count(leaping) == 2
