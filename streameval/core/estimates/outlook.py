"""Gives one version's estimates and their intervals, for any window."""

from functools import cached_property

import numpy as np

from streameval.core.cohorts.maturing import Maturing
from streameval.core.estimates.bias import Bias
from streameval.core.estimates.forecast import Forecast, Totals
from streameval.core.estimates.groups import RIGHT, WRONG, Formulas, Groups
from streameval.core.estimates.selection import selection
from streameval.core.figures.confusion import Z_95, Figures
from streameval.core.losses.bursts import MAX_LOST_SHARE
from streameval.kernels.arrays import Array


class Outlook:
    def __init__(
        self, maturing: Maturing, headline_classes: tuple[int, ...], formulas: Formulas, weighted: bool
    ) -> None:
        self._maturing, classes = maturing, maturing.line.classes
        self._groups = Groups(classes, headline_classes, formulas)
        self.settled = maturing.settled(np.flatnonzero(np.isin(classes, headline_classes or classes)))
        self.selection = selection(maturing, self._groups, weighted)
        self.estimable = set(self._groups.figures(np.ones((2, len(self._groups)))))
        self.bias = Bias(maturing, self._groups)

    @cached_property
    def _forecast(self) -> Forecast:
        return Forecast(self._maturing, self._groups)

    def estimates(self, length_ms: int) -> Figures:
        """By metric name. Empty if there is nothing to go by."""
        maturing, since_ms = self._maturing, self._maturing.now_ms - length_ms
        predicted = maturing.predicted.sum(axis=0) * maturing.line.own * (maturing.line.ends_ms >= since_ms)
        if not self.settled or predicted @ maturing.sound <= (1 - MAX_LOST_SHARE) * predicted.sum():
            return {}
        totals = self._forecast.totals(since_ms)
        final = totals.labelled + totals.to_come
        estimates: Figures = {
            "window_maturity": float(totals.labelled.sum() / final.sum()) if final.any() else 1
        }
        ends = [[self._completed((final + step).clip(0), totals) for step in both] for both in _steps(totals)]
        for name, value in self._completed(final, totals).items():
            if value is not None:
                moves = np.nan_to_num(np.array([[one[name] for one in both] for both in ends], float) - value)
                down, up = np.linalg.norm([moves.min(axis=1).clip(max=0), moves.max(axis=1).clip(0)], axis=1)
                estimates[f"estimated_{name}"] = value
                estimates[f"estimated_{name}_lower"] = max(0.0, value - float(down))
                estimates[f"estimated_{name}_upper"] = min(1.0, value + float(up))
        return estimates

    def _completed(self, final: Array, totals: Totals) -> Figures:
        """The figures, once predictions without a label have taken the default or been sampled for."""
        if self._maturing.labelling.defaults:
            # Each label that is awaited overturns the default.
            right = (totals.right_by_default + final[RIGHT] - final[WRONG]).clip(0, totals.predicted)
            final = np.array([right, totals.predicted - right])
        weights, fair = self.selection
        if not fair or (weights == 1).all():
            return self._groups.figures(final)
        # The share that is sampled may have changed, so it is the window's own.
        with np.errstate(divide="ignore", invalid="ignore"):
            own = totals.predicted / (totals.labelled + totals.to_come).sum(axis=0)
        return self._groups.figures(final, np.where(np.isfinite(weights) & np.isfinite(own), own, weights))


def _steps(totals: Totals) -> list[tuple[Array, Array]]:
    """To both ends of the totals' 95% interval, along each direction in which they vary independently."""
    variances, directions = np.linalg.eigh(totals.covariance)
    steps = (Z_95 * np.sqrt(variances.clip(0)) * directions).T.reshape(-1, *totals.to_come.shape)
    # Counts are skewed, so a step down is shortened and a step up lengthened.
    skew = steps**2 / (4 * totals.to_come + np.abs(steps) + 1e-9) * (totals.to_come > 0.01)
    return list(zip(skew + steps, skew - steps, strict=True))
