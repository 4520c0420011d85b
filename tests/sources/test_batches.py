"""Record batches that a healthy broker writes rarely or never, built byte by byte."""

import gzip

import pytest
from kafka.record import MemoryRecords

from tests.support.driver import NOW_MS, Event, unpack_fetch
from tests.support.record_batches import encode_records, frame

GZIP, TRANSACTIONAL, CONTROL = 0x01, 0x10, 0x30


def event(offset: int) -> Event:
    return Event(b"value %d" % offset, b"key", [("h", b"1")], offset=offset, timestamp_ms=NOW_MS - offset)


def records(base: int, offsets: list[int]) -> bytes:
    return encode_records(base, map(event, offsets))


def batch(base, last, offsets=None, attributes=0, producer=-1, body=None, count=None) -> bytes:
    offsets = range(base, last + 1) if offsets is None else offsets
    count = len(offsets) if count is None else count
    return frame(base, last, count, records(base, offsets) if body is None else body, attributes, producer)


def events(*offsets: int) -> list[Event]:
    return list(map(event, offsets))


def test_these_batches_are_ones_that_kafka_python_reads():
    theirs = MemoryRecords(batch(3, 9, [4, 7])).next_batch()
    assert theirs.validate_crc()
    assert [Event(one.value, one.key, one.headers, 0, one.offset, one.timestamp) for one in theirs] == events(
        4, 7
    )


@pytest.mark.parametrize("start", range(10))
def test_compaction_holes_from_any_start(start):
    kept = [one for one in (1, 3, 8) if one >= start]
    assert unpack_fetch(batch(0, 4, [1, 3]) + batch(7, 9, [8]), start) == (events(*kept), 10)


@pytest.mark.parametrize("attributes", [0, GZIP, CONTROL])
def test_an_empty_batch_is_stepped_over(attributes):
    empty = batch(1, 5, [], attributes)
    assert unpack_fetch(empty, 1) == ([], 6)
    assert unpack_fetch(batch(0, 0) + empty + batch(6, 6)) == (events(0, 6), 7)


def test_a_truncated_tail_is_left_for_the_next_fetch():
    tail = batch(2, 3)
    for length in range(len(tail)):
        assert unpack_fetch(batch(0, 1) + tail[:length]) == (events(0, 1), 2)
    assert unpack_fetch(tail[:-1], 2) == ([], 2)


DAMAGED = {
    "CRC": batch(1, 3)[:-1] + b"2",
    "short record": batch(1, 3, body=records(1, [1, 2, 3])[:-2]),
    "too few records": batch(1, 3, [1, 2], count=3),
    "huge count": batch(1, 3, count=2**31 - 1),
    "negative count": batch(1, 3, count=-1),
    "not gzip": batch(1, 3, attributes=GZIP),
    "not snappy": batch(1, 3, attributes=2),
    "not lz4": batch(1, 3, attributes=3),
    "not zstd": batch(1, 3, attributes=4),
    "unknown codec": batch(1, 3, attributes=7),
    "too large": batch(1, 3, attributes=GZIP, body=gzip.compress(bytes(1 << 20)) * 70),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_batch_is_reported_and_spoils_no_other(name):
    items, next_offset = unpack_fetch(batch(0, 0) + DAMAGED[name] + batch(4, 4))
    assert ([one for one in items if isinstance(one, Event)], next_offset) == (events(0, 4), 5)
    assert [(one.offset, one.count) for one in items if not isinstance(one, Event)] == [(1, 3)]


def test_an_abort_covers_one_producer_up_to_its_marker():
    plan = [
        (TRANSACTIONAL, 7),
        (TRANSACTIONAL, 8),
        (0, -1),
        (TRANSACTIONAL, 7),
        (CONTROL, 7),
        (TRANSACTIONAL, 7),
    ]
    data = b"".join(batch(at, at, None, *kind) for at, kind in enumerate(plan))
    assert unpack_fetch(data, aborted=[(0, 7)]) == (events(1, 2, 5), 6)
