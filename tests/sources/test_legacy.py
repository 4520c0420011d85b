"""Message formats 0 and 1, as kafka-python's builder writes them."""

import random
import struct
import zlib

import pytest
from kafka.record import legacy_records
from kafka.record.legacy_records import LegacyRecordBatchBuilder
from lz4 import frame

from tests.support.driver import NOW_MS, Event, unpack_fetch
from tests.support.mutations import mutate
from tests.support.record_batches import batch_of

NONE, GZIP, SNAPPY, LZ4 = CODECS = range(4)
LOG_APPEND_TIME = 0x08


@pytest.fixture(autouse=True)
def old_lz4(monkeypatch):
    """The library's own needs xxhash, only to get the header's checksum wrong."""

    def encode(data: bytes) -> bytes:
        sound = frame.compress(data, store_size=False, block_linked=False)
        return sound[:6] + b"\x1a" + sound[7:]

    monkeypatch.setattr(legacy_records, "lz4_encode_old_kafka", encode)


def event(offset: int, magic: int) -> Event:
    value, key = (None, b"key") if offset % 3 == 0 else (b"value %d" % offset * 30, None)
    return Event(value, key, [], offset=offset, timestamp_ms=NOW_MS - offset if magic else -1)


def resealed(message: bytes, offset: int) -> bytes:
    return struct.pack(">qiI", offset, len(message) - 12, zlib.crc32(message[16:])) + message[16:]


def messages(events: list[Event], magic: int, codec: int) -> bytes:
    builder = LegacyRecordBatchBuilder(magic, codec, 1 << 30)
    base = events[0].offset if magic and codec else 0
    for one in events:
        builder.append(one.offset - base, one.timestamp_ms, one.key, one.value)
    built = bytes(builder.build())
    return resealed(built, events[-1].offset) if codec else built  # a broker numbers the wrapper


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("magic", [0, 1])
def test_old_messages_are_read_from_any_start_and_beside_new_ones(magic, codec):
    old, new = [event(offset, magic) for offset in (100, 101, 104, 105)], [event(106, 2)]
    data = messages(old, magic, codec) + batch_of(new)
    assert unpack_fetch(data, 100) == (old + new, 107)
    assert unpack_fetch(data, 102) == (old[2:] + new, 107)


def test_a_wrappers_append_time_stands_for_its_records():
    message = bytearray(messages([event(1, 1), event(2, 1)], 1, GZIP))
    message[17] |= LOG_APPEND_TIME
    message[18:26] = (NOW_MS + 7).to_bytes(8)
    events, _ = unpack_fetch(resealed(bytes(message), 2))
    assert [one.timestamp_ms for one in events] == [NOW_MS + 7] * 2


@pytest.mark.parametrize("codec", [NONE, GZIP])
def test_a_wrong_crc_is_reported(codec):
    damaged = messages([event(1, 1)], 1, codec)[:-1] + b"?"
    (skipped, sound), _ = unpack_fetch(damaged + messages([event(2, 1)], 1, codec))
    assert (skipped.offset, sound) == (1, event(2, 1))


def test_a_bomb_is_refused():
    [skipped], next_offset = unpack_fetch(
        messages([Event(bytes(65 << 20), offset=4, timestamp_ms=1)], 1, LZ4)
    )
    assert (skipped.offset, next_offset) == (4, 5)
    assert "64 MB" in skipped.cause


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("magic", [0, 1])
def test_a_damaged_message_spoils_no_neighbour(magic, codec):
    rng, victim = random.Random(0), messages([event(1, magic)], magic, codec)
    for _ in range(200):
        damaged = resealed(victim[:16] + mutate(rng, victim[16:]).ljust(10), 1)
        items, _ = unpack_fetch(damaged + batch_of([event(2, 2)]))
        assert items[-1] == event(2, 2)
