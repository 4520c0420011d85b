"""
Keeps the sums that go by time: the time windows, and the histories of pairs, predictions and intake.

They are one accumulator so that each event is summed once. Its time is floored to the nearest edge that any
of them has, and the sums wait in a table until someone looks or the table is full.
"""

from collections.abc import Callable, Iterable

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.accumulator import Accumulator
from streameval.core.losses.backlog import Backlog
from streameval.core.losses.history_filter import Arrivals, HistoryFilter
from streameval.core.losses.record import Losses
from streameval.core.saving import Archive, Json
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.table import MAX_PENDING_SUMS, SumTable
from streameval.core.sums.tallier import Tallier, add_intake, beside_pairs
from streameval.core.sums.tally import KEY, Tally
from streameval.core.windows.history import History, floored
from streameval.core.windows.time_window import TimeWindow
from streameval.core.windows.time_windows import TimeWindows
from streameval.kernels.arrays import NEVER, Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns
from streameval.normalise.intake import Intake

INTAKE_MS = 90 * DAY_MS  # how far back a count window's rejections are known


class TimedSums(Accumulator):
    name = "timed_sums"

    def __init__(
        self, lengths_ms: list[int], tallier: Tallier, losses: Losses, passed: Callable[[Arrivals, int], None]
    ) -> None:
        """`passed` is given the sums that go into the history, and the time."""
        self._tallier, self._joined, self._passed = tallier, losses.joined, passed
        self.windows = TimeWindows(lengths_ms)
        self.history = History(max([DAY_MS, *lengths_ms]))
        # No shorter than the other history, so that its edges serve both.
        self.intake = History(max(INTAKE_MS, self.history.length_ms), (Kind.INTAKE,))
        self.predicted = History(self.intake.length_ms, (Kind.PREDICTED,), sliced=True)
        self._predicted_since_ms = NEVER  # a checkpoint of format 1 has no earlier ones
        # A pair reaches `history` through these two.
        self.history_filter = HistoryFilter(losses, self.intake, tallier.weighted)
        self.backlog = Backlog(self.history.length_ms)
        self.now_ms = NEVER
        self._pending = SumTable()
        self._last_edges: dict[bool, tuple[list[tuple[int, ...]], Array]] = {}

    def keep_pairs_in_intake(self) -> None:
        """Without a join the accepted events are the pairs. Only count windows need their history."""
        if not self._joined:
            self.intake.kinds = Kind.INTAKE, Kind.PAIRS if self._tallier.weighted else Kind.CONFUSION

    def add_predictions(self, predictions: Columns, now_ms: int) -> None:
        self._set_clock(now_ms)
        times = floored(predictions["time"], self._edges(fine=True))
        self._tallier.add_predictions(self._pending, times, predictions)

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        self._set_clock(now_ms)
        if pairs.size:
            times, fine_times = (floored(pairs["time"], self._edges(fine)) for fine in (False, True))
            self._tallier.add(self._pending, times, fine_times, pairs)
        if len(self._pending) > MAX_PENDING_SUMS:
            self._flush()

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        self._set_clock(now_ms)
        if len((tallied := beside_pairs(intake, self._joined)).times):
            add_intake(self._pending, floored(tallied.times, self._edges(fine=True)), tallied)
        if len(self._pending) > MAX_PENDING_SUMS:
            self._flush()

    def _edges(self, fine: bool) -> Array:
        """The sorted times at which a window, or with `fine` also a history, tells pairs apart."""
        timed: list[TimeWindow | History] = [*self.windows.by_length.values(), *[self.intake] * fine]
        position = [one.position(self.now_ms) for one in timed]
        if fine not in self._last_edges or self._last_edges[fine][0] != position:
            edges = np.sort(np.concatenate([[NEVER], *(one.edges(self.now_ms) for one in timed)]))
            self._last_edges[fine] = position, edges
        return self._last_edges[fine][1]

    def _set_clock(self, now_ms: int) -> None:
        if now_ms < self.now_ms:
            self._flush()  # pending times were floored for windows that had moved further
        self.now_ms = now_ms

    def _flush(self) -> None:
        arrivals = list(self._pending.drain())
        self.windows.update(arrivals, self.now_ms)
        self.intake.update(arrivals, self.now_ms)
        self.predicted.update(arrivals, self.now_ms)
        unbiased = self.history_filter.passed(arrivals, self.intake.edges(self.now_ms))
        released = self.backlog.release(unbiased, self.now_ms)
        self.history.update(released, self.now_ms)
        self._passed(released, self.now_ms)

    def bring_up_to(self, now_ms: int) -> None:
        self._set_clock(now_ms)
        self._flush()

    def forget(self, models: list[int]) -> None:
        for history in (self.history, self.predicted, self.backlog.held):
            history.forget(models)
        # Their events stay part of the traffic that unreadable ones are a share of.
        buckets = self.intake.buckets.items()
        self.intake.buckets = {start: one.with_models_as(models, keys.FORGOTTEN) for start, one in buckets}
        for model in models:
            self.history_filter.keeping_out.pop(model, None)

    def held(self) -> Iterable[Tally]:
        totals = [window.total for window in self.windows.by_length.values()]
        return [*totals, *self.history.buckets.values(), *self.backlog.held.buckets.values()]

    def keep_only(self, classes: list[int], slice_values: list[int]) -> None:
        """The predictions of a released class stay as OTHER, so that shifts know what has been forgotten."""

        def kept(tally: Tally) -> Tally:
            table = tally.table[np.isin(keys.slice_of(tally.keys), [0, *slice_values])]
            table[~np.isin(keys.first_of(table[:, KEY]), classes), KEY] |= OTHER << keys.FIRST_SHIFT
            return Tally.of(table)

        self.predicted.buckets = {start: kept(tally) for start, tally in self.predicted.buckets.items()}

    def predicted_before(self, length_ms: int) -> int | None:
        """The last edge of the history before that window. None if the window lacks some predictions."""
        start_ms = self.windows.by_length[length_ms].oldest_start(self.now_ms)
        edges = self.predicted.edges(self.now_ms)
        return (
            int(edges[edges <= start_ms].max(initial=NEVER)) if start_ms >= self._predicted_since_ms else None
        )

    def save(self, archive: Archive) -> Json:
        self._flush()
        return {
            "now_ms": self.now_ms,
            "windows": self.windows.save(archive),
            "history": self.history.save(archive),
            "intake": self.intake.save(archive),
            "backlog": self.backlog.save(archive),
            "predicted": self.predicted.save(archive) | {"since_ms": self._predicted_since_ms},
        }

    def restore(self, saved: Json, archive: Archive) -> None:
        self.now_ms = saved["now_ms"]
        self.windows.restore(saved["windows"], archive, self.now_ms)
        self.history.restore(saved["history"], archive)
        self.intake.restore(saved["intake"], archive)
        self.backlog.restore(saved["backlog"], archive)
        self.predicted.restore(saved["predicted"], archive)
        self._predicted_since_ms = saved["predicted"]["since_ms"]
