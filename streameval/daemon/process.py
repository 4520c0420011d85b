"""Runs the process: a worker for each monitor, the HTTP server, and signals."""

import gc
import signal
import threading
from collections.abc import Callable
from functools import partial
from itertools import count

from streameval.config import Config, MonitorConfig
from streameval.daemon.group.replica import Replica
from streameval.daemon.memory import release_freed_memory, reuse_freed_memory
from streameval.daemon.open_files import raise_open_file_limit
from streameval.daemon.worker import Worker
from streameval.errors import ExpectedError
from streameval.log import log
from streameval.outputs.routes import Routes
from streameval.outputs.server import Server
from streameval.outputs.status import Status
from streameval.sources.clock import now_ms
from streameval.sources.kafka.reader import KafkaReader
from streameval.state.local import StateDirectory
from streameval.state.orphans import describe_orphans
from streameval.state.settings_hash import settings_hash

TRIM_EVERY_SECONDS = 30


class Daemon:
    def __init__(self, config: Config) -> None:
        raise_open_file_limit(config)
        reuse_freed_memory()
        self._directory = None if config.kafka.scale_out else StateDirectory(config.state_dir)
        for message in describe_orphans(config, now_ms(), locked=True):
            log.warning("%s", message)
        self.workers = [self._worker_for(config, monitor) for monitor in config.monitors]
        self.server = Server(config.listen, Routes(self), config.tls)
        self._stop = threading.Event()
        self._crashed = False
        self._error: ExpectedError | None = None

    def _worker_for(self, config: Config, monitor: MonitorConfig) -> Worker | Replica:
        make_worker = partial(Worker, partial(KafkaReader, config.kafka), config, monitor)
        if self._directory:
            return make_worker(self._directory.store(monitor.name, settings_hash(monitor)))
        return Replica(config.kafka, monitor, make_worker)

    @property
    def healthy(self) -> bool:
        return all(worker.healthy for worker in self.workers)

    @property
    def ready(self) -> bool:
        return all(worker.ready for worker in self.workers)

    def statuses(self) -> list[Status]:
        return [worker.status() for worker in self.workers]

    def run(self, each_second: Callable[[], None] = lambda: None) -> int:
        """Until SIGTERM or Ctrl-C. Returns the exit status."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stop.set())
        gc.freeze()  # or every full collection walks through Numba's million objects
        threading.stack_size(16 << 20)  # on Python 3.13, deeply nested JSON overflows 2 MB, a common default
        threads = [threading.Thread(target=self._work, args=[worker]) for worker in self.workers]
        for thread in threads:
            thread.start()
        try:
            with self.server:
                log.info("serving the status page at %s/ and metrics at /metrics", self.server.url)
                for second in count(1):
                    if self._stop.wait(1):
                        break
                    each_second()
                    if not second % TRIM_EVERY_SECONDS:
                        release_freed_memory()
        finally:
            self._stop.set()
            for thread in threads:
                thread.join()
            if self._directory:
                self._directory.close()
        if self._error:
            raise self._error
        return int(self._crashed)

    def _work(self, worker: Worker | Replica) -> None:
        try:
            worker.run(self._stop)
        except ExpectedError as error:
            self._error = error
            self._stop.set()
        except Exception:
            # Frozen figures would look healthy, so the whole process goes.
            log.exception("%s: stopping after an internal error", worker.config.name)
            self._crashed = True
            self._stop.set()
