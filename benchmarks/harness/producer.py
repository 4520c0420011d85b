"""Writes Kafka's record batches directly, several times faster than a client that takes single events."""

import struct
from collections.abc import Iterator
from functools import partial
from itertools import cycle

import numpy as np
from crc32c import crc32c
from kafka import errors
from kafka.codec import gzip_encode, lz4_encode, snappy_encode, zstd_encode
from kafka.protocol.producer import ProduceRequest
from numba import njit

from benchmarks.harness.templates import Values
from streameval.config import KafkaConfig
from streameval.sources.kafka.cluster import LATEST, Cluster
from tests.support.processes import wait_until

# Base offset, length, leader epoch, format version, CRC of all that follows.
PREFIX = struct.Struct(">qiibI")
# Attributes, last offset delta, first and highest time, producer id, its epoch, sequence, records.
HEADER = struct.Struct(">hiqqqhii")
BYTES_BEFORE_EPOCH = 12
# Each codec's number in a batch's attributes, and its encoder.
CODECS = {
    "none": (0, lambda records: records),
    "gzip": (1, partial(gzip_encode, compresslevel=6)),
    "snappy": (2, snappy_encode),
    "lz4": (3, lz4_encode),
    "zstd": (4, zstd_encode),
}


class Producer:
    """Like Java's producer without keys, it fills a batch and then moves to the next partition."""

    def __init__(self, brokers: str, batch_limit_bytes: int, codec: str = "none") -> None:
        """The limit applies before compression."""
        self._attributes, self._compress = CODECS[codec]
        self._cluster = Cluster(KafkaConfig(brokers=brokers.split(",")))
        self._room = np.empty(batch_limit_bytes - PREFIX.size - HEADER.size, np.uint8)
        self._turns: dict[str, Iterator] = {}
        self.batches = self.batch_bytes = 0

    def send(self, topic: str, values: Values, times_ms: np.ndarray, only: int | None = None) -> None:
        """To all partitions, or `only` that one. Returns once the broker has acknowledged every event."""
        if topic not in self._turns:
            self._turns[topic] = cycle(wait_until(lambda: self._leaders(topic), f"{topic}'s leaders").items())
        turns = (turn for turn in self._turns[topic] if only in (None, turn[0]))
        unsent: dict[tuple[str, int], dict[int, bytes]] = {}
        for batch in self._batches(values, times_ms):
            partition, leader = next(turns)
            if partition in unsent.setdefault(leader, {}):  # a request holds one batch a partition
                self._request(leader, topic, unsent.pop(leader))
            unsent.setdefault(leader, {})[partition] = batch
            self.batches += 1
            self.batch_bytes += len(batch)
        for leader, batches in unsent.items():
            self._request(leader, topic, batches)

    def close(self) -> None:
        self._cluster.wire.close()

    def _leaders(self, topic: str) -> dict:
        """Empty until every partition of a new topic answers."""
        cluster = self._cluster
        leaders = cluster.wire.run(cluster.describe, [topic])[topic].leaders
        answering = (
            leader and cluster.wire.run(cluster.offsets, leader, [(topic, partition)], LATEST)
            for partition, leader in leaders.items()
        )
        return leaders if all(answering) else {}

    def _batches(self, values: Values, times_ms: np.ndarray) -> Iterator[bytes]:
        padded, lengths = values
        while len(times_ms):
            count, size = _write_records(self._room, padded, lengths, times_ms)
            header = HEADER.pack(
                self._attributes, count - 1, times_ms[0], times_ms[:count].max(), -1, -1, -1, count
            )
            body = header + self._compress(self._room[:size].tobytes())
            yield PREFIX.pack(0, PREFIX.size - BYTES_BEFORE_EPOCH + len(body), -1, 2, crc32c(body)) + body
            padded, lengths, times_ms = padded[count:], lengths[count:], times_ms[count:]

    def _request(self, leader: tuple[str, int], topic: str, batches: dict[int, bytes]) -> None:
        topic_type = ProduceRequest.TopicProduceData
        partitions = [
            topic_type.PartitionProduceData(index=partition, records=batch)
            for partition, batch in batches.items()
        ]
        request = ProduceRequest(
            transactional_id=None,
            acks=-1,
            timeout_ms=60_000,
            topic_data=[topic_type(name=topic, partition_data=partitions)],
            max_version=9,
        )
        wire = self._cluster.wire
        for answer in wire.run(wire.request, leader, request).responses[0].partition_responses:
            if answer.error_code:
                raise errors.for_code(answer.error_code)(f"{topic} partition {answer.index}")


@njit(cache=True)
def _write_varint(target, at, number):
    rest = (number << 1) ^ (number >> 63)
    while rest > 127:
        target[at] = rest & 127 | 128
        at, rest = at + 1, rest >> 7
    target[at] = rest
    return at + 1


@njit(cache=True)
def _write_records(room, padded, lengths, times_ms):
    """As many records as fit, without keys or headers. Returns their number and size."""
    fields = np.zeros(32, np.uint8)  # attributes, time delta, offset delta, key length, value length
    at = 0
    for row, length in enumerate(lengths):
        used = 1
        for number in (times_ms[row] - times_ms[0], row, -1, length):
            used = _write_varint(fields, used, number)
        size = used + length + 1
        if at + size + 5 > len(room):  # the size itself takes up to 5 bytes
            return row, at
        at = _write_varint(room, at, size)
        record, value = room[at + used : at + size], padded[row]
        for index in range(used):
            room[at + index] = fields[index]
        for index in range(length):
            record[index] = value[index]
        record[length] = 0  # headers
        at += size
    return len(lengths), at
