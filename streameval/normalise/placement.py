"""
Checks that an event is in the shard where the other side of its id will be.

A shard sees only its own partitions, so it cannot look for the partner. It can check that both topics put
each id where one and the same producer's partitioner would.
"""

import zlib

import numpy as np

from streameval.config.shard_id import ShardId
from streameval.decode.cells import Cells
from streameval.kernels.arrays import Array
from streameval.kernels.jit import byte_at, inlined, kernel, load_bytes
from streameval.normalise.ids import id_texts

PARTITIONERS = ("murmur2 (Java, kafka-python)", "CRC-32 (librdkafka)", "FNV-1a (Sarama)")
MURMUR2, CRC32, FNV1A = range(3)

_WORD = 0xFFFFFFFF
_CRC_TABLE = np.array([zlib.crc32(bytes([byte]), _WORD) ^ _WORD for byte in range(256)])


class Placement:
    """Holds both topics to the partitioner that has explained the most ids so far."""

    def __init__(self, shard_id: ShardId) -> None:
        self._shard_id = shard_id
        self.misses = np.zeros(len(PARTITIONERS), np.int64)  # by partitioner
        self._leader = MURMUR2

    def misplaced(self, ids: Cells, wanted: Array) -> Array:
        texts, leader = id_texts(ids), int(self.misses.argmin())
        # One that has never been wrong, when the others have, needs no rivals.
        if np.count_nonzero(self.misses) == len(PARTITIONERS) - 1:
            missed = self._missed(texts, leader) & wanted
            if not missed.any():
                self.misses += np.count_nonzero(wanted) * (self.misses > 0) // 2
                return missed
        all_missed = np.array([self._missed(texts, one) & wanted for one in range(len(PARTITIONERS))])
        # This batch only breaks ties. If it could outvote the past, two topics could each pass in turn.
        self._leader = int(np.lexsort((all_missed.sum(axis=1), self.misses))[0])
        self.misses += all_missed.sum(axis=1)
        return np.asarray(all_missed[self._leader])

    def _missed(self, texts: Cells, partitioner: int) -> Array:
        hashes = np.empty(len(texts), np.int64)
        _hash_keys(texts.words, texts.lengths, texts.data, partitioner, _CRC_TABLE, hashes)
        return np.asarray(hashes % self._shard_id.shards != self._shard_id.number)

    def explain(self) -> str:
        return (
            f"its id does not belong in this partition, by {PARTITIONERS[self._leader]} as other ids "
            "do, so its partner may be with another replica. Key both topics by the id as text, with the "
            f"same partitioner and a multiple of {self._shard_id.shards} partitions; or turn `scale_out` off"
        )


@inlined
def _murmur2(data: Array, at: int, length: int) -> int:
    factor, state, end = 0x5BD1E995, 0x9747B28C ^ length, at + length
    while at + 4 <= end:
        word = load_bytes(data, at, 4) * factor & _WORD
        state, at = state * factor & _WORD ^ (word ^ word >> 24) * factor & _WORD, at + 4
    if at < end:
        state = (state ^ load_bytes(data, at, end - at)) * factor & _WORD
    state = (state ^ state >> 13) * factor & _WORD
    return (state ^ state >> 15) & 0x7FFFFFFF


@kernel
def _hash_keys(
    starts: Array, lengths: Array, data: Array, partitioner: int, crc_table: Array, hashes: Array
) -> None:
    """What each producer takes modulo the number of partitions."""
    for i in range(len(starts)):
        if partitioner == MURMUR2:
            hashes[i] = _murmur2(data, starts[i], lengths[i])
        elif partitioner == CRC32:
            state = _WORD
            for at in range(starts[i], starts[i] + lengths[i]):
                state = crc_table[(state ^ byte_at(data, at)) & 0xFF] ^ state >> 8
            hashes[i] = state ^ _WORD
        else:
            state = 0x811C9DC5
            for at in range(starts[i], starts[i] + lengths[i]):
                state = (state ^ byte_at(data, at)) * 0x01000193 & _WORD
            hashes[i] = abs(state << 32 >> 32)
