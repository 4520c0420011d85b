"""One replica's time with one shard."""

import threading
import time
from collections.abc import Callable

from streameval.config import KafkaConfig
from streameval.notices import Notices
from streameval.scale_out.state_topics import StateUnavailableError
from streameval.scale_out.topic_store import LostShardError, TopicStore
from streameval.share import Share
from streameval.state.store import Store
from streameval.worker import Worker

MakeWorker = Callable[[Store, Share], Worker]


class Tenure:
    """Claims the shard, loads it and works on it, on a thread of its own, until stopped or fenced."""

    def __init__(
        self, kafka: KafkaConfig, topic: str, share: Share, make_worker: MakeWorker, notices: Notices
    ) -> None:
        self.stop = threading.Event()
        self.failure: Exception | None = None
        self.ended_at: float | None = None
        self._store = TopicStore(kafka, topic, share, notices)
        self._share, self._make_worker, self._notices = share, make_worker, notices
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
        return self._worker if leased and not self.stop.is_set() else None

    def _run(self) -> None:
        try:
            self._store.claim()
            worker = self._make_worker(self._store, self._share)
            worker.checkpoint()
            self._worker = worker
            worker.run(self.stop)
        except (LostShardError, StateUnavailableError) as error:
            if not self.stop.is_set():
                self._notices.warn(("lost", self._share), f"let go of shard {self._share.shard}: {error}")
        except Exception as error:
            self.failure = error
        finally:
            self._worker = None
            self._store.close()
            self.ended_at = time.monotonic()
