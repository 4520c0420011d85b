"""
Holds a monitor's accumulators, and passes each event to all of them in the order of its list.

It also decides when a model version has gone idle, since all of them must forget it at once.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.config.values import WindowSpec
from streameval.core.accumulator import Accumulator
from streameval.core.cohorts.record import Cohorts
from streameval.core.coverage import Coverage
from streameval.core.lifetimes import Lifetimes
from streameval.core.losses.record import Losses
from streameval.core.saving import Archive, Json
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.tallier import Tallier
from streameval.core.sums.tally import Tally
from streameval.core.timed_sums import TimedSums
from streameval.core.windows.count_windows import CountWindows
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.normalise.columns import Columns
from streameval.normalise.intake import Intake


class Counts(Accumulator):
    name = "counts"

    def __init__(
        self, specs: Sequence[WindowSpec], tallier: Tallier, losses: Losses, cohorts: Cohorts
    ) -> None:
        self.specs, self.tallier = specs, tallier
        self.lifetimes = Lifetimes()
        self.coverage = Coverage()
        self.losses, self.cohorts = losses, cohorts
        lengths_ms = [spec.length_ms for spec in specs if spec.length_ms]
        self.timed = TimedSums(lengths_ms, tallier, losses, cohorts.add_confusion)
        self.count_windows = CountWindows([spec.size for spec in specs if spec.size], tallier, losses.joined)
        # Losses come before the timed sums, which may have to keep pairs from the history because of them.
        # Those in turn pass pairs on to the cohorts.
        self._accumulators = [self.lifetimes, self.coverage, losses, self.timed, cohorts, self.count_windows]
        self.read_until_ms = FOREVER  # a model is not idle while its pairs may lie unread
        self._serve_count_windows()

    def _serve_count_windows(self) -> None:
        if self.count_windows.by_size:
            self.timed.keep_pairs_in_intake()

    @property
    def now_ms(self) -> int:
        return self.timed.now_ms

    @property
    def idle_ms(self) -> int:
        """How long a model without events is kept."""
        return max(DAY_MS, self.timed.windows.reach_ms)

    def add_predictions(self, predictions: Columns, now_ms: int) -> None:
        for one in self._accumulators if predictions.size else ():
            one.add_predictions(predictions, now_ms)

    def add_pairs(self, pairs: Columns, now_ms: int) -> None:
        for one in self._accumulators if pairs.size else ():
            one.add_pairs(pairs, now_ms)

    def add_answers(self, answers: Columns, now_ms: int) -> None:
        for one in self._accumulators:
            one.add_answers(answers, now_ms)

    def add_intake(self, intake: Intake, now_ms: int) -> None:
        for one in self._accumulators:
            one.add_intake(intake, now_ms)

    def bring_up_to(self, now_ms: int) -> None:
        for one in self._accumulators:
            one.bring_up_to(now_ms)
        read_ms = min(now_ms, self.read_until_ms)
        if idle := self.lifetimes.idle_since(read_ms - self.idle_ms):
            self.forget(idle)
        self.losses.expire(read_ms, self.idle_ms)

    def forget(self, models: list[int]) -> None:
        for one in self._accumulators:
            one.forget(models)

    def held(self) -> Iterable[Tally]:
        return [tally for one in self._accumulators for tally in one.held()]

    def keep_only(self, classes: list[int], slice_values: list[int]) -> None:
        for one in self._accumulators:
            one.keep_only(classes, slice_values)

    def save(self, archive: Archive) -> Json:
        return {"now_ms": self.now_ms} | {one.name: one.save(archive) for one in self._accumulators}

    def restore(self, saved: Json, archive: Archive) -> None:
        """An accumulator that is newer than the checkpoint starts empty."""
        for one in self._accumulators:
            if one.name in saved:
                one.restore(saved[one.name], archive)
        self._serve_count_windows()

    def totals(self) -> dict[str, Tally]:
        """Of each window, by name."""
        by_length, by_size = self.timed.windows.by_length, self.count_windows.by_size
        return {
            spec.name: by_size[spec.size].total() if spec.size else by_length[spec.length_ms].total
            for spec in self.specs
        }

    def covered_shares(self, since_ms: int = NEVER) -> dict[str, float]:
        """For each time window, the share of its length that is after `since_ms` and lacks no event."""
        shares, missing = {}, self.losses.missing()
        for spec in self.specs:
            if window := self.timed.windows.by_length.get(spec.length_ms):
                start_ms = max(self.now_ms - spec.length_ms, since_ms, window.since_ms)
                shares[spec.name] = self.coverage.covered_ms(start_ms, self.now_ms, missing) / spec.length_ms
        return shares

    def codes_in_use(self) -> tuple[set[int], set[int]]:
        """Of classes, and of slice values."""
        held = np.concatenate([tally.keys for tally in self.held()])
        cells = held[keys.kind_of(held) == Kind.CONFUSION]
        predicted = held[keys.kind_of(held) == Kind.PREDICTED]
        classes = np.unique(
            np.concatenate([keys.first_of(cells), keys.second_of(cells), keys.first_of(predicted)])
        )
        return set(classes.tolist()), set(np.unique(keys.slice_of(held)).tolist())
