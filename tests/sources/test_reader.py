"""On real Kafka, the batch reader returns what kafka-python's own poll() does under read_committed."""

import random
import time
from contextlib import closing

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from tests.support.broker import Record, send
from tests.support.driver import Event, TopicReader

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]
TIMEOUT_S = 30


def poll_until(poll, done=lambda polled: polled) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not done(poll()):
        assert time.monotonic() < deadline, "the topic was not read in time"


def in_order(events: list[Event]) -> list[Event]:
    return sorted(events, key=lambda event: event.partition)


def plain_poll(broker, topic: str, partitions: int = 1) -> list[Event]:
    places, events = [TopicPartition(topic, number) for number in range(partitions)], []
    settings = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
    with closing(KafkaConsumer(bootstrap_servers=broker.address, **settings)) as consumer:
        consumer.assign(places)
        ends = consumer.end_offsets(places)

        def poll() -> bool:
            for records in consumer.poll(50).values():
                events.extend(
                    Event(one.value, one.key, one.headers, one.partition, one.offset, one.timestamp, topic)
                    for one in records
                )
            return all(consumer.position(place) >= ends[place] for place in places)

        poll_until(poll)
    return in_order(events)


def batch_read(broker, topic: str, start_ms: int = 0) -> list[Event]:
    with closing(TopicReader(broker.address, topic, start_ms)) as reader:
        poll_until(reader.poll)
    return in_order(reader.events)


def varied_records(seed: object, count: int = 120, partitions: int = 1) -> list[Record]:
    rng, now_ms = random.Random(str(seed)), int(time.time() * 1000)

    def blob() -> bytes | None:
        return rng.choice([None, b"", rng.randbytes(5), rng.randbytes(8) * rng.randrange(300)])

    return [
        Record(
            blob(),
            blob(),
            [
                (rng.choice(["a", "é"]), rng.randbytes(rng.choice([0, 3, 200])))
                for _ in range(rng.randrange(3))
            ],
            now_ms - rng.randrange(1_000_000),
            rng.randrange(partitions),
        )
        for _ in range(count)
    ]


def send_with_kafka_python(broker, topic: str, records: list[Record], codec: str | None) -> None:
    # One batch a partition, large enough for several snappy blocks.
    settings = {"linger_ms": 5000, "batch_size": 500_000, "enable_idempotence": False}
    with closing(
        KafkaProducer(bootstrap_servers=broker.address, compression_type=codec, **settings)
    ) as producer:
        for one in records:
            producer.send(topic, one.value, one.key, one.headers, one.partition, one.timestamp_ms)
        producer.flush(TIMEOUT_S)


@pytest.mark.parametrize("producer", ["kafka-python", "librdkafka"])
def test_every_codec_with_headers_and_nulls(real_broker, producer):
    topic, sent = real_broker.create_topic(partitions=2), 0
    for codec in CODECS:
        records = varied_records(codec, 200, partitions=2)
        if producer == "librdkafka":
            records.append(Record(b"last", headers=[("null", None)]))
            real_broker.produce(topic, records, {"compression.type": codec or "none", "linger.ms": 50})
        else:
            records = [one for one in records if one.value is not None or one.key is not None]
            send_with_kafka_python(real_broker, topic, records, codec)
        sent += len(records)
    expected = plain_poll(real_broker, topic, partitions=2)
    assert len(expected) == sent
    assert batch_read(real_broker, topic) == expected


def test_log_append_time(real_broker):
    topic = real_broker.create_topic(settings={"message.timestamp.type": "LogAppendTime"})
    for codec in ("none", "zstd"):
        real_broker.produce(
            topic, [Record(b"x" * 99, timestamp_ms=at) for at in (1, 2)], {"compression.type": codec}
        )
    expected = plain_poll(real_broker, topic)
    assert [one.timestamp_ms > 2 for one in expected] == [True] * 4
    assert batch_read(real_broker, topic) == expected


def test_a_start_in_the_middle_of_a_batch(real_broker):
    topic, first_ms = real_broker.create_topic(), int(time.time() * 1000) - 1000
    records = [Record(b"x" * 99, headers=[], timestamp_ms=first_ms + at) for at in range(50)]
    send_with_kafka_python(real_broker, topic, records, "lz4")
    expected = plain_poll(real_broker, topic)
    assert len(expected) == 50
    assert batch_read(real_broker, topic, first_ms + 17) == expected[17:]
    assert batch_read(real_broker, topic, first_ms + 50) == []


def test_more_than_one_fetch_and_one_arena(real_broker):
    topic, rng = real_broker.create_topic(partitions=2), random.Random(0)
    for codec in ("none", "lz4"):
        records = [Record(rng.randbytes(100) * 300, partition=at % 2) for at in range(200)]
        real_broker.produce(topic, records, {"compression.type": codec})
    expected = plain_poll(real_broker, topic, partitions=2)
    assert len(expected) == 400
    assert batch_read(real_broker, topic) == expected


def test_interleaved_transactions(real_broker):
    topic = real_broker.create_topic()
    a, b = (real_broker.transactional_producer({"retry.backoff.ms": 10}) for _ in range(2))
    for producer in (a, b):
        producer.list_topics(topic, TIMEOUT_S)
        producer.begin_transaction()

    def restart(producer, end) -> None:
        end(TIMEOUT_S)
        producer.begin_transaction()

    send(a, topic, [b"aborted"] * 2)
    send(b, topic, [b"1"])
    real_broker.produce(topic, [b"2"])
    send(a, topic, [b"aborted"])
    restart(a, a.abort_transaction)
    send(a, topic, [b"3"])
    restart(b, b.commit_transaction)
    send(b, topic, [b"aborted"])
    restart(a, a.commit_transaction)
    restart(b, b.abort_transaction)
    send(a, topic, [b"4, still open"])
    send(b, topic, [b"aborted"])
    real_broker.produce(topic, [b"5, behind it"])

    with closing(TopicReader(real_broker.address, topic)) as reader:
        poll_until(reader.poll, lambda caught_up: caught_up and len(reader.events) >= 3)
        assert [one.value for one in reader.events] == [b"1", b"2", b"3"]
        assert reader.events == plain_poll(real_broker, topic)
        a.commit_transaction(TIMEOUT_S)
        b.abort_transaction(TIMEOUT_S)
        poll_until(reader.poll, lambda _: len(reader.events) >= 5)
    assert [one.value for one in reader.events[3:]] == [b"4, still open", b"5, behind it"]
    assert reader.events == plain_poll(real_broker, topic) == batch_read(real_broker, topic)
