"""
Stores a shard's checkpoints in its partition of a compacted topic.

A checkpoint is one transaction, under the shard's own transactional id. Taking the shard over begins by
claiming that id, after which Kafka refuses every write of the previous owner, and only then reads.
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError

from streameval.config import KafkaConfig
from streameval.config.shard_id import ShardId
from streameval.daemon.group.saved_partition import GENERATION, SavedPartition
from streameval.log import Notices
from streameval.state.store import Part, Store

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
    def __init__(self, kafka: KafkaConfig, topic: str, shard_id: ShardId, notices: Notices) -> None:
        self._saved = SavedPartition(kafka, topic, shard_id, notices)
        self.name = self._saved.name
        self.confirmed_at = float("-inf")  # when this replica last provably had the shard
        self._kafka, self._topic, self._shard_id = kafka, topic, shard_id
        self._producer: KafkaProducer | None = None
        self._timeout_ms = kafka.options.request_timeout_ms
        self._one_transaction = threading.Lock()
        self._loss: str | None = None
        self._answer_due_at = float("-inf")

    @property
    def waiting_for_kafka(self) -> bool:
        """A write is under way, and within its timeouts."""
        return self._one_transaction.locked() and time.monotonic() < self._answer_due_at

    def claim(self) -> None:
        try:
            self._producer = KafkaProducer(
                **self._kafka.for_client(),
                transactional_id=f"{self._topic}.{self._shard_id.number}",
                max_block_ms=self._timeout_ms,
                batch_size=256 << 10,
                linger_ms=20,
                retry_backoff_ms=20,
            )
            self._producer.init_transactions()
        except (KafkaError, ValueError) as error:
            raise LostShardError(f"cannot claim its transactional id ({error})") from None
        self._saved.load()

    def read(self, part: str) -> bytes | None:
        """Each part can be read once."""
        return self._saved.take(part)

    def latest_other(self) -> Store | None:
        return self._saved.latest_other()

    def renew(self) -> None:
        """Prove that the shard is still ours, and leave its checkpoint as it is. Any thread may call this."""
        if not self._one_transaction.locked():  # or a checkpoint is about to prove it
            self.commit([], [])

    def commit(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        self._saved.close()
        with self._one_transaction:
            if self._loss:
                raise LostShardError(self._loss)
            began_at = time.monotonic()
            try:
                self._transact(parts, obsolete)
            except KafkaError as error:
                self.confirmed_at, self._loss = float("-inf"), f"its checkpoint was not accepted ({error})"
                raise LostShardError(self._loss) from None
            self.confirmed_at = began_at

    def _transact(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        producer = self._producer
        assert producer

        def send(key: str, value: bytes | memoryview | None) -> None:
            # Sending, flushing and committing may each take the timeout.
            self._answer_due_at = time.monotonic() + 3 * self._timeout_ms / 1000
            producer.send(self._topic, value, key.encode(), partition=self._shard_id.number)

        generation = self._saved.generation
        producer.begin_transaction()
        send(GENERATION, b"%d" % generation)
        for number, (name, data) in enumerate(parts, 1):
            send(f"{generation}/{name}", data)
            if len(data) > 100_000 and not number % UNSENT_PARTS:
                producer.flush(self._timeout_ms / 1000)
        for name in obsolete:
            send(f"{generation}/{name}", None)
        _commit_transaction(producer, self._timeout_ms)

    def set_aside(self, why: str) -> str:
        self._saved.generation += 1
        return f"the keys {self._saved.generation - 1}/* there"

    def close(self) -> None:
        with self._one_transaction:
            producer, self._producer, self._loss = self._producer, None, self._loss or "it was given up"
        if producer:
            producer._sender.force_close()  # `close` gives up, and leaves it running, if records are unsent
            with suppress(KafkaError):
                producer.close(timeout=1)
