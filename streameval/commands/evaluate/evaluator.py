"""Feeds files to a monitor, and gathers what there is to report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streameval.commands.evaluate.counts import ENDLESS_MS, FileCounts
from streameval.commands.evaluate.reading import FileReader
from streameval.commands.evaluate.rejects import Rejects
from streameval.commands.evaluate.replay import Replay
from streameval.commands.evaluate.settings import request_for
from streameval.config import MonitorConfig
from streameval.core.monitor import Monitor
from streameval.core.results import Result, results
from streameval.core.tasks.task import Task
from streameval.errors import InputError
from streameval.normalise.dates import DateOrder

WHOLE_FILE = "all"
END_OF_TIME_MS = 4 * ENDLESS_MS

Progress = Callable[[FileReader, int], None]


@dataclass(frozen=True)
class Evaluation:
    config: MonitorConfig
    task: Task
    whole: list[Result]
    windows: list[Result]  # as of `end_ms`
    end_ms: int | None  # None without timestamps
    replay: Replay | None
    join: dict[str, int] | None
    rejected: dict[str, int]
    rejects: list[str]


class Evaluator:
    def __init__(self, config: MonitorConfig) -> None:
        self._config = config
        labels, wait_ms, shift_ms = config.labels, config.labels.wait_ms if config.labels else None, 0
        stamped = [config.fields.timestamp, labels and labels.fields.timestamp]
        timed = any(stamped)
        if labels and not (all(stamped) and "wait" in labels.model_fields_set):
            wait_ms = ENDLESS_MS
            shift_ms = 0 if labels.default is None else ENDLESS_MS  # such pairs are timed after their wait
        if labels and labels.topic == config.topic and timed and not all(stamped):
            raise InputError(
                "one file holds both sides, so name both times: `timestamp` and `labels.timestamp`"
            )
        if labels and (labels.default is not None or labels.time_by == "prediction"):
            timed = bool(config.fields.timestamp)
        self._monitor = monitor = Monitor(config, file_wait_ms=wait_ms)
        self._counts = FileCounts(monitor.counts, timed, shift_ms)
        monitor.publish_to(self._counts)
        self._rejects = Rejects()

    def read(self, path: Path, topic: str, date_order: DateOrder | None, progress: Progress) -> None:
        request = request_for(self._config, topic, self._monitor.normaliser.paths(topic))
        reader, rows = FileReader(path, request, date_order), 0
        for batch in reader:
            batch.times_ms = np.full(len(batch), END_OF_TIME_MS if request.times else 0)
            faults = self._monitor.add(batch, END_OF_TIME_MS)
            self._rejects.add(reader.name, reader.unit, batch, faults)
            rows += len(batch)
            progress(reader, rows)
        if not rows and topic == self._config.topic:
            raise InputError(f"{reader.name} has no rows")

    def finish(self) -> Evaluation:
        monitor, counts = self._monitor, self._counts
        monitor.advance(END_OF_TIME_MS, END_OF_TIME_MS)
        final = monitor.snapshot(counts.now_ms, whole={WHOLE_FILE: counts.take_whole()})
        whole = list(results(replace(final, windows={WHOLE_FILE: final.windows[WHOLE_FILE]})))
        timeline, timed = counts.timeline, monitor.counts.timed
        shown = {
            spec.name: final.windows[spec.name] for spec in monitor.counts.specs if timeline or spec.size
        }
        return Evaluation(
            self._config,
            monitor.task,
            whole,
            list(results(replace(final, windows=shown))),
            counts.now_ms if timeline else None,
            timeline.replay(final, timed.history_filter, timed.history.length_ms, counts.now_ms)
            if timeline
            else None,
            monitor.joiner.counters() if monitor.joiner else None,
            {str(reason): rows for reason, rows in monitor.rejected.items()},
            self._rejects.describe(),
        )
