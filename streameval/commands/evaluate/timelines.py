"""Holds a file's events, which may come in any order, and plays them into cohorts in the order of time."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streameval.commands.evaluate.steps import MIN_STEPS, Steps
from streameval.core.accumulator import Accumulator
from streameval.core.cohorts.record import Cohorts
from streameval.core.cohorts.view import CohortView
from streameval.core.monitor import Monitor
from streameval.core.sums.lookup import pairs_by_model
from streameval.core.sums.table import SumTable
from streameval.core.sums.tallier import Tallier
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns

MAX_SUMS = 1 << 19
_CODES = ("model", "actual", "predicted")


class Timeline(Accumulator, ABC):
    def __init__(self, monitor: Monitor, cohorts: Cohorts) -> None:
        self._monitor, self.cohorts, self.steps = monitor, cohorts, Steps()

    @abstractmethod
    def play(self, moments: Array) -> Iterator[CohortView]:
        """The cohorts as the daemon would have had them at each moment. It can be done once."""


class PairTimeline(Timeline):
    """Where it is not known how late labels came. It holds only the confusion counts of each step."""

    def __init__(self, monitor: Monitor) -> None:
        longest_ms = max(spec.length_ms for spec in monitor.counts.specs)
        super().__init__(monitor, Cohorts(None, longest_ms, monitor.task.score_bands))
        self._tallier, self._table = Tallier(monitor.counts.tallier.weighted), SumTable()

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        steps = self.steps
        steps.add(pairs["time"])
        times = steps.floored(pairs["time"])
        self._tallier.add(self._table, times, times, _only(pairs, "time", *_CODES, "sign", "weight"))
        while len(self._table) > MAX_SUMS and len(steps.starts) > MIN_STEPS:
            steps.coarsen(len(steps.starts) // 2)
            for start, tally in self._drain():
                self._table.add(np.full(len(tally), start), tally.keys.copy(), tally.amounts)

    def _drain(self) -> list[tuple[int, Tally]]:
        merged = defaultdict(list)
        for time, tally in self._table.drain():
            if len(tally):
                merged[time - time % self.steps.length_ms].append(tally)
        return [(start, Tally.sum(tallies)) for start, tallies in merged.items()]

    def play(self, moments: Array) -> Iterator[CohortView]:
        steps, cohorts = self._drain(), self.cohorts
        starts = np.array([start for start, _ in steps], np.int64)
        passed = self._monitor.counts.timed.history_filter.passed(steps, starts + self.steps.length_ms)
        spans: dict[int, tuple[int, int, int]] = {}
        for now_ms, due in zip(moments.tolist(), _due(starts, moments), strict=True):
            for start, tally in steps[due]:
                for model, pairs in pairs_by_model(tally, self._tallier.weighted).items():
                    first_ms, _, count = spans.get(model, (start, start, 0))
                    spans[model] = first_ms, start, count + int(pairs)
            cohorts.add_confusion(passed[due], now_ms)
            cohorts.bring_up_to(now_ms)
            spans = {code: one for code, one in spans.items() if one[1] >= now_ms - cohorts.history.length_ms}
            yield replace(self._monitor.cohort_view(cohorts), spans=spans, labelling=None)


class JoinTimeline(Timeline):
    """
    For a join with both times. It holds rows, at under half of what the join itself takes for them.

    Sums by both times would be nearly as many as the rows, and rounding would blur short delays.
    """

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor, monitor.new_cohorts())
        self._predictions: list[Columns] = []
        self._answers: list[Columns] = []

    def add_predictions(self, predictions: Columns, now_ms: int) -> None:
        if (predictions := predictions.where(predictions["predicted"] != OTHER)).size:
            self.steps.add(predictions["time"])
            self._predictions.append(_narrowed(_only(predictions, "time", "model", "predicted", "weight")))

    def add_answers(self, answers: Columns, now_ms: int) -> None:
        self.steps.add(answers["known"])
        self._answers.append(_narrowed(_only(answers, "time", "known", *_CODES, "sign", "weight", "doubt")))

    def predictions_after(self, time_ms: int) -> int:
        return sum(int(np.count_nonzero(one["time"] > time_ms)) for one in self._predictions)

    def play(self, moments: Array) -> Iterator[CohortView]:
        cohorts = self.cohorts
        batches = _batches(self._predictions, "time", moments), _batches(self._answers, "known", moments)
        for now_ms, predictions, answers in zip(moments.tolist(), *batches, strict=True):
            if predictions:
                cohorts.add_predictions(predictions, now_ms)
            if answers:
                cohorts.add_answers(answers, now_ms)
            cohorts.bring_up_to(now_ms)
            view = self._monitor.cohort_view(cohorts)
            assert view.labelling
            labelling = view.labelling._replace(
                read_until_ms=now_ms,
                lost_predictions=[one for one in view.labelling.lost_predictions if one.start_ms <= now_ms],
                lost_labels=[one for one in view.labelling.lost_labels if one.start_ms <= now_ms],
            )
            yield replace(view, labelling=labelling)


def _only(rows: Columns, *names: str) -> Columns:
    return Columns({name: rows[name] for name in names if name in rows})


def _narrowed(rows: Columns) -> Columns:
    """A copy, since a view would keep its whole batch alive."""
    types = dict.fromkeys(_CODES, np.uint16) | {"sign": np.int8}
    return Columns({name: column.astype(types.get(name, column.dtype)) for name, column in rows.items()})


def _due(times: Array, moments: Array) -> Iterator[slice]:
    """For each moment, the sorted `times` since the one before."""
    ends = np.searchsorted(times, moments, "right").tolist()
    return map(slice, [0, *ends[:-1]], ends)


def _batches(parts: list[Columns], time: str, moments: Array) -> Iterator[Columns | None]:
    """For each moment, the rows since the one before. It empties `parts`."""
    rows = Columns.concatenate(parts) if parts else Columns({time: moments[:0]})
    parts.clear()
    places = np.searchsorted(moments, rows[time]).astype(np.uint16)
    order = np.argsort(places, kind="stable")
    for due in _due(places[order], np.arange(len(moments))):
        batch = rows.take(order[due])
        wide = {name: column.astype(np.int64) for name, column in _only(batch, *_CODES, "sign").items()}
        yield Columns(batch | wide) if due.stop > due.start else None
