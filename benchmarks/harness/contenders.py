"""Programs under measurement. Each is a process that serves streameval's count metrics."""

import ctypes
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness.topics import labels_topic
from tests.support.daemon import COMMAND, write_config
from tests.support.processes import Process, free_port, http_get, http_status

REPOSITORY = Path(__file__).parents[2]


class Job(NamedTuple):
    brokers: str
    topic: str
    port: int
    directory: Path


@dataclass(frozen=True)
class Contender:
    name: str
    command: Callable[[Job], Sequence[str | Path]]
    most_events: int = sys.maxsize
    warms_itself: bool = False  # in each run, so an earlier run would gain it nothing


def streameval(joins: bool = False, top_level: dict[str, Any] | None = None, **monitor: Any) -> Contender:
    """The installed command with one monitor, on its defaults but for the keys given."""

    def command(job: Job) -> list[str | Path]:
        joined = {"labels": {"topic": labels_topic(job.topic)}} if joins else {}
        config = {
            "kafka": {"brokers": job.brokers},
            "listen": f"127.0.0.1:{job.port}",
            "monitors": [{"name": "bench", "topic": job.topic, **joined, **monitor}],
        }
        return [COMMAND, "run", "--config", write_config(job.directory, config | (top_level or {}))]

    return Contender("streameval", command)


def peer_arguments(job: Job, joins: bool) -> list[str]:
    return [job.brokers, job.topic, str(job.port), *([labels_topic(job.topic)] if joins else [])]


def python_peer(module: str, joins: bool = False) -> Callable[[Job], list[str]]:
    python = ["env", f"PYTHONPATH={REPOSITORY}", sys.executable]
    return lambda job: [*python, "-m", module, *peer_arguments(job, joins)]


class Running(Process):
    """A contender's process. CPU time and memory are read from Linux, at no cost to the process."""

    def __init__(self, contender: Contender, job: Job) -> None:
        self.name = contender.name
        self._contender, self._job = contender, job
        self._address = f"127.0.0.1:{job.port}"
        command = contender.command(job)
        self.started_at = time.monotonic()
        super().__init__(command, job.directory / "log", cwd=job.directory)
        self._cpu_clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(self._cpu_clock)):
            raise OSError(error, os.strerror(error))

    def cpu_s(self) -> float:
        """User and system time of all threads, finer than the 10 ms ticks of /proc."""
        return time.clock_gettime(self._cpu_clock.value)

    def peak_rss_bytes(self) -> int:
        return self._status("VmHWM") * 1024

    def rss_bytes(self) -> int:
        return self._status("VmRSS") * 1024

    def threads(self) -> int:
        return self._status("Threads")

    def _status(self, name: str) -> int:
        return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1])

    def get(self, path: str) -> str:
        status, text = http_get(self._address, path)
        if status != 200:
            raise ChildProcessError(f"{self.name} answered {path} with {status}: {text}")
        return text

    @property
    def is_ready(self) -> bool:
        return http_status(self._address, "/-/ready") == 200

    @contextmanager
    def killed_and_restarted(self) -> Iterator["Running"]:
        """The process that follows a `kill -9`, in the same directory."""
        self.kill()
        successor = Running(self._contender, self._job)
        try:
            yield successor
        finally:
            successor.kill()

    def page(self) -> str:
        """/metrics, which is empty until the process listens."""
        if not self.is_running:
            raise ChildProcessError(f"{self.name} exited:\n{self.log[-4000:]}")
        try:
            return http_get(self._address, "/metrics")[1]
        except ConnectionError:
            return ""


@contextmanager
def running(contender: Contender, brokers: str, topic: str) -> Iterator[Running]:
    """In a directory of its own, so that no run finds the state of an earlier one."""
    with tempfile.TemporaryDirectory(prefix="streameval-bench-") as directory:
        process = Running(contender, Job(brokers, topic, free_port(), Path(directory)))
        try:
            yield process
        finally:
            process.kill()


def total(page: str, name: str) -> int:
    """The sum of one metric's series. Parsing the whole page would take a core from the contender."""
    return int(sum(map(float, re.findall(rf"\nstreameval_{name}(?:{{.*}})? (\S+)", page))))
