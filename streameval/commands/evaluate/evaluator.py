"""Feeds files to a monitor, and gathers what there is to report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streameval.commands.evaluate.counts import ENDLESS_MS, FileCounts
from streameval.commands.evaluate.reading import FileReader
from streameval.commands.evaluate.rejects import Rejects
from streameval.commands.evaluate.replay import Replay, replay
from streameval.commands.evaluate.settings import request_for
from streameval.commands.evaluate.timelines import JoinTimeline, PairTimeline
from streameval.config import MonitorConfig
from streameval.core.monitor import Monitor
from streameval.core.results import Result, results
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.tasks.task import Task
from streameval.errors import InputError
from streameval.normalise.dates import DateOrder

WHOLE_FILE = "all"
END_OF_TIME_MS = 4 * ENDLESS_MS

Progress = Callable[[FileReader, int], None]


@dataclass(frozen=True)
class Waiting:
    """The predictions that `labels.default` cannot be given yet, as the files end within their wait."""

    predictions: int
    after_ms: int


@dataclass(frozen=True)
class Evaluation:
    config: MonitorConfig
    task: Task
    whole: list[Result]
    windows: list[Result]  # as of `end_ms`
    end_ms: int | None  # None without timestamps
    replay: Replay | None
    join: dict[str, int] | None
    waiting: Waiting | None  # None if the end of the files ended every wait
    rejected: dict[str, int]
    rejects: list[str]


class Evaluator:
    def __init__(self, config: MonitorConfig, labels_complete: bool = False) -> None:
        """With `labels_complete`, no more labels will come for the predictions that still wait at the end."""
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
        timeline = JoinTimeline(monitor) if all(stamped) else PairTimeline(monitor) if timed else None
        self._counts = FileCounts(monitor.counts, timeline, shift_ms)
        defaults = labels and labels.default is not None
        self._open_wait_ms = wait_ms if defaults and not shift_ms and not labels_complete else None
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

    def _end_waits(self) -> Waiting | None:
        """A default for those that still wait would pass their slow labels off as absent."""
        timeline, end_ms = self._counts.timeline, self._counts.now_ms
        if not self._open_wait_ms:
            self._monitor.advance(END_OF_TIME_MS, END_OF_TIME_MS)
            return None
        assert isinstance(timeline, JoinTimeline)
        self._monitor.advance(end_ms + 1, END_OF_TIME_MS)
        return Waiting(timeline.predictions_after(after_ms := end_ms - self._open_wait_ms), after_ms)

    def finish(self) -> Evaluation:
        monitor, counts = self._monitor, self._counts
        waiting = self._end_waits()
        final = monitor.snapshot(counts.now_ms, whole={WHOLE_FILE: counts.take_whole()})
        if not isinstance(counts.timeline, JoinTimeline):  # delays are unknown, so nothing can allow for them
            final = replace(final, cohorts=replace(final.cohorts, labelling=None))
        whole = list(results(replace(final, windows={WHOLE_FILE: final.windows[WHOLE_FILE]})))
        timeline, held = counts.timeline, final.windows[WHOLE_FILE].keys
        cells = int(np.sum(keys.of_kinds(held, Kind.CONFUSION) & (keys.slice_of(held) == 0)))
        shown = {
            spec.name: final.windows[spec.name] for spec in monitor.counts.specs if timeline or spec.size
        }
        return Evaluation(
            self._config,
            monitor.task,
            whole,
            list(results(replace(final, windows=shown))),
            counts.now_ms if timeline else None,
            replay(timeline, final, cells, counts.now_ms) if timeline else None,
            monitor.joiner.counters() if monitor.joiner else None,
            waiting,
            {str(reason): rows for reason, rows in monitor.rejected.items()},
            self._rejects.describe(),
        )
