"""
Unpacks record batches (message format 2) into columns, without making an object for any record.

A fetch may begin in the middle of a batch and end with part of one. Compaction leaves holes between
offsets and batches without records.
"""

from collections.abc import Generator, Iterator, Sequence

import crc32c
import numpy as np

from streameval.kernels.arrays import Array
from streameval.kernels.jit import big_endian, copy_bytes, inlined, kernel
from streameval.kernels.varint import read_span, read_varint
from streameval.sources.kafka.compression import decompress_into
from streameval.sources.kafka.legacy import rewrite_into
from streameval.sources.records import SLACK_BYTES, Records, Unreadable

MAX_BATCH_BYTES = 64 << 20  # once decompressed
MAX_EVENT_BYTES = 16 << 20  # parsing one can take 30 times its size
YIELD_BYTES = 4 << 20
HEADER_BYTES = 61
MIN_RECORD_BYTES = 7
CRC_FROM = 21
NO_EPOCH = -1

# The columns of a table of batches. START and END span a whole batch in a fetch, or its records in the arena.
START, END, BASE_OFFSET, NEXT_OFFSET, CRC, ATTRIBUTES, BASE_TIME, MAX_TIME, PRODUCER, COUNT = range(10)
EPOCH, PARTITION, FROM_OFFSET = range(10, 13)
CODEC_BITS, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x7, 0x8, 0x10, 0x20
LEGACY = 1 << 16  # not Kafka's: it marks a message of format 0 or 1


