"""
Message formats 0 and 1, which a topic could be pinned to before Kafka 4.0.

kafka-python parses them, one record at a time. Its decompression is not used: that has no bound on memory,
and needs libraries of its own.
"""

import struct
from collections.abc import Iterator
from typing import Any

from kafka.errors import CorruptRecordError

from streameval.sources.kafka.compression import decompress_into
from streameval.sources.kafka.internals import LegacyRecordBatch, MemoryRecords, encode_varint

_MAGIC_AT, _ATTRIBUTES_AT = 16, 17
# Format 0 wrote a wrong checksum in LZ4's frame header. This is a sound header that allows any block size.
_LZ4_HEADER = bytes.fromhex("04224d184070df")


def rewrite_into(message: memoryview, target: memoryview) -> tuple[int, int] | None:
    """
    Write a message's records as those of a format 2 batch whose base offset and time are 0.
    Returns their size and number; None if the message is damaged or does not fit.
    """
    written, count = bytearray(), 0
    try:
        for offset, time_ms, record in _records(message, target):
            body = bytearray(1)  # attributes
            encode_varint(-1 if time_ms is None else time_ms, body.append)
            encode_varint(offset, body.append)
            for part in (record.key, record.value):
                encode_varint(-1 if part is None else len(part), body.append)
                body += part or b""
            body.append(0)  # headers
            encode_varint(len(body), written.append)
            written += body
            count += 1
        target[: len(written)] = written
    except (CorruptRecordError, struct.error, ValueError):
        return None
    return len(written), count


def _records(message: memoryview, scratch: memoryview) -> Iterator[tuple[int, int | None, Any]]:
    if (magic := message[_MAGIC_AT]) > 1 or not (outer := LegacyRecordBatch(message, magic)).validate_crc():
        raise CorruptRecordError
    plain = bytearray(message)  # so that the library leaves its value compressed
    plain[_ATTRIBUTES_AT] &= ~outer.CODEC_MASK
    wrapper = _only_record(LegacyRecordBatch(plain, magic))
    if not (codec := outer.compression_type):
        yield wrapper.offset, wrapper.timestamp, wrapper
        return
    compressed = wrapper.value or b""
    if magic == 0 and codec == outer.CODEC_LZ4:
        compressed = _LZ4_HEADER + compressed[len(_LZ4_HEADER) :]
    if not (size := decompress_into(codec, memoryview(compressed), scratch)):
        raise CorruptRecordError
    # The wrapper has the last record's offset. In format 1 those within are relative.
    base = max(0, wrapper.offset - max(one.offset for one in _inner(scratch[:size]))) if magic else 0
    appended = outer.timestamp_type == outer.LOG_APPEND_TIME
    for record in _inner(scratch[:size]):
        yield base + record.offset, wrapper.timestamp if appended else record.timestamp, record


def _inner(messages: memoryview) -> Iterator[Any]:
    return map(_only_record, MemoryRecords(messages))


def _only_record(batch: Any) -> Any:
    if batch.magic not in (0, 1) or batch.compression_type:
        raise CorruptRecordError
    return next(iter(batch))
