"""Kafka's four codecs, writing into a buffer of fixed size so that no batch can exhaust memory."""

import cramjam

_XERIAL_MAGIC = b"\x82SNAPPY\x00"  # Java's producer frames snappy blocks; librdkafka writes one bare block
_XERIAL_HEADER_BYTES = 16


def _snappy_into(data: memoryview, target: memoryview) -> int:
    if data[: len(_XERIAL_MAGIC)] != _XERIAL_MAGIC:
        return int(cramjam.snappy.decompress_raw_into(data, target))
    at, size = _XERIAL_HEADER_BYTES, 0
    while at < len(data):
        end = at + 4 + int.from_bytes(data[at : at + 4])
        size += cramjam.snappy.decompress_raw_into(data[at + 4 : end], target[size:])
        at = end
    return size


_CODECS = {
    1: cramjam.gzip.decompress_into,
    2: _snappy_into,
    3: cramjam.lz4.decompress_into,
    4: cramjam.zstd.decompress_into,
}


def decompress_into(codec: int, data: memoryview, target: memoryview) -> int | None:
    """The size written; None if the data is damaged or does not fit."""
    try:
        return int(_CODECS[codec](data, target))
    except (cramjam.DecompressionError, OSError, KeyError):
        return None
