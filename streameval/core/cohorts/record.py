"""
The accumulator that counts by the time of the prediction, for drop detection and estimates.

A cohort is one bucket of a `History`. With a join it sums predictions and their answers. Without one, a pair
is its own prediction and has no delay, and comes here once no loss can have biased it.
"""

from collections.abc import Callable, Iterable

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.config.limits import MAX_MODELS
from streameval.core.accumulator import Accumulator
from streameval.core.cohorts import cells
from streameval.core.lifetimes import NO_SPAN, widen_spans
from streameval.core.losses.history_filter import Arrivals
from streameval.core.saving import Archive, Json
from streameval.core.sums import keys
from streameval.core.sums.kinds import IN_HISTORY, Kind
from streameval.core.sums.table import MAX_PENDING_SUMS, SumTable
from streameval.core.sums.tally import KEY, Tally
from streameval.core.windows.history import History, floored
from streameval.kernels.arrays import NEVER, Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns

MIN_HISTORY_MS, HISTORY_WAITS, MAX_HISTORY_MS = 90 * DAY_MS, 3, 3650 * DAY_MS
BANDS = 50

Bands = Callable[[Columns, int], Array | int]  # of each score, given how many there are


class Cohorts(Accumulator):
    name = "cohorts"

    def __init__(self, wait_ms: int | None, longest_window_ms: int, bands: Bands) -> None:
        """`wait_ms` is None without a join."""
        self.wait_ms, self._bands = wait_ms, bands
        length_ms = max(MIN_HISTORY_MS, HISTORY_WAITS * (wait_ms or 0), longest_window_ms)
        self.history = History(min(length_ms, MAX_HISTORY_MS), (Kind.COHORT,))
        self._spans = np.full((MAX_MODELS, 3), NO_SPAN)  # as in `Lifetimes`, but kept while a model is idle
        self._pending = SumTable()
        self.now_ms = NEVER

    def add_predictions(self, predictions: Columns, now_ms: int) -> None:
        if self.wait_ms and (predictions := predictions.where(predictions["predicted"] != OTHER)).size:
            self._note_times(predictions, now_ms)
            times = self._floored(predictions["time"], now_ms)
            cells.add_predictions(self._pending, times, predictions, self._bands(predictions, BANDS))

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        if not self.wait_ms:
            self._note_times(pairs, now_ms)

    def add_answers(self, answers: Columns, now_ms: int) -> None:
        assert self.wait_ms
        times, known_times = (self._floored(answers[name], now_ms) for name in ("time", "known"))
        cells.add_answers(
            self._pending, times, known_times, answers, self._bands(answers, BANDS), self.wait_ms
        )

    def add_confusion(self, arrivals: Arrivals, now_ms: int) -> None:
        if self.wait_ms or not arrivals:
            return
        every = Tally(np.concatenate([tally.table for _, tally in arrivals]))
        times = np.repeat([time for time, _ in arrivals], [len(tally) for _, tally in arrivals])
        if (wanted := keys.of_kinds(every.keys, *IN_HISTORY) & (keys.slice_of(every.keys) == 0)).any():
            times = self._floored(times[wanted], now_ms)
            cells.add_confusion(self._pending, times, every.keys[wanted], every.amounts[wanted])

    def _note_times(self, rows: Columns, now_ms: int) -> None:
        models, times = rows["model"], rows["time"]
        if times.min() < (oldest_ms := now_ms - self.history.length_ms):
            models, times = models[times >= oldest_ms], times[times >= oldest_ms]
        widen_spans(self._spans, models, times)

    def _floored(self, times: Array, now_ms: int) -> Array:
        if len(self._pending) > MAX_PENDING_SUMS:
            self.bring_up_to(now_ms)
        self.now_ms = now_ms
        return floored(times, np.append(NEVER, self.history.edges(now_ms)))

    def bring_up_to(self, now_ms: int) -> None:
        self.now_ms = now_ms
        self.history.update(self._pending.drain(), now_ms)

    def spans(self) -> dict[int, tuple[int, int, int]]:
        """The times of each model's first and last prediction in the history, and how many it made."""
        codes = np.flatnonzero(self._spans[:, 1] >= max(NEVER + 1, self.now_ms - self.history.length_ms))
        return {code: tuple(self._spans[code].tolist()) for code in codes.tolist()}

    def classes(self) -> set[int]:
        return {
            code
            for one in self.history.buckets.values()
            for code in np.unique(keys.first_of(one.keys)).tolist()
        }

    def fold(self, heir: int, ancestors: dict[int, int]) -> None:
        """Give the heir a copy of each ancestor's cohorts up to the time that goes with it."""
        for start_ms, tally in self.history.buckets.items():
            in_time = [code for code, until_ms in ancestors.items() if start_ms <= until_ms]
            table = tally.of_models(*in_time).with_models_as(in_time, heir).table.copy()
            table[:, KEY] |= cells.FOLDED
            self.history.buckets[start_ms] = Tally.sum([tally, Tally.of(table)])

    def keep_models(self, models: Iterable[int]) -> None:
        """All other codes are about to be released."""
        gone = np.setdiff1d(np.flatnonzero(self._spans[:, 2]), list(models))
        self._spans[gone] = NO_SPAN
        self.history.forget(gone.tolist())

    def keep_only(self, classes: list[int], slice_values: list[int]) -> None:
        buckets = self.history.buckets.items()
        self.history.buckets = {
            start: one.where(np.isin(keys.first_of(one.keys), classes)) for start, one in buckets
        }

    def save(self, archive: Archive) -> Json:
        if self.now_ms > NEVER:
            self.bring_up_to(self.now_ms)
        models = np.flatnonzero(self._spans[:, 2])
        spans = np.column_stack([models, self._spans[models]]).tolist()
        return {"now_ms": self.now_ms, "spans": spans} | self.history.save(archive)

    def restore(self, saved: Json, archive: Archive) -> None:
        self.now_ms = saved["now_ms"]
        self.history.restore(saved, archive)
        for model, *span in saved["spans"]:
            self._spans[model] = span
