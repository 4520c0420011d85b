"""
Reads a shard's checkpoint from a state topic, without disturbing an owner that may be writing.

Keys are GENERATION/PART. Setting a checkpoint aside begins the next generation.
"""

import time
from collections.abc import Iterator
from contextlib import closing

from kafka.errors import TopicAuthorizationFailedError

from streameval.config import KafkaConfig
from streameval.config.shard_id import ShardId
from streameval.daemon.group.state_topics import StateUnavailableError, list_topics, other_hashes
from streameval.log import Notices
from streameval.sources.kafka.diagnosis import explain_topic
from streameval.sources.kafka.reader import KafkaReader
from streameval.sources.records import Records
from streameval.state.checkpoint import MANIFEST
from streameval.state.store import OtherShardCountError, ReadOnly

GENERATION = "generation"


class ReadDeniedError(StateUnavailableError):
    """This client may not read the state topic."""


class SavedPartition(ReadOnly):
    def __init__(
        self, kafka: KafkaConfig, topic: str, shard_id: ShardId, notices: Notices, exists: bool = True
    ) -> None:
        self.name = f"{topic} partition {shard_id.number}"
        self.generation = 0
        self.written_ms: int | None = None  # known once it is loaded
        self._kafka, self._topic, self._shard_id, self._notices = kafka, topic, shard_id, notices
        self._parts: dict[str, bytes] = {}
        self._loaded = not exists

    def load(self) -> None:
        if self._loaded:
            return
        parts: dict[str, bytes] = {}
        written_ms = None
        for key, value, time_ms in self._records(since_ms=0):
            if value is None:
                parts.pop(key, None)
            else:
                parts[key] = value
                written_ms = time_ms if key.endswith(MANIFEST) else written_ms
        self._parts, self.written_ms, self._loaded = parts, written_ms, True
        self.generation = int(parts.get(GENERATION, 0))

    def read(self, part: str) -> bytes | None:
        self.load()
        return self._parts.get(f"{self.generation}/{part}")

    def take(self, part: str) -> bytes | None:
        """Read and forget, so that loading does not take twice the memory."""
        return self._parts.pop(f"{self.generation}/{part}", None)

    def latest_other(self) -> "SavedPartition | None":
        if not (others := other_hashes(self._topic, list_topics(self._kafka))):
            return None
        try:
            latest, latest_ms = self, self.written_ms if self._loaded else self._written_after(None)
            for topic, shards in others.items():
                shard_id = ShardId(self._shard_id.number % shards, shards)
                other = SavedPartition(self._kafka, topic, shard_id, self._notices)
                if (written_ms := other._written_after(latest_ms)) is not None:
                    latest, latest_ms = other, written_ms
        except ReadDeniedError:
            return None
        if latest._shard_id != self._shard_id:
            raise OtherShardCountError(
                f"the state topic {latest._topic} has {latest._shard_id.shards} shard(s) and {self._topic} "
                f"has {self._shard_id.shards}, so their shards hold different ids"
            )
        return None if latest is self else latest

    def close(self) -> None:
        self._parts.clear()

    def _written_after(self, after_ms: int | None) -> int | None:
        """The time of the last checkpoint, if it is later. A topic that is long out of use is not read."""
        since_ms = 0 if after_ms is None else after_ms + 1
        times = (time_ms for key, _, time_ms in self._records(since_ms) if key.endswith(MANIFEST))
        return max((time_ms for time_ms in times if time_ms >= since_ms), default=None)

    def _records(self, since_ms: int) -> Iterator[tuple[str, bytes | None, int]]:
        """The key, value and time of each committed record."""
        denied = explain_topic(self._topic, TopicAuthorizationFailedError.errno)
        reader = KafkaReader(
            self._kafka, [self._topic], lambda: since_ms, self._notices, shard_id=self._shard_id
        )
        with closing(reader):
            sound_at = time.monotonic()
            # To the present end, not the first one seen: compaction may have removed what that one needs.
            while not reader.caught_up or reader.lag:
                for item in reader.poll():
                    if isinstance(item, Records):  # what an unreadable batch held will be found missing
                        yield from _unpacked(item)
                if reader.partitions.gaps:
                    raise StateUnavailableError(f"{self.name} changed while it was being read")
                if reader.problem == denied:
                    raise ReadDeniedError(denied)
                if not reader.problem:
                    sound_at = time.monotonic()
                elif time.monotonic() > sound_at + self._kafka.options.request_timeout_ms / 1000:
                    raise StateUnavailableError(f"cannot read {self.name}: {reader.problem}")


def _unpacked(records: Records) -> Iterator[tuple[str, bytes | None, int]]:
    spans = records.key_starts, records.key_lengths, records.value_starts, records.value_lengths
    rows = zip(*(column.tolist() for column in (*spans, records.times_ms)), strict=True)
    for key_at, key_length, at, length, time_ms in rows:
        key = str(records.data.data[key_at : key_at + key_length], "latin-1")
        yield key, None if length < 0 else records.data[at : at + length].tobytes(), time_ms
