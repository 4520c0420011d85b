"""What the reader asks of a broker, and what it makes of answers that the tests' Kafka does not give."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from kafka import errors
from kafka.protocol.consumer import FetchRequest, ListOffsetsRequest

from streameval.kernels.arrays import FOREVER, NEVER
from streameval.sources.clock import now_ms
from streameval.sources.kafka import budget, partitions
from streameval.sources.kafka.partition import Partition
from tests.support.broker import Record
from tests.support.reading import Reading


def intercept(reader: Reading, kind: type, change: Callable[[Any, Any], object]) -> None:
    """`change` gets each request of that kind with its answer, before the reader does."""
    request = reader.cluster.wire.request

    async def intercepted(address, asked):
        answer = await request(address, asked)
        if isinstance(asked, kind):
            change(asked, answer)
        return answer

    reader.cluster.wire.request = intercepted


def next_fetch_bytes(reader: Reading) -> int:
    sizes = []
    intercept(reader, FetchRequest, lambda asked, _: sizes.append(asked.max_bytes))
    reader.until(lambda: sizes)
    return sizes[0]


def test_live_readers_share_one_budget(real_broker):
    topic = real_broker.create_topic()
    with ExitStack() as stack:
        readers = [stack.enter_context(Reading(real_broker, topic)) for _ in range(64)]
        assert 15 << 20 < sum(map(next_fetch_bytes, readers)) <= 16 << 20
    with Reading(real_broker, topic) as alone:
        assert next_fetch_bytes(alone) == 4 << 20


def test_a_backlog_gets_more_of_the_budget_than_readers_that_keep_up(monkeypatch):
    monkeypatch.setattr(budget, "BACKLOG_SECONDS", 0)
    idle = [budget.FetchShare() for _ in range(48)]
    monkeypatch.undo()
    assert budget.FetchShare().fetch_bytes(behind=True) > 3 << 20
    for share in idle:
        share.close()


def test_tiered_storage_gets_time_to_answer(real_broker):
    def time_out_remote_reads(asked, answer) -> None:
        if asked.max_wait_ms < 3000:
            answer.responses[0].partitions[0].records = b""

    topic = real_broker.create_topic()
    real_broker.produce(topic, [b"remote"] * 3)
    with Reading(real_broker, topic) as reader:
        intercept(reader, FetchRequest, time_out_remote_reads)
        assert reader.catch_up().count == 3


def test_a_partition_that_keeps_failing_is_named_and_unread(real_broker, monkeypatch):
    def fail_the_disk(_, answer) -> None:
        for one in answer.responses[0].partitions:
            if failing and one.partition_index == 1:
                one.error_code = errors.KafkaStorageError.errno

    monkeypatch.setattr(partitions, "PASSING_SECONDS", 0.3)
    topic, failing = real_broker.create_topic(partitions=2), True
    with Reading(real_broker, topic, max_lead_ms=1000) as reader:
        read_until_ms = reader.catch_up().partitions.read_until_ms
        intercept(reader, FetchRequest, fail_the_disk)
        reader.until(lambda: not reader.partitions.readable(topic))
        assert reader.problem == f"topic {topic} partition 1 cannot be read (KAFKA_STORAGE_ERROR)"
        assert read_until_ms <= reader.partitions.unread_since_ms == reader.partitions.read_until_ms

        failing = False
        real_broker.produce(topic, [Record(b"1", partition=1)])
        reader.until(lambda: reader.count)
        assert (reader.problem, reader.partitions.unread_since_ms) == (None, FOREVER)


def test_a_topic_without_timestamps_is_read_from_its_end(real_broker):
    def refuse_times(asked, answer) -> None:
        if asked.topics[0].partitions[0].timestamp not in (-1, -2):
            answer.topics[0].partitions[0].error_code = errors.UnsupportedForMessageFormatError.errno

    topic = real_broker.create_topic()
    real_broker.produce(topic, [b"of any age"])
    with Reading(real_broker, topic) as reader:
        intercept(reader, ListOffsetsRequest, refuse_times)
        began_ms = now_ms()
        [gap] = reader.catch_up().partitions.take_gaps()
    assert (reader.count, gap.start_ms, gap.next_offset) == (0, NEVER, 1)
    assert gap.end_ms >= began_ms


def test_a_log_that_never_had_the_last_epoch_is_read_again_from_the_one_before():
    one = Partition("events", 0)
    one.move_to(50, {3: 50})
    one.move_to(100, {5: 100})
    assert (one.rewind(epoch=3, end=80), one.epoch) == (50, 3)


def test_an_epoch_that_the_broker_never_reached_is_a_truncation(real_broker):
    topic = real_broker.create_topic()
    real_broker.produce(topic, [b"read"])
    with Reading(real_broker, topic) as reader:
        reader.catch_up().partitions.all[topic, 0].move_to(1, {9: 1})
        saved = reader.partitions.save()
    real_broker.produce(topic, [b"new"])
    with Reading(real_broker, topic, saved=saved) as reader:
        assert (reader.catch_up().count, reader.partitions.gaps) == (1, {"log_truncated": 1})
        assert [(gap.next_offset, gap.records) for gap in reader.partitions.take_gaps()] == [(1, None)]
