"""Feeds files to a monitor, and gathers what there is to report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.join.joiner import Joiner
from streameval.core.results import Result, results
from streameval.errors import InputError
from streameval.evaluation.counts import FileCounts
from streameval.evaluation.rejects import Rejects
from streameval.evaluation.replay import Replay
from streameval.evaluation.settings import request_for
from streameval.monitor import Monitor
from streameval.sources.files.dates import DateOrder
from streameval.sources.files.reader import FileReader

WHOLE_FILE = "all"
# The monitor's own clock stands after any time that an event can have, so none is in the future.
ENDLESS_MS = 1 << 50
END_OF_TIME_MS = 4 * ENDLESS_MS

Progress = Callable[[FileReader, int], None]


@dataclass(frozen=True)
class Evaluation:
    config: MonitorConfig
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
        self._monitor = monitor = Monitor(config)
        labels, shift_ms = config.labels, 0
        stamped = [config.fields.timestamp, labels and labels.fields.timestamp]
        timed = any(stamped)
        if monitor.joiner and labels and not (all(stamped) and "wait" in labels.model_fields_set):
            monitor.joiner = Joiner(replace(monitor.joiner.spec, wait_ms=ENDLESS_MS))
            shift_ms = 0 if labels.default is None else ENDLESS_MS  # such pairs are timed after their wait
        if labels and labels.topic == config.topic and timed and not all(stamped):
            raise InputError(
                "one file holds both sides, so name both times: `timestamp` and `labels.timestamp`"
            )
        if labels and (labels.default is not None or labels.time_by == "prediction"):
            timed = bool(config.fields.timestamp)
        self._counts = monitor.counts = FileCounts(monitor.counts, timed, bool(labels), shift_ms)
        self._rejects = Rejects()

    def read(self, path: Path, topic: str, date_order: DateOrder | None, progress: Progress) -> None:
        request = request_for(self._config, topic, self._monitor.normaliser.paths(topic))
        reader, rows = FileReader(path, request, date_order), 0
        for batch in reader:
            batch.times_ms = np.full(len(batch), END_OF_TIME_MS if request.times else 0)
            faults = self._monitor.add(batch, END_OF_TIME_MS)
            self._rejects.add(reader.name, reader.unit, batch.offsets, faults)
            rows += len(batch)
            progress(reader, rows)
        if not rows and topic == self._config.topic:
            raise InputError(f"{reader.name} has no rows")

    def finish(self) -> Evaluation:
        monitor, counts = self._monitor, self._counts
        monitor.advance(END_OF_TIME_MS, END_OF_TIME_MS)
        # A model that has long been idle has left the windows, but not the file.
        final = replace(monitor.snapshot(counts.now_ms), models=monitor.models.by_code())
        whole = list(results(replace(final, windows={WHOLE_FILE: counts.take_whole()})))
        timeline = counts.timeline
        shown = {spec.name: final.windows[spec.name] for spec in counts.specs if timeline or spec.size}
        return Evaluation(
            self._config,
            whole,
            list(results(replace(final, windows=shown))),
            counts.now_ms if timeline else None,
            timeline.replay(final, whole, counts.history.length_ms, counts.now_ms) if timeline else None,
            monitor.joiner.counters() if monitor.joiner else None,
            {str(reason): rows for reason, rows in monitor.rejected.items()},
            self._rejects.describe(),
        )
