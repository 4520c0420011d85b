"""Gives withholding one view of every kind of window: its sums, its span of time, and its events."""

from bisect import bisect_right
from functools import cached_property

import numpy as np

from streameval.core.counts import Counts
from streameval.core.losses.bursts import Burst
from streameval.core.losses.intake_counts import IntakeCounts
from streameval.core.sums import keys
from streameval.core.sums.lookup import Sums, pairs_by_model
from streameval.core.sums.tally import Tally
from streameval.core.windows.count_window import CountWindow
from streameval.core.windows.time_window import TimeWindow
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.normalise.codes import NO_MODEL


class View:
    """Of all time, as when a whole file is evaluated."""

    length_ms = 0  # of a time window

    def __init__(self, counts: Counts, total: Tally) -> None:
        self._counts, self._weighted = counts, counts.tallier.weighted
        self.total = total.where(keys.slice_of(total.keys) == 0)
        self.pairs = pairs_by_model(self.total, self._weighted)
        self.kinds = set(np.unique(keys.kind_of(self.total.keys)).tolist())

    @cached_property
    def sums(self) -> Sums:
        return Sums(self.total)

    @cached_property
    def _intake(self) -> IntakeCounts:
        return IntakeCounts(self.total, self._counts.losses.joined, self._weighted)

    def intake(self, model: int) -> IntakeCounts:
        return self._intake

    def span(self, model: int) -> tuple[int, int]:
        return NEVER, FOREVER

    def filled_span(self, model: int) -> tuple[int, int]:
        """The part of its span from the model's first pair to its last."""
        (start_ms, end_ms), (first_ms, last_ms) = (
            self.span(model),
            self._counts.lifetimes.pairs[model, :2].tolist(),
        )
        return max(start_ms, first_ms), max(start_ms, first_ms, min(end_ms, last_ms))

    def pairs_within(self, model: int, bursts: list[Burst]) -> float:
        """At most so many of the model's pairs have a time in one of the bursts."""
        return self.pairs.get(model, 0)


class TimeView(View):
    def __init__(self, counts: Counts, window: TimeWindow) -> None:
        super().__init__(counts, window.total)
        self._window, self.length_ms = window, window.length_ms

    def span(self, model: int) -> tuple[int, int]:
        return self._counts.now_ms - self.length_ms - self._window.step_ms, self._counts.now_ms

    @cached_property
    def _buckets(self) -> dict[int, dict[int, float]]:
        return {start: pairs_by_model(tally, self._weighted) for start, tally in self._window.buckets.items()}

    def pairs_within(self, model: int, bursts: list[Burst]) -> float:
        first_ms, last_ms = self._counts.lifetimes.pairs[model, :2].tolist()
        within = 0.0
        for start_ms, pairs in self._buckets.items():
            low, high = max(start_ms, first_ms), min(start_ms + self._window.step_ms - 1, last_ms)
            ends = [one.end_ms for one in bursts if one.start_ms <= high and one.end_ms >= low]
            if ends and low <= high:
                # Partitions that were trimmed alike still begin moments apart, which is no whole bucket.
                share = min(1, (max(ends) - low + 1) / (high - low + 1)) if low == first_ms else 1
                within += share * pairs.get(model, 0)
        return within


class CountView(View):
    """It keeps no rejected events, so it takes the monitor's intake since each model's oldest pair."""

    def __init__(self, counts: Counts, window: CountWindow, total: Tally) -> None:
        super().__init__(counts, total)
        self._window = window
        self._starts = list(counts.timed.intake.buckets)
        self._intakes: dict[int, IntakeCounts] = {}

    def span(self, model: int) -> tuple[int, int]:
        counts, newest = self._counts, self._window.pairs.get(model)
        if not newest or newest.size < self._window.size:
            first_ms = min(counts.lifetimes.pairs.item(model, 0), counts.lifetimes.events.item(model, 0))
            return (counts.now_ms - counts.idle_ms if model == NO_MODEL else first_ms), counts.now_ms
        return int(newest.oldest(newest.size - self._window.size + 1)[-1]["time"][-1]), counts.now_ms

    def intake(self, model: int) -> IntakeCounts:
        first = max(0, bisect_right(self._starts, self.span(model)[0]) - 1)
        if first not in self._intakes:
            tally = Tally.sum(list(self._counts.timed.intake.buckets.values())[first:])
            self._intakes[first] = IntakeCounts(tally, self._counts.losses.joined, self._weighted)
        return self._intakes[first]

    def pairs_within(self, model: int, bursts: list[Burst]) -> float:
        if not (newest := self._window.pairs.get(model)):
            return 0
        since_ms = self.span(model)[0]
        starts, ends = np.array([(max(since_ms, one.start_ms), one.end_ms + 1) for one in bursts]).T
        places = (np.searchsorted(chunk["time"], [starts, ends]) for chunk in newest.chunks)
        return min(self._window.size, sum(int((last - first).clip(0).sum()) for first, last in places))


def views(counts: Counts, totals: dict[str, Tally]) -> dict[str, View]:
    return {
        spec.name: CountView(counts, counts.count_windows.by_size[spec.size], totals[spec.name])
        if spec.size
        else TimeView(counts, counts.timed.windows.by_length[spec.length_ms])
        for spec in counts.specs
    }
