"""What the reader tells of records that are gone, and of those it has yet to read."""

import pytest

from streameval.config.durations import DAY_MS, HOUR_MS, MINUTE_MS
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.sources.clock import now_ms
from streameval.sources.records import Gap
from tests.support.broker import Record
from tests.support.reading import Reading


def at(*times_ms: int, partition: int = 0, value: bytes = b"1") -> list[Record]:
    return [Record(value, timestamp_ms=time_ms, partition=partition) for time_ms in times_ms]


def saved_after_reading(broker, topic: str) -> dict:
    with Reading(broker, topic) as reader:
        return reader.catch_up().partitions.save()


def test_a_start_finds_each_partition_that_does_not_reach_back(real_broker):
    topic, began_ms = real_broker.create_topic(partitions=6), now_ms()
    old, recent = began_ms - DAY_MS, began_ms - MINUTE_MS
    after_the_first = {
        0: [recent] * 9,
        1: [old, *[recent] * 9],  # a stray
        2: [],
        3: [*[old] * 9, recent],
        4: [old] * 3,
    }
    records = [one for number, rest in after_the_first.items() for one in at(old, *rest, partition=number)]
    real_broker.produce(topic, records + at(recent, partition=5))
    for number in after_the_first:
        real_broker.delete_records(topic, number, before=1)
    with Reading(real_broker, topic, start_ms=began_ms - HOUR_MS) as reader:
        *dated, emptied = sorted(reader.catch_up().partitions.take_gaps())
        assert reader.partitions.take_gaps() == []
    assert dated == [Gap(topic, number, NEVER, recent, 1, None) for number in (0, 1)]
    assert emptied._replace(end_ms=0) == Gap(topic, 2, NEVER, 0, 1, None)
    assert began_ms <= emptied.end_ms <= now_ms()


@pytest.mark.parametrize("checkpoint", ["present", "older"])
def test_offsets_deleted_unread_are_a_gap_by_the_next_records(real_broker, checkpoint):
    topic = real_broker.create_topic()
    real_broker.produce(topic, [b"read"])
    with Reading(real_broker, topic) as reader:
        saved, read_until_ms = reader.catch_up().partitions.save(), reader.partitions.read_until_ms
    if checkpoint == "older":
        saved["offsets"], read_until_ms = [one[:4] for one in saved["offsets"]], NEVER
    later_ms = now_ms()
    real_broker.produce(topic, at(*[later_ms] * 7, later_ms - DAY_MS, later_ms, later_ms))
    real_broker.delete_records(topic, before=8)
    with Reading(real_broker, topic, saved=saved) as reader:
        reader.until(lambda: reader.count)
        assert reader.partitions.take_gaps() == [Gap(topic, 0, read_until_ms, later_ms, 8, 7)]


def test_a_gap_that_awaits_its_end_is_in_the_checkpoint(real_broker):
    topic, time_ms = real_broker.create_topic(), now_ms()
    real_broker.produce(topic, at(time_ms, time_ms))
    real_broker.delete_records(topic, before=1)
    with Reading(real_broker, topic) as reader:
        reader.cluster.wire.run(reader.partitions.refresh)
        [one] = reader.partitions.all.values()
        reader.cluster.wire.run(reader.partitions.locate, one.leader, [one])
        saved = reader.partitions.save()
    with Reading(real_broker, topic, saved=saved) as reader:
        assert reader.catch_up().partitions.take_gaps() == [Gap(topic, 0, NEVER, time_ms, 1, None)]


def test_a_recreated_topic_is_a_gap_in_each_partition(real_broker):
    topic, began_ms = real_broker.create_topic(partitions=2), now_ms()
    saved = saved_after_reading(real_broker, topic)
    real_broker.delete_topic(topic)
    deleted_ms = now_ms()
    real_broker.produce(real_broker.create_topic(topic), at(began_ms - DAY_MS))
    with Reading(real_broker, topic, saved=saved) as reader:
        gaps = sorted(reader.catch_up().partitions.take_gaps())
    assert [(gap.partition, gap.next_offset, gap.records) for gap in gaps] == [(0, 0, None), (1, 0, None)]
    assert all(began_ms <= gap.start_ms <= deleted_ms <= gap.end_ms for gap in gaps)


def test_a_backlog_is_unread_until_its_last_item(real_broker):
    topic, began_ms = real_broker.create_topic(partitions=2), now_ms()
    saved = saved_after_reading(real_broker, topic)
    saved_ms = now_ms()
    # One small fetch, which takes several items to unpack.
    backlog = [Record(bytes(100_000), partition=number) for number in (0, 1) for _ in range(50)]
    real_broker.produce(topic, backlog, {"compression.type": "zstd"})
    with Reading(real_broker, topic, saved=saved) as reader:
        partitions, seen = reader.partitions, []
        assert began_ms <= partitions.unread_since_ms <= saved_ms
        reader.until(lambda: reader.count == 100, lambda: seen.append(partitions.unread_since_ms))
        assert began_ms <= seen[0] <= saved_ms
        assert [time_ms == FOREVER for time_ms in seen] == [False] * (len(seen) - 1) + [True]

        real_broker.produce(topic, [b"live"])
        reader.until(lambda: reader.count == 101, lambda: seen.append(partitions.unread_since_ms))
        assert seen[-1] == partitions.unread_since_ms == FOREVER
