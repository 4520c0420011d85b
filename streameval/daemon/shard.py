"""Loads and saves one monitor's checkpoints. A checkpoint's counts and offsets always belong together."""

import threading
import time

from streameval.config import MonitorConfig
from streameval.config.shard_id import UNSHARDED, ShardId
from streameval.core.monitor import Monitor
from streameval.core.saving import Json
from streameval.log import Notices
from streameval.sources.clock import now_ms
from streameval.state.checkpoint import Checkpoints
from streameval.state.handover import UnusableError, find_handover
from streameval.state.store import DamagedError, Store

CHECKPOINT_SECONDS = 5.0


class Shard:
    def __init__(
        self,
        config: MonitorConfig,
        store: Store,
        notices: Notices,
        shard_id: ShardId = UNSHARDED,
        every_seconds: float = CHECKPOINT_SECONDS,
    ) -> None:
        self._shard_id, self._every_seconds = shard_id, every_seconds
        self._config, self.store, self._notices = config, store, notices
        self.lock = threading.Lock()  # guards the monitor, which only the worker adds to
        self.checkpoint_ms: int | None = None
        self.checkpoint_failures = 0
        self._tried_at, self._failing = time.monotonic(), False
        self._start_empty()

    def _start_empty(self) -> None:
        self.monitor = Monitor(self._config, self._shard_id)
        self._checkpoints = Checkpoints(self.monitor, self.store)

    def load(self) -> Json | None:
        """Where the source stood at the last checkpoint under these settings, if there is a sound one."""
        source = self._load_own()
        try:
            handover = find_handover(self.store, self.monitor)
        except UnusableError as error:
            self._notices.warn("handover", str(error))
            return source
        if handover:
            self.monitor.inherit(handover.inheritances, handover.deleted)
            if handover.loses:
                self._notices.warn("handover", handover.describe())
            else:
                self._notices.info(handover.describe())
        return source

    def _load_own(self) -> Json | None:
        monitor = Monitor(self._config, self._shard_id)
        checkpoints = Checkpoints(monitor, self.store)
        try:
            source = checkpoints.load()
        except DamagedError as error:
            self.set_aside("damaged", f"is damaged ({error})")
            return None
        if source:
            self.monitor, self._checkpoints = monitor, checkpoints
            self._notices.info(f"resuming from the checkpoint {self.store.name}")
        return source

    def set_aside(self, why: str, reason: str) -> None:
        aside = self.store.set_aside(why)
        message = f"the checkpoint {self.store.name} {reason}. It is kept as {aside}; rebuilding from Kafka"
        self._notices.warn(why, message, every_seconds=0)
        self._start_empty()

    @property
    def checkpoint_due(self) -> bool:
        overdue = self._checkpoints.overdue and not self._failing
        return overdue or time.monotonic() >= self._tried_at + self._every_seconds

    def checkpoint(self, source: Json) -> None:
        with self.lock:
            manifest = self._checkpoints.prepare(source)
        try:
            self._write(manifest, source)
        except (OSError, DamagedError) as error:
            self.checkpoint_failures, self._failing = self.checkpoint_failures + 1, True
            message = f"cannot write the checkpoint {self.store.name}: {error}"
            self._notices.warn("checkpoint", f"{message}. Counting goes on, and so do the attempts")
        else:
            self.checkpoint_ms, self._failing = now_ms(), False
            self._notices.resolved("checkpoint", "checkpoints are being written again")
        self._tried_at = time.monotonic()

    def _write(self, manifest: Json, source: Json) -> None:
        try:
            self._checkpoints.write(manifest)
        except DamagedError as error:  # memory has it all, so nothing need be read again
            aside = self.store.set_aside("damaged")
            fate = f"is damaged ({error}). It is kept as {aside}" if aside else "was removed"
            message = f"the checkpoint {self.store.name} {fate}"
            self._notices.warn("damaged", f"{message}; writing a whole new one", every_seconds=0)
            with self.lock:
                self._checkpoints = Checkpoints(self.monitor, self.store)
                manifest = self._checkpoints.prepare(source)
            self._checkpoints.write(manifest)
