"""How far in time the reader holds a partition to be read."""

from contextlib import closing

from streameval.config import KafkaConfig
from streameval.durations import MINUTE_MS, now_ms
from streameval.notices import Notices
from streameval.sources.kafka.reader import Reader
from tests.support.broker import Record, send

TIMEOUT_S = 30


def test_a_timestamp_from_the_future_is_no_progress(real_broker):
    topic, started_ms = real_broker.create_topic(), now_ms()
    real_broker.produce(topic, [Record(b"1", timestamp_ms=started_ms + 30 * MINUTE_MS)])
    producer = real_broker.transactional_producer({"retry.backoff.ms": 10})
    producer.begin_transaction()
    send(producer, topic, [Record(b"unread", timestamp_ms=started_ms - MINUTE_MS)])
    producer.flush(TIMEOUT_S)
    config = KafkaConfig(brokers=real_broker.address)
    with closing(Reader(config, [topic], lambda: 0, Notices("test"))) as reader:
        while not list(reader.poll()):
            assert now_ms() < started_ms + 1000 * TIMEOUT_S
        producer.abort_transaction(TIMEOUT_S)
        assert reader.partitions.read_until_ms < started_ms - MINUTE_MS
