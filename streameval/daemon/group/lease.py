"""
Holds one shard for one replica, from claiming it to losing it.

Its figures show only while the lease is fresh.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from streameval.config import KafkaConfig
from streameval.config.shard_id import ShardId
from streameval.daemon.group.state_topics import StateUnavailableError
from streameval.daemon.group.topic_store import LostShardError, TopicStore
from streameval.daemon.worker import Worker
from streameval.log import Notices
from streameval.state.store import Store

MakeWorker = Callable[[Store, ShardId], Worker]


class Lease:
    """Claims the shard, loads it and works on it, on a thread of its own, until stopped or fenced."""

    def __init__(
        self, kafka: KafkaConfig, topic: str, shard_id: ShardId, make_worker: MakeWorker, notices: Notices
    ) -> None:
        self.released = False
        self._stop = threading.Event()
        self.failure: Exception | None = None
        self.ended_at: float | None = None
        self._store = TopicStore(kafka, topic, shard_id, notices)
        self._shard_id, self._make_worker, self._notices = shard_id, make_worker, notices
        # The group gives a shard to another no sooner than a session timeout after the last heartbeat.
        self._lease_seconds = 0.8 * kafka.options.session_timeout_ms / 1000
        self._worker: Worker | None = None
        # A long load must not keep the process alive.
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    @property
    def worker(self) -> Worker | None:
        """None unless the shard is surely still ours, so a replica that was frozen shows nothing stale."""
        leased = time.monotonic() < self._store.confirmed_at + self._lease_seconds
        return self._worker if leased and not self.released else None

    @property
    def stalled(self) -> bool:
        """Loading takes as long as it takes, and a restart would not bring Kafka back."""
        worker = self._worker
        return bool(worker and not worker.healthy and not self._store.waiting_for_kafka)

    def release(self) -> None:
        """The group has taken the shard away."""
        self.released = True
        self._stop.set()

    def _run(self) -> None:
        renewing = None
        with self._ending_on_error():
            self._store.claim()
            worker = self._make_worker(self._store, self._shard_id)
            worker.checkpoint()
            self._worker = worker
            renewing = threading.Thread(target=self._renew_lease, args=[worker], daemon=True)
            renewing.start()
            worker.run(self._stop)
        self._worker = None
        if renewing:
            renewing.join()
        self._store.close()
        self.ended_at = time.monotonic()

    def _renew_lease(self, worker: Worker) -> None:
        """Checkpoints renew it, but there are none while the worker waits for the Schema Registry."""
        with self._ending_on_error():
            while not self._stop.wait(self._lease_seconds / 16):
                if worker.healthy and time.monotonic() > self._store.confirmed_at + self._lease_seconds / 2:
                    self._store.renew()

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except (LostShardError, StateUnavailableError) as error:
            if not self.released:
                self._notices.warn(
                    ("lost", self._shard_id), f"let go of shard {self._shard_id.number}: {error}"
                )
        except Exception as error:
            self.failure = error
        finally:
            self._stop.set()