class Fetched:
    """One partition's answer to a fetch. `batches` lists those that hold committed records."""

    def __init__(self, partition: int, offset: int, data: bytes, aborted: Sequence[tuple[int, int]]) -> None:
        """`aborted` has the first offset and the producer id of each aborted transaction."""
        self.data = np.frombuffer(data, np.uint8)
        self.unpacked = False  # none of its records comes after the next `Records`
        table = np.empty((len(data) // 26 + 1, 13), np.int64)  # the oldest format's messages are that short
        table = table[: _scan_headers(self.data, table)]
        table[:, PARTITION], table[:, FROM_OFFSET] = partition, offset
        self.next_offset = int(table[:, NEXT_OFFSET].max(initial=offset))
        self.epoch_ends = _epoch_ends(table)
        wanted = (
            (table[:, NEXT_OFFSET] > offset) & (table[:, ATTRIBUTES] & CONTROL == 0) & (table[:, COUNT] != 0)
        )
        self.batches = table[wanted & _committed(table, aborted) if aborted else wanted]


def _epoch_ends(table: Array) -> dict[int, int]:
    """For each leader epoch, the offset after its last batch here."""
    epochs = table[:, EPOCH]
    lasts = [*(epochs[:-1] != epochs[1:]).nonzero()[0].tolist(), -1] if len(table) else []
    return {table.item(row, EPOCH): table.item(row, NEXT_OFFSET) for row in lasts}


def _committed(table: Array, aborted: Sequence[tuple[int, int]]) -> Array:
    """An aborted transaction runs from its first offset to its producer's next control batch."""
    upcoming, aborting, committed = sorted(aborted, reverse=True), set(), []
    for next_offset, attributes, producer in table[:, [NEXT_OFFSET, ATTRIBUTES, PRODUCER]].tolist():
        while upcoming and upcoming[-1][0] < next_offset:
            aborting.add(upcoming.pop()[1])
        if attributes & CONTROL:
            aborting.discard(producer)
        committed.append(not (attributes & TRANSACTIONAL and producer in aborting))
    return np.array(committed, np.bool_)


class Unpacker:
    """Lays the records of many batches side by side in one reused arena, and indexes them."""

    def __init__(self) -> None:
        self._arena = _new_arena()
        self._most_bytes = 0

    def rest(self) -> None:
        """Give back the memory that a backlog took."""
        if self._most_bytes > YIELD_BYTES // 2:
            self._arena, self._most_bytes = _new_arena(), 0

    def unpack(self, topic: str, fetches: Sequence[Fetched]) -> Iterator[Records | Unreadable]:
        """Each `Records` is valid until the next item is asked for."""
        tables, size = [], 0
        for fetched in fetches:
            table = yield from _sound_batches(topic, fetched)
            fetched.unpacked = not len(table)
            while not fetched.unpacked:
                done, size = self._lay_out(fetched.data, table, size)
                tables.append(table[:done])
                table, fetched.unpacked = table[done:], done == len(table)
                if size >= YIELD_BYTES:
                    yield from self._index(topic, np.concatenate(tables), size)
                    tables, size = [], 0
        if tables:
            yield from self._index(topic, np.concatenate(tables), size)

    def _lay_out(self, data: Array, table: Array, size: int) -> tuple[int, int]:
        """Move batches to the arena until it is full enough, and point their rows there."""
        row, source, arena = 0, data.data, self._arena.data
        while row < len(table) and size < YIELD_BYTES:
            if table.item(row, ATTRIBUTES) & LEGACY:
                batch = table[row]
                message = source[batch[START] : batch[END]]
                length, count = rewrite_into(message, arena[size : size + MAX_BATCH_BYTES]) or (0, 0)
                if count:  # otherwise it lacks the record that it claims, and is reported as damaged
                    batch[BASE_OFFSET], batch[COUNT] = 0, count
                batch[START], batch[END] = size, size + length
                row, size = row + 1, size + length
            elif codec := table.item(row, ATTRIBUTES) & CODEC_BITS:
                compressed = source[table.item(row, START) + HEADER_BYTES : table.item(row, END)]
                table[row, START] = size
                size += decompress_into(codec, compressed, arena[size : size + MAX_BATCH_BYTES]) or 0
                table[row, END] = size
                row += 1
            else:
                row, size = _copy_plain(data, table, row, self._arena, size)
        return row, size

    def _index(self, topic: str, table: Array, size: int) -> Iterator[Records | Unreadable]:
        self._most_bytes = max(self._most_bytes, size)
        columns = np.empty((8, min(table[:, COUNT].clip(0).sum(), size // MIN_RECORD_BYTES)), np.int64)
        broken = np.zeros(len(table), np.bool_)
        count = _split_records(self._arena[:size], table, columns, broken)
        data, columns = self._arena[: size + SLACK_BYTES], columns[:, :count]
        for batch in table[broken]:
            yield _unreadable(topic, batch, "its records are damaged, or take more than 64 MB decompressed")
        if size > MAX_EVENT_BYTES:
            columns = yield from _without_huge_events(topic, data, columns)
        if size > MAX_EVENT_BYTES or broken.any():  # a refused bomb has touched every page
            self._arena = _new_arena()
        if columns.size:
            yield Records(topic, data, *columns)


def _new_arena() -> Array:
    """Its pages take no memory until they are touched."""
    return np.empty(YIELD_BYTES + MAX_BATCH_BYTES + SLACK_BYTES, np.uint8)


def _without_huge_events(topic: str, data: Array, columns: Array) -> Generator[Unreadable, None, Array]:
    records = Records(topic, data, *columns)
    huge = records.ends - records.key_starts > MAX_EVENT_BYTES
    for partition, offset in zip(records.partitions[huge], records.offsets[huge], strict=True):
        yield Unreadable(topic, int(partition), int(offset), 1, "that one event takes more than 16 MB")
    return columns.compress(~huge, axis=1)


def _sound_batches(topic: str, fetched: Fetched) -> Generator[Unreadable, None, Array]:
    table, view, checksum = fetched.batches, fetched.data.data, crc32c.crc32c
    spans = zip((table[:, START] + CRC_FROM).tolist(), table[:, END].tolist(), strict=True)
    sound = table[:, CRC] == [checksum(view[start:end], 0, 0) for start, end in spans]
    sound |= table[:, ATTRIBUTES] == LEGACY  # checked as it is rewritten
    for batch in table[~sound]:
        yield _unreadable(topic, batch, "its CRC is wrong")
    return np.asarray(table[sound])


def _unreadable(topic: str, batch: Array, cause: str) -> Unreadable:
    offset = int(max(batch[BASE_OFFSET], batch[FROM_OFFSET]))
    count = max(1, min(int(batch[COUNT]), int(batch[NEXT_OFFSET]) - offset))
    return Unreadable(topic, int(batch[PARTITION]), offset, count, cause)


@kernel
def _scan_headers(data: Array, table: Array) -> int:
    """Fill a row of `table` for each whole batch, and return how many there are."""
    at = row = 0
    while at + 12 <= len(data):
        end = at + 12 + big_endian(data, at + 8, 4)
        if end > len(data) or end < at + 26:
            break
        batch = table[row]
        batch[START], batch[END], batch[BASE_OFFSET] = at, end, big_endian(data, at, 8)
        if data[at + 16] == 2 and end >= at + HEADER_BYTES:
            batch[CRC], batch[ATTRIBUTES] = big_endian(data, at + 17, 4), big_endian(data, at + 21, 2)
            batch[NEXT_OFFSET] = batch[BASE_OFFSET] + big_endian(data, at + 23, 4) + 1
            batch[BASE_TIME], batch[MAX_TIME] = big_endian(data, at + 27, 8), big_endian(data, at + 35, 8)
            batch[PRODUCER], batch[COUNT] = big_endian(data, at + 43, 8), big_endian(data, at + 57, 4)
            batch[EPOCH] = big_endian(data, at + 12, 4) if data[at + 12] < 0x80 else NO_EPOCH
        else:
            batch[CRC], batch[ATTRIBUTES], batch[NEXT_OFFSET] = -1, LEGACY, batch[BASE_OFFSET] + 1
            batch[BASE_TIME], batch[MAX_TIME], batch[PRODUCER], batch[COUNT] = 0, 0, -1, 1
            batch[EPOCH] = NO_EPOCH
        at, row = end, row + 1
    return row


@kernel
def _copy_plain(data: Array, table: Array, row: int, arena: Array, size: int) -> tuple[int, int]:
    """Copy the records of uncompressed batches from `row` on. Returns the next row and the arena's size."""
    while row < len(table) and size < YIELD_BYTES and not table[row, ATTRIBUTES] & (CODEC_BITS | LEGACY):
        start = table[row, START] + HEADER_BYTES
        length = table[row, END] - start if table[row, END] - start <= MAX_BATCH_BYTES else 0
        copy_bytes(arena, size, data, start, length)
        table[row, START], table[row, END] = size, size + length
        row, size = row + 1, size + length
    return row, size


@inlined
def _split_batch(data: Array, batch: Array, columns: Array, row: int) -> int:
    """Returns the next row, or -1 if the batch is not exactly as many whole records as it claims."""
    at, limit = batch[START], batch[END]
    for _ in range(batch[COUNT]):
        at, length, end = read_span(data, at, limit)
        if length < MIN_RECORD_BYTES - 1:
            return -1
        time_delta, at = read_varint(data, at + 1, end)
        offset_delta, at = read_varint(data, at, end)
        key_start, key_length, at = read_span(data, at, end)
        value_start, value_length, at = read_span(data, at, end)
        if at >= end:
            return -1
        at = end
        if batch[BASE_OFFSET] + offset_delta >= batch[FROM_OFFSET]:
            appended = batch[ATTRIBUTES] & LOG_APPEND_TIME
            columns[0, row], columns[1, row] = batch[PARTITION], batch[BASE_OFFSET] + offset_delta
            columns[2, row] = batch[MAX_TIME] if appended else batch[BASE_TIME] + time_delta
            columns[3, row], columns[4, row] = key_start, key_length
            columns[5, row], columns[6, row], columns[7, row] = value_start, value_length, end
            row += 1
    return row if at == limit else -1


@kernel
def _split_records(data: Array, table: Array, columns: Array, broken: Array) -> int:
    """`columns` gets the array fields of `Records`, in order. Returns the number of records."""
    row = 0
    for number in range(len(table)):
        next_row = _split_batch(data, table[number], columns, row)
        broken[number] = next_row < 0
        row = max(row, next_row)
    return row
