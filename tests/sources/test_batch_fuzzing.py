"""Damaged and oversized batches. Kernels check their bounds, so a stray read shows here as an IndexError."""

import gzip
import random
import resource
import time
from pathlib import Path

import numpy as np
import pytest

from streameval.config import MonitorConfig
from streameval.core.monitor import Monitor
from streameval.core.results import results
from streameval.decode.decoder import RecordDecoder
from streameval.sources.kafka.batches import CRC_FROM, MAX_BATCH_BYTES, MAX_EVENT_BYTES, Fetched, Unpacker
from streameval.sources.records import SLACK_BYTES, Records, Unreadable
from tests.support.driver import NOW_MS, Event, pair, unpack_fetch
from tests.support.mutations import SEEDS, mutate
from tests.support.record_batches import CODECS, batch_of, encode_records, frame, seal

ROUNDS = 400


def events(first: int, model: bytes) -> list[Event]:
    headers = [("trace", None), ("model", model), ("", b"")]
    return [Event(pair(1, 1), {"v": 1}, headers, offset=first + number) for number in range(3)]


def damaged_batch(rng: random.Random, codec: str) -> bytes:
    (number, compress), victims = CODECS[codec], events(3, b"x")
    whole = batch_of(victims, codec)
    match rng.randrange(3):
        case 0:  # which the CRC catches
            return whole[:CRC_FROM] + mutate(rng, whole[CRC_FROM:]).ljust(len(whole))[: len(whole) - CRC_FROM]
        case 1:  # the header or the compressed bytes
            return seal(3, mutate(rng, whole[CRC_FROM:]).ljust(5))
    return frame(3, 5, 3, bytes(compress(mutate(rng, encode_records(3, victims)))), number)


class Pipeline:
    def __init__(self) -> None:
        fields = {"model": "$header.model", "version": "$key.v"}
        self.monitor = Monitor(MonitorConfig(name="fuzz", topic="events", windows=["1h"], fields=fields))
        self._decoder = RecordDecoder(self.monitor.normaliser.paths("events"))
        self._unpacker = Unpacker()

    def read(self, data: bytes) -> list[Unreadable]:
        skipped = []
        for item in self._unpacker.unpack("events", [Fetched(0, 0, data, [(0, 7)])]):
            if isinstance(item, Records):
                assert_spans_are_inside(item)
                self.monitor.add(self._decoder.decode(item), NOW_MS)
            else:
                skipped.append(item)
        return skipped

    def good_pairs(self) -> float:
        found = results(self.monitor.snapshot(NOW_MS))
        return sum(one.figures["window_pairs"] for one in found if one.model == "good")


def assert_spans_are_inside(records: Records) -> None:
    key_ends = records.key_starts + np.maximum(records.key_lengths, 0)
    value_ends = records.value_starts + np.maximum(records.value_lengths, 0)
    bounds = np.stack([records.key_starts, key_ends, records.value_starts, value_ends, records.ends], axis=1)
    assert (np.diff(bounds.ravel(), prepend=0, append=len(records.data) - SLACK_BYTES) >= 0).all()


def between_good_batches(batch: bytes, codec: str = "none") -> bytes:
    return batch_of(events(0, b"good"), codec) + batch + batch_of(events(6, b"good"), codec)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("codec", CODECS)
def test_a_damaged_batch_spoils_no_neighbour(codec, seed):
    rng, pipeline = random.Random(f"{codec} {seed}"), Pipeline()
    skipped = [pipeline.read(between_good_batches(damaged_batch(rng, codec), codec)) for _ in range(ROUNDS)]
    assert pipeline.good_pairs() == 6 * ROUNDS
    assert ROUNDS / 2 < sum(map(bool, skipped)) < ROUNDS  # some damage gets as far as the decoder


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_offsets_and_lengths_spoil_nothing_before_them(seed):
    rng, pipeline = random.Random(seed), Pipeline()
    for _ in range(ROUNDS):
        rest = batch_of(events(3, b"x"))
        pipeline.read(batch_of(events(0, b"good")) + mutate(rng, rest[:CRC_FROM]) + rest[CRC_FROM:] + rest)
    assert pipeline.good_pairs() == 3 * ROUNDS


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


@pytest.mark.parametrize("codec", CODECS)
def test_a_bomb_is_refused_quickly_and_leaves_no_memory_taken(codec):
    number, compress = CODECS[codec]
    if codec in ("gzip", "zstd"):  # their frames can be chained, here to 16 GB
        body = (
            bytes(compress(bytes(16 << 20))) * 1024
            if codec == "zstd"
            else gzip.compress(bytes(16 << 20)) * 1024
        )
    else:
        body = bytes(compress(bytes(MAX_BATCH_BYTES + 1)))
    data, pipeline = between_good_batches(frame(3, 5, 3, body, number)), Pipeline()
    pipeline.read(between_good_batches(b""))
    pipeline.good_pairs()
    before, started = resident_bytes(), time.process_time()
    (skipped,) = pipeline.read(data)
    assert time.process_time() - started < 2
    assert resident_bytes() - before < 16 << 20
    assert (skipped.offset, skipped.count, pipeline.good_pairs()) == (3, 3, 12)
    assert "64 MB" in skipped.cause


def test_a_huge_event_is_refused_alone():
    values = [b"1", bytes(MAX_EVENT_BYTES + 1), b"2"]
    items, _ = unpack_fetch(batch_of([Event(one, offset=at) for at, one in enumerate(values)], "zstd"))
    assert [one.value for one in items if isinstance(one, Event)] == [b"1", b"2"]
    assert [(one.offset, one.count) for one in items if isinstance(one, Unreadable)] == [(1, 1)]
