"""
Works out what share of each cohort's labels has come, for each outcome of each class.

The delay curves give the share that is usual at a cohort's age. Labels that come in jobs, or pause, can be
well ahead of that or behind it, so there is also a least and a most that the share can be.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.cohorts import spoilt
from streameval.core.cohorts.cells import (
    BINS_AN_OCTAVE,
    DELAY_EDGES_MS,
    FN,
    FP,
    PREDICTED,
    TP,
    UNTIMED,
    Measure,
)
from streameval.core.cohorts.delays import EVENLY, LEAST, MOST, DelayCurves, bin_edges_ms
from streameval.core.cohorts.line import Line
from streameval.core.cohorts.pauses import unevenness_ms
from streameval.core.join.rules import AS_PREDICTED, NO_DEFAULT
from streameval.core.losses.bursts import EVIDENCE, Burst
from streameval.core.sums.keys import HEAVY_UNIT
from streameval.kernels.arrays import Array

OLD_ENOUGH = 0.15  # the share of the predictions that must have lived through a bin of delay for it to count
WAITED = 0.02  # the same for the whole wait, beyond which nothing can be missing
MEMORY_MS = 30 * DAY_MS  # a cohort of this age has a quarter of a new one's say in the curves
NEARLY_ALL = 0.998  # no pause can have held labels up for longer than this share of them takes
FLAT = 0.05  # a curve has flattened when its tail is no more than this
MOSTLY = 0.8  # the share of predictions that must get a label for its pace to tell
PACE_PRIOR = 2  # labels, at the usual pace
BACKDATED = 0.1  # labels whose own times give under this share of their delay
SOONER = 1.15  # times the usual labels
OVERDUE = 4  # labels that must be missing for an outcome to count as held up
SLOWEST_DECAY = 0.8  # of a tail, from one stretch to the next
PAUSES = 4  # times its longest pause that a curve must reach


class Labelling(NamedTuple):
    """What a join knows of its labels, beyond their counts."""

    wait_ms: int
    default: int  # as in `JoinSpec`
    by_prediction: bool
    usual_class: int | None
    read_until_ms: int  # every partition has been read up to here
    uneven_since_ms: int  # some have been read beyond here, and others not
    lost_predictions: list[Burst]
    lost_labels: list[Burst]
    unmatched_labels: int
    mean_delay_ms: float  # by the labels' own times

    @property
    def defaults(self) -> bool:
        return self.default != NO_DEFAULT


class Maturing:
    """Arrays are by outcome, class and cohort, unless they say otherwise."""

    def __init__(self, line: Line, labelling: Labelling) -> None:
        self.line, self.labelling = line, labelling
        self.now_ms = int(line.edges_ms[-1]) - 1
        self.read_ms = max(0, min(self.now_ms, labelling.read_until_ms, labelling.uneven_since_ms))
        self._series = line.shape[0] * line.shape[1]
        self.labelled = line.total(Measure.DELAYS)
        self.predicted: Array = line.total(Measure.BANDS)[PREDICTED]  # by class and cohort
        # By outcome and class: what one label weighs.
        squares = HEAVY_UNIT * line.total(Measure.SQUARES).sum(axis=2)
        sums = np.concatenate([self.labelled[:PREDICTED], self.predicted[None]]).sum(axis=2)
        self.units = np.divide(squares, sums, out=np.ones(sums.shape), where=(sums > 0) & (squares > 0))
        counts = (self.predicted / self.units[PREDICTED, :, None]).sum(axis=0)
        self.sound = ~spoilt.by_doubts(line, self.labelled, labelling.usual_class)
        self.sound &= ~spoilt.by_lost_predictions(line, counts, labelling.lost_predictions)
        self.sound &= line.ends_ms < labelling.uneven_since_ms
        self._learn_curves()
        if labelling.lost_labels:
            expected = (self.usual / self.units)[:, :, None] * self.exposed
            expected[PREDICTED] = 0
            self.sound &= ~spoilt.by_lost_labels(
                line,
                expected.reshape(self._series, -1),
                self.curves,
                self.unevenness_ms,
                labelling.lost_labels,
            )
            self._learn_curves()

    def _learn_curves(self) -> None:
        line, edges_ms = self.line, bin_edges_ms(self.labelling.wait_ms)
        ages_ms = self.read_ms - line.ends_ms
        seen_bins = (np.searchsorted(edges_ms, ages_ms, "right") - 1).clip(1)
        labels = line.measures[Measure.DELAYS]
        untimed = labels.details == UNTIMED
        timed = self.sound & (np.bincount(labels.cohorts[untimed], minlength=len(ages_ms)) == 0)
        lived = np.bincount(seen_bins, self.predicted.sum(axis=0) * timed, 2)[::-1].cumsum()[::-1]
        self.whole_wait_seen = len(lived) == len(edges_ms) and lived[-1] > WAITED * lived[0]
        reached = len(lived) if self.whole_wait_seen else np.count_nonzero(lived >= OLD_ENOUGH * lived[0])
        bins = max(1, int(reached) - 1)
        weights = timed / (1 + ages_ms.clip(0) / MEMORY_MS) ** 2
        self.curves = DelayCurves(labels, self._series, seen_bins, weights, edges_ms[: bins + 1])
        self.likely = self.shares_at(self.read_ms, np.zeros(self._series))
        arrivals = line.measures[Measure.ARRIVALS]
        buckets = np.searchsorted(line.edges_ms, line.starts_ms, "right") - 1
        traffic = np.bincount(buckets, self.predicted.sum(axis=0), len(line.edges_ms) - 1)
        uneven_ms, self._behind_ms = unevenness_ms(arrivals, self._series, line.edges_ms, traffic)
        self.unevenness_ms = np.minimum(uneven_ms, self.curves.quantiles_ms(NEARLY_ALL))
        # Labels that were slower than the curves reach would make the oldest cohorts look unlike the rest.
        # After the first few jobs they are all that those cohorts have.
        in_jobs = (uneven_ms > edges_ms[bins] / 2)[labels.series]
        self.seen = line.summed(labels.where((labels.details < bins) | untimed | in_jobs))
        exposed = (self.exposed * self.likely * self.sound).sum(axis=2)
        # By outcome and class: the labels that one of `exposed` gets in the end.
        self.usual: Array = (self.seen * self.sound).sum(axis=2) / np.maximum(exposed, 1e-9)

    def shares_at(self, time_ms: int, shifts_ms: Array, bound: int = EVENLY) -> Array:
        line = self.line
        shares = self.curves.at(time_ms - line.ends_ms, time_ms - line.starts_ms, shifts_ms, bound)
        shares[:, time_ms - line.ends_ms > self.labelling.wait_ms] = 1
        return shares.reshape(line.shape)

    @cached_property
    def exposed(self) -> Array:
        """The predictions that could have each outcome."""
        return _by_outcome(self.predicted)

    @cached_property
    def unlabelled(self) -> Array:
        """Those of `exposed` that have no label yet."""
        return _by_outcome((self.predicted - self.labelled[TP] - self.labelled[FP]).clip(0))

    @cached_property
    def unreached(self) -> Array:
        """
        Whether neither the cohort nor any newer one has had a label.
        They may be waiting for the next job.
        """
        return np.asarray(self.labelled[:, :, ::-1].cumsum(axis=2)[:, :, ::-1] == 0)

    @cached_property
    def implied(self) -> Array:
        """By outcome and class: whether it is what the default gives, and so needs no label."""
        implied, default = np.zeros(self.line.shape[:2], np.bool_), self.labelling.default
        if self.labelling.defaults:
            implied[FN] = self.line.classes == default
            implied[TP] = implied[FN] | (default == AS_PREDICTED)
            implied[FP] = ~implied[TP]
        return implied

    @cached_property
    def _labels_and_due(self) -> Array:
        """The labels of any outcome that `exposed` has had, and the number that is usual by now."""
        sides = [TP, FP]
        due = (self.usual[sides, :, None] * self.likely[sides]).sum(axis=0) * self.predicted
        both = [_by_outcome(self.labelled[sides].sum(axis=0)), _by_outcome(due)]
        return np.asarray(np.array(both) / self.units[PREDICTED].mean())

    @cached_property
    def pace(self) -> Array:
        labels, due = self._labels_and_due + PACE_PRIOR
        return np.asarray(labels / due)

    @cached_property
    def most(self) -> Array:
        most = self.shares_at(self.now_ms, self.unevenness_ms, MOST)
        # Where nearly every prediction gets a label, their number shows at once when they come sooner.
        sizes = self.predicted.sum(axis=1)
        mostly = _by_outcome((self.usual[TP] + self.usual[FP]) * sizes) >= MOSTLY * _by_outcome(sizes)
        labels, due = self._labels_and_due @ self.line.neighbours
        sooner = mostly[:, :, None] & (labels > SOONER * due + 3 * np.sqrt(due))
        most = np.where(sooner, (most * self.pace.clip(1)).clip(max=1), most)
        return self._of_any_outcome(most, np.max, 0)

    @cached_property
    def least_if_flowing(self) -> Array:
        """If no outcome is held up longer than before, unless all are."""
        return self._least(np.zeros(self.implied.shape))

    @cached_property
    def least(self) -> Array:
        """A class's hits, or all its labels, may also be held up, since the last cohort that had any."""
        line, lags_ms = self.line, np.zeros(self.implied.shape)
        for outcome, unreached in ((TP, self.unreached[TP]), (FP, self.unreached[TP] & self.unreached[FP])):
            last_reached = ((~unreached).sum(axis=1) - 1).clip(0)
            due = (unreached * self.predicted * self.likely[outcome]).sum(axis=1) * self.usual[outcome]
            # Slow labels never reach the newest cohorts, which is no sign of anything.
            lags_ms[outcome] = (self.read_ms - line.starts_ms[last_reached]) * (
                due >= OVERDUE * self.units[outcome]
            )
        # A pause is no news if labels have been that late before.
        behind_ms = self._behind_ms * (self._behind_ms > 2 * self.unevenness_ms)
        return self._least(np.maximum(lags_ms, behind_ms.reshape(lags_ms.shape)))

    def _least(self, lags_ms: Array) -> Array:
        line, arrivals = self.line, self.line.measures[Measure.ARRIVALS]
        silence_ms = self.read_ms - line.edges_ms[arrivals.cohorts.max(initial=0)]
        lags_ms = np.maximum(self.unevenness_ms, lags_ms.ravel()).clip(silence_ms)
        least = self._of_any_outcome(self.shares_at(self.read_ms, -lags_ms, LEAST), np.min, 1)
        return np.where(self.unlabelled > 1e-9 * self.exposed, np.minimum(least, self.most), self.most)

    @cached_property
    def median_delays_ms(self) -> Array:
        """By outcome and class. NaN where there is no label to wait for, or to go by."""
        medians_ms = self.curves.quantiles_ms(0.5).reshape(self.implied.shape)
        return np.where(self.implied | ~self.labelled.any(axis=2), np.nan, medians_ms)

    @cached_property
    def pairs_by_prediction(self) -> bool:
        """Whether pairs have the times of their predictions, as they also do when labels are backdated."""
        labels = self.line.measures[Measure.DELAYS]
        labels = labels.where(labels.details != UNTIMED)
        mean_ms = DELAY_EDGES_MS[labels.details] @ labels.amounts / max(labels.amounts.sum(), 1e-9)
        return self.labelling.by_prediction or bool(self.labelling.mean_delay_ms < BACKDATED * mean_ms)

    def _of_any_outcome(self, shares: Array, extreme: Callable[..., Array], initial: int) -> Array:
        """A shadow's labels come as late as the other version's decisions make them, and not its own."""
        if self.line.beside_predecessor:
            known = self.seen[:PREDICTED].any(axis=2, keepdims=True) & ~self.implied[:PREDICTED, :, None]
            widest = extreme(shares[:PREDICTED], axis=0, where=known, initial=initial)
            np.copyto(shares[:PREDICTED], widest, where=known & self.line.own)
        return shares

    @cached_property
    def tails(self) -> Array:
        """
        By outcome and class: how many labels are slower than the curve reaches, for each one that is not.

        Each further stretch of the curve is taken to add less, as the last one did than the one before.
        """
        shares = self.curves.shares.reshape(*self.implied.shape, -1)
        if self.whole_wait_seen or shares.shape[2] <= BINS_AN_OCTAVE + 1:
            return np.full(self.implied.shape, 0.0 if self.whole_wait_seen else 1.0)
        tails = np.ones(self.implied.shape)
        for step in (BINS_AN_OCTAVE // 2, BINS_AN_OCTAVE):  # the shorter is sooner, and the longer surer
            last, middle, first = (
                shares[:, :, max(0, shares.shape[2] - 1 - bins)] for bins in (0, step, 2 * step)
            )
            decay = ((last - middle) / np.maximum(middle - first, 1e-9)).clip(max=SLOWEST_DECAY)
            tails = np.minimum(tails, (last - middle) * decay / (1 - decay))
        # A pause, such as the first weekend, flattens any curve.
        paused = PAUSES * self.unevenness_ms.reshape(tails.shape) > self.curves.edges_ms[-1]
        return np.asarray(np.where(paused, 1, tails) * ~self.implied)

    def settled(self, classes: Array) -> bool:
        """Whether the slowest labels of these classes, taken together, have been seen."""
        seen = (self.seen.sum(axis=2) / self.units)[:, classes]
        counts, tails = seen.sum(axis=1), (seen * self.tails[:, classes]).sum(axis=1)
        flat = (counts >= EVIDENCE) & (tails <= FLAT * counts)
        # An outcome that has had few labels can have few more, if nearly every prediction has one.
        old = self.read_ms - self.line.ends_ms >= self.curves.edges_ms[-1] / 2
        waiting = (self.unlabelled[:, :, old].sum(axis=2) / self.units[PREDICTED])[:, classes].sum(axis=1)
        over = old.any() & (waiting <= FLAT * counts)
        return self.whole_wait_seen or bool(
            (flat | over | self.implied[:, classes].all(axis=1))[:PREDICTED].all()
        )


def _by_outcome(predictions: Array) -> Array:
    """A class's false negatives are among the predictions of the other classes."""
    return np.array([predictions, predictions.sum(axis=0) - predictions, predictions, predictions])
