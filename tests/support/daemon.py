"""The installed `streameval` command, run as a user runs it."""

import os
import re
import subprocess
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import yaml

from tests.support.broker import Broker
from tests.support.metrics import Metrics
from tests.support.processes import Process, free_port, http_get, http_status

COMMAND = os.environ.get("STREAMEVAL_TEST_COMMAND") or Path(sysconfig.get_path("scripts")) / "streameval"


def run_command(directory: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a command that ends by itself. Its `stdout` holds both streams."""
    return subprocess.run(
        [COMMAND, *arguments],
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    )


def check_reports(directory: Path, config: dict[str, Any]) -> dict[str, str]:
    """What `streameval check` prints for each monitor."""
    output = run_command(directory, "check", "--config", write_config(directory, config)).stdout
    before, *parts = re.split(r"^monitor (\S+)\n", output, flags=re.M)
    assert not before and "Traceback" not in output, output
    return dict(zip(parts[::2], parts[1::2], strict=True))


def causes_withheld(metrics: Metrics, **labels: str) -> set[str]:
    return _causes(metrics.where(**labels), "figure_withheld")


def causes_unjudged(metrics: Metrics, **labels: str) -> set[str]:
    return _causes(metrics.where(**labels), "drops_unjudged")


def _causes(metrics: Metrics, name: str) -> set[str]:
    return {one.labels["cause"] for one in metrics.samples if one.name == f"streameval_{name}"}


def config_for(broker: Broker, *monitors: dict[str, Any]) -> dict[str, Any]:
    return {"kafka": {"brokers": broker.address, "options": broker.options}, "monitors": list(monitors)}


def joining(broker: Broker, name: str, **labels: Any) -> dict[str, Any]:
    """A monitor of two new topics, with 3 and 5 partitions."""
    predictions, truth = broker.create_topic(partitions=3), broker.create_topic(partitions=5)
    labels = {"topic": truth, "wait": "1h"} | labels
    return {"name": name, "topic": predictions, "windows": ["5m"], "labels": labels}


def write_config(directory: Path, config: dict[str, Any]) -> str:
    path = directory / "streameval.yaml"
    path.write_text(yaml.safe_dump(config))
    return str(path)


class Daemon(Process):
    """`streameval ARGUMENTS` in `directory`, on a free port. Entering it waits until it answers HTTP."""

    def __init__(self, directory: Path, *arguments: str, address: str | None = None) -> None:
        self.address = address or f"127.0.0.1:{free_port()}"
        super().__init__(
            [COMMAND, *arguments, "--listen", self.address], directory / "streameval.log", cwd=directory
        )

    @classmethod
    def with_config(cls, directory: Path, config: dict[str, Any]) -> Self:
        return cls(directory, "run", "--config", write_config(directory, config))

    def __enter__(self) -> Self:
        self.wait_until(lambda: self.status("/metrics") == 200, "/metrics to answer")
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        assert "Traceback" not in self.log, self.log

    def status(self, path: str) -> int | None:
        return http_status(self.address, path)

    def metrics_page(self) -> str:
        status, text = http_get(self.address, "/metrics")
        assert status == 200, text
        return text

    def scrape(self) -> Metrics:
        return Metrics.parse(self.metrics_page())

    def scrape_when(
        self, condition: Callable[[Metrics], object], what: str, timeout_s: float = 60
    ) -> Metrics:
        """The first scrape that meets the condition."""
        return self.wait_until(lambda: condition(metrics := self.scrape()) and metrics, what, timeout_s)

    def scrapes_until(self, condition: Callable[[Metrics], object], what: str) -> list[Metrics]:
        """Every scrape up to the first that meets the condition."""
        scrapes = []
        self.scrape_when(lambda metrics: scrapes.append(metrics) or condition(metrics), what)
        return scrapes

    def scrape_after(self, events: int, monitor: str) -> Metrics:
        """The first scrape in which the monitor is ready and has read that many records."""
        return self.scrape_when(
            lambda metrics: (
                metrics.value("ready", monitor=monitor) == 1
                and metrics.total("events_total", monitor=monitor) >= events
            ),
            f"{monitor} to be ready with {events} events",
        )

    def scrape_past(self, name: str, time_s: float, monitor: str) -> Metrics:
        """The monitor's series, once its timestamp metric `name` is past that time."""
        self.scrape_when(lambda metrics: metrics.total(name, monitor=monitor) > time_s, f"{name} to advance")
        return self.scrape().where(monitor=monitor)

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: self.status("/-/ready") == 200, "/-/ready")

    def log_lines(self, *words: str) -> list[str]:
        """The lines that hold all the words, in any letter case."""
        return [line for line in self.log.lower().splitlines() if all(word.lower() in line for word in words)]

    def wait_for_log(self, *words: str) -> str:
        return self.wait_until(lambda: self.log_lines(*words), f"a log line with {words}")[0]
