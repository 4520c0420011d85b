"""Time a contender through a filled topic, and check what it counted.

The timed stretch runs from the first scrape that shows any events to the first that shows them all.
A scrape costs a contender milliseconds of CPU, so between those two it is scraped only once a second,
and whenever its CPU clock stands still: that finds the end to within a tick without slowing the run.
"""

import time
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.harness.contenders import Running, total
from benchmarks.harness.topics import FilledTopic
from benchmarks.harness.workload import CELLS, Series
from tests.support.metrics import Metrics

TICK_S = 0.01
SCRAPE_EVERY_S = 1.0
IDLE_SHARE_OF_A_CORE = 0.1


class BenchmarkError(Exception):
    """The run gave no figure that can be trusted."""


class Progress(NamedTuple):
    at_s: float  # since the process started
    cpu_s: float
    events: int


@dataclass(frozen=True)
class Result:
    topic: FilledTopic
    first: Progress
    last: Progress
    peak_rss_bytes: int
    scrapes: int
    middle: Progress  # the scrape nearest to half of the events

    @property
    def timed_s(self) -> float:
        return self.last.at_s - self.first.at_s

    @property
    def events_per_s(self) -> float:
        return self._timed_events / self.timed_s

    @property
    def events_per_cpu_s(self) -> float:
        return self._timed_events / (self.last.cpu_s - self.first.cpu_s)

    @property
    def _timed_events(self) -> int:
        if self.first.events > self.last.events / 2:
            raise BenchmarkError("most events were read before the timing could start: raise --events")
        return self.last.events - self.first.events


def scrape(process: Running, topic: FilledTopic) -> tuple[Progress, str]:
    at_s, cpu_s = time.monotonic() - process.started_at, process.cpu_s()
    page = process.page()
    progress = Progress(at_s, cpu_s, total(page, "events_total"))
    if time.time() > topic.counts_hold_until:
        raise BenchmarkError(
            f"{process.name} had read {progress.events:,} of {topic.workload.events:,} events when they "
            f"began to leave a window: lower --events. Its log ends:\n{process.log[-2000:]}"
        )
    return progress, page


def first_progress(process: Running, topic: FilledTopic) -> tuple[Progress, str]:
    """The first scrape that shows any events."""
    while not (scraped := scrape(process, topic))[0].events:
        time.sleep(TICK_S)
    return scraped


def read_through(process: Running, topic: FilledTopic, scrape_every_s: float = SCRAPE_EVERY_S) -> Result:
    first, page = first_progress(process, topic)
    last, trail = first, [first]
    while last.events < topic.workload.events:
        _sleep_while_busy(process, scrape_every_s)
        last, page = scrape(process, topic)
        trail.append(last)
    check_page(process.name, page, topic)
    middle = min(trail, key=lambda progress: abs(2 * progress.events - first.events - last.events))
    return Result(topic, first, last, process.peak_rss_bytes(), len(trail) - 1, middle)


def check_page(name: str, page: str, topic: FilledTopic) -> None:
    totals = {"events_total": topic.workload.events, "pending_predictions": topic.workload.pending}
    for metric, expected in totals.items():
        if (served := total(page, metric)) != expected:
            raise BenchmarkError(f"{name} has {metric} {served:,}, not {expected:,}")
    check_counts(name, page, topic.counts)


def check_counts(name: str, page: str, expected: Counter[Series]) -> None:
    served: Counter[Series] = Counter()
    for sample in Metrics.parse(page).samples:
        if (cell := sample.name.removeprefix("streameval_")) in CELLS:
            labels = sample.labels
            served[Series(cell, labels["model"], labels["version"], labels["window"])] += sample.value
    if wrong := sorted(series for series in served | expected if served[series] != expected[series]):
        raise BenchmarkError(
            f"{name} has {len(wrong)} wrong counts: "
            f"{wrong[0]} is {served[wrong[0]]:,.0f}, not {expected[wrong[0]]:,}"
        )


def _sleep_while_busy(process: Running, at_most_s: float) -> None:
    deadline = time.monotonic() + at_most_s
    while time.monotonic() < deadline:
        cpu_s = process.cpu_s()
        time.sleep(TICK_S)
        if process.cpu_s() - cpu_s < IDLE_SHARE_OF_A_CORE * TICK_S:
            return
