"""Record batches built byte by byte, in any codec."""

import struct
from collections.abc import Callable, Iterable

import cramjam
from crc32c import crc32c

from tests.support.driver import NOW_MS, Event, record_body, varint


def _xerial(data: bytes) -> bytes:
    blocks = (bytes(cramjam.snappy.compress_raw(data[at : at + 32768])) for at in range(0, len(data), 32768))
    return b"\x82SNAPPY\0\0\0\0\1\0\0\0\1" + b"".join(len(one).to_bytes(4) + one for one in blocks)


CODECS: dict[str, tuple[int, Callable]] = {
    "none": (0, bytes),
    "gzip": (1, lambda data: cramjam.gzip.compress(data, 1)),
    "snappy": (2, cramjam.snappy.compress_raw),
    "framed snappy": (2, _xerial),
    "lz4": (3, lambda data: cramjam.lz4.compress(data, 1)),
    "zstd": (4, cramjam.zstd.compress),
}


def encode_records(base: int, events: Iterable[Event]) -> bytes:
    bodies = [
        b"\0"
        + varint((one.timestamp_ms or NOW_MS) - NOW_MS)
        + varint(one.offset - base)
        + b"".join(record_body(one))
        for one in events
    ]
    return b"".join(varint(len(body)) + body for body in bodies)


def seal(base: int, checked: bytes) -> bytes:
    """Put the offset, the length and a right CRC before the part that the CRC covers."""
    return struct.pack(">qiibI", base, len(checked) + 9, 0, 2, crc32c(checked)) + checked


def frame(base: int, last: int, count: int, body: bytes, attributes: int = 0, producer: int = -1) -> bytes:
    header = struct.pack(">hiqqqhii", attributes, last - base, NOW_MS, NOW_MS, producer, 0, 0, count)
    return seal(base, header + body)


def batch_of(events: list[Event], codec: str = "none") -> bytes:
    (number, compress), base = CODECS[codec], events[0].offset
    return frame(base, events[-1].offset, len(events), bytes(compress(encode_records(base, events))), number)
