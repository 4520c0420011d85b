"""
A shard's checkpoints, in its partition of a compacted topic.

A checkpoint is one transaction, under the shard's own transactional id. Taking the shard over begins by
claiming that id, after which Kafka refuses every write of the previous owner, and only then reads.
"""

import time
from collections.abc import Iterable
from contextlib import suppress

from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError

from streameval.config import KafkaConfig
from streameval.events.batch import Records
from streameval.notices import Notices
from streameval.share import Share
from streameval.sources.kafka.reader import Reader
from streameval.state.store import Part

# Keys are GENERATION/PART. Setting a checkpoint aside begins the next generation.
GENERATION = "generation"
UNSENT_PARTS = 16  # the producer's buffer has no bound of its own


class LostShardError(Exception):
    """Another replica took the shard, or a write may or may not have happened. Either way, start over."""


def _commit_transaction(producer: KafkaProducer, timeout_ms: int) -> None:
    """The client's own has no timeout, and waits for good for a request that it dropped in an outage."""
    result = producer._transaction_manager.begin_commit()
    producer._sender.wakeup()
    if not result.wait(timeout_ms):
        raise KafkaTimeoutError(f"no answer in {timeout_ms} ms")


class TopicStore:
    def __init__(self, kafka: KafkaConfig, topic: str, share: Share, notices: Notices) -> None:
        self.name = f"{topic} partition {share.shard}"
        self.confirmed_at = float("-inf")  # when this replica last provably had the shard
        self._kafka, self._topic, self._share, self._notices = kafka, topic, share, notices
        self._producer: KafkaProducer | None = None
        self._parts: dict[str, bytes] = {}
        self._generation = 0
        self._timeout_ms = kafka.options.request_timeout_ms

    def claim(self) -> None:
        try:
            self._producer = KafkaProducer(
                **self._kafka.for_client(),
                transactional_id=f"{self._topic}.{self._share.shard}",
                max_block_ms=self._timeout_ms,
                batch_size=256 << 10,
                linger_ms=20,
                retry_backoff_ms=20,
            )
            self._producer.init_transactions()
        except (KafkaError, ValueError) as error:
            raise LostShardError(f"cannot claim its transactional id ({error})") from None
        self._read_all()
        self._generation = int(self._parts.get(GENERATION, 0))

    def _read_all(self) -> None:
        reader = Reader(self._kafka, [self._topic], lambda: 0, self._notices, share=self._share)
        try:
            while not reader.caught_up:
                for item in reader.poll():
                    if isinstance(item, Records):  # what an unreadable batch held will be found missing
                        self._take(item)
                if reader.partitions.gaps:
                    raise LostShardError("its checkpoints changed while they were being read")
        finally:
            reader.close()

    def _take(self, records: Records) -> None:
        columns = records.key_starts, records.key_lengths, records.value_starts, records.value_lengths
        for key_at, key_length, at, length in zip(*(column.tolist() for column in columns), strict=True):
            key = str(records.data.data[key_at : key_at + key_length], "latin-1")
            if length < 0:
                self._parts.pop(key, None)
            else:
                self._parts[key] = records.data[at : at + length].tobytes()

    def read(self, part: str) -> bytes | None:
        """Once: loading should not take twice the memory."""
        return self._parts.pop(f"{self._generation}/{part}", None)

    def commit(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        producer, began_at = self._producer, time.monotonic()
        assert producer
        self._parts.clear()

        def send(key: str, value: bytes | memoryview | None) -> None:
            producer.send(self._topic, value, key.encode(), partition=self._share.shard)

        try:
            producer.begin_transaction()
            send(GENERATION, b"%d" % self._generation)
            for number, (name, data) in enumerate(parts, 1):
                send(f"{self._generation}/{name}", data)
                if len(data) > 100_000 and not number % UNSENT_PARTS:
                    producer.flush(self._timeout_ms / 1000)
            for name in obsolete:
                send(f"{self._generation}/{name}", None)
            _commit_transaction(producer, self._timeout_ms)
        except KafkaError as error:
            self.confirmed_at = float("-inf")
            raise LostShardError(f"its checkpoint was not accepted ({error})") from None
        self.confirmed_at = began_at

    def set_aside(self, why: str) -> str:
        self._generation += 1
        return f"the keys {self._generation - 1}/* there"

    def close(self) -> None:
        if producer := self._producer:
            self._producer = None
            producer._sender.force_close()  # `close` gives up, and leaves it running, if records are unsent
            with suppress(KafkaError):
                producer.close(timeout=1)
