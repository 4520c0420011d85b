"""
Works out how far late or selective labels would move the measured figures of a model that never changed.

It goes by the delay curves and not by the figures, so a model that really fails is never taken for a bias.
"""

import math

import numpy as np

from streameval.config.durations import HOUR_MS
from streameval.core.cohorts.cells import PREDICTED
from streameval.core.cohorts.maturing import Maturing
from streameval.core.estimates.groups import SIDES, Groups
from streameval.core.figures.confusion import Confusion, Figures
from streameval.core.losses.bursts import EVIDENCE
from streameval.kernels.arrays import Array

PAUSED = 0.1  # an outcome that comes in jobs has paused, if a window has under this share of what is due
OUT_OF_STEP = 0.15  # or is this far from it, beside outcomes that flow
MOST_SPREAD = 0.25  # the most that a ratio moves, for each relative change in one of its counts


class Bias:
    """Its methods give a distance for each figure. None stands for any distance."""

    def __init__(self, maturing: Maturing, groups: Groups) -> None:
        self._maturing, self._groups = maturing, groups
        # By side, class and cohort: the labels of the version's own predictions, in the end.
        self._usual = maturing.usual[SIDES][:, :, None] * maturing.predicted * maturing.line.own

    def by_selection(self, weights: Array) -> Figures:
        totals = self._groups.summed(self._usual.sum(axis=2))
        return _distances(self._groups.figures(totals), self._groups.figures(totals, weights), 0)

    def in_window(self, length_ms: int, measured: Confusion) -> Figures:
        """A count window has no length, and is given that which its pairs should have taken."""
        maturing, end_ms = self._maturing, self._maturing.read_ms
        if not length_ms:
            hourly = self._due(end_ms - HOUR_MS, end_ms).sum()
            length_ms = round(HOUR_MS * measured.total / max(hourly, measured.total / 1e5))
        due = self._due(end_ms - length_ms, end_ms)
        expected, found = self._groups.summed(due.sum(axis=2)), self._groups.totals_of(measured)
        uneven_ms = maturing.unevenness_ms.reshape(maturing.implied.shape)[SIDES]
        in_jobs = self._groups.summed(4 * uneven_ms >= length_ms) > 0
        paces = found / np.maximum(expected, 1e-9)
        steady = ~in_jobs & (expected >= EVIDENCE / 4)
        # Beside outcomes that flow, a job's count says only when the job ran. Among jobs, only its absence
        # does.
        if steady.any():
            pace = found[steady].sum() / expected[steady].sum()
            odd = np.abs(found - pace * expected) > OUT_OF_STEP * pace * expected + 3 * np.sqrt(found + 1)
        else:
            pace = (paces * (found >= EVIDENCE / 4)).max()
            odd = (paces < PAUSED * pace) & (pace * expected >= EVIDENCE / 2)
        return self._by_delay(due, np.where(in_jobs & odd, paces / max(pace, 1e-9), 1))

    def between(self, start_ms: int, end_ms: int) -> Figures:
        return self._by_delay(self._due(start_ms, end_ms), np.ones(1))

    def _due(self, start_ms: int, end_ms: int) -> Array:
        """By side, class and cohort: the pairs that should have these times."""
        maturing, line = self._maturing, self._maturing.line
        if maturing.pairs_by_prediction:
            shares = maturing.likely * ((line.ends_ms >= start_ms) & (line.starts_ms <= end_ms))
        else:
            unshifted = np.zeros(maturing.implied.size)
            shares = maturing.shares_at(end_ms, unshifted) - maturing.shares_at(start_ms, unshifted)
        return np.asarray(self._usual * shares[SIDES].clip(0))

    def _by_delay(self, due: Array, paces: Array) -> Figures:
        """Against as many pairs from each cohort, in their usual proportions."""
        groups, maturing = self._groups, self._maturing
        fair = (self._usual * due.sum(axis=(0, 1)) / np.maximum(self._usual.sum(axis=(0, 1)), 1e-9)).sum(
            axis=2
        )
        # Chance is no bias: that in curves from few labels, or in the classes that were predicted just then.
        labels = groups.summed((maturing.labelled.sum(axis=2) / maturing.units)[SIDES])
        fewest = labels[labels > 0].min(initial=np.inf)
        if not maturing.pairs_by_prediction:
            fewest = min(fewest, groups.summed(fair.sum(axis=0) / maturing.units[PREDICTED]).min())
        noise = MOST_SPREAD / math.sqrt(max(1, fewest))
        late = groups.figures(groups.summed(due.sum(axis=2)) * paces)
        return _distances(groups.figures(groups.summed(fair)), late, noise)


def _distances(figures: Figures, others: Figures, noise: float) -> Figures:
    return {
        name: None if (other := others[name]) is None else abs(value - other) - noise
        for name, value in figures.items()
        if value is not None
    }
