"""Gives one version's estimates for each window, and says which measured figures late labels have biased."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from streameval.config.durations import HOUR_MS
from streameval.core.cohorts.maturing import Maturing
from streameval.core.estimates.forecast import RIGHT, SIDES, WRONG, Forecast, Totals
from streameval.core.estimates.selection import Selection, selection
from streameval.core.figures.confusion import Z_95, Confusion, Figures
from streameval.core.losses.bursts import EVIDENCE
from streameval.kernels.arrays import Array

PAUSED = 0.1  # an outcome that comes in jobs has paused, if a window has under this share of what is due

Formulas = Callable[[Array, Array], Figures]  # from the right and the wrong predictions of each group


class Outlook:
    def __init__(
        self, maturing: Maturing, headline_classes: tuple[int, ...], formulas: Formulas, weighted: bool
    ) -> None:
        self._maturing, self._headline_classes = maturing, headline_classes
        self._formulas, self._weighted = formulas, weighted
        self.defaults = maturing.labelling.defaults
        classes = maturing.line.classes
        self.settled = maturing.settled(np.flatnonzero(np.isin(classes, headline_classes or classes)))

    @cached_property
    def _forecast(self) -> Forecast:
        return Forecast(self._maturing, self._headline_classes)

    @cached_property
    def selection(self) -> Selection:
        return selection(self._forecast, self._weighted)

    def _figures(self, totals: Array, weights: Array) -> Figures:
        """Those that a group without labels has a part in are None."""
        known = np.isfinite(weights)
        figures = self._formulas(*totals * np.where(known, weights, 0))
        if known.all():
            return figures
        others = [
            self._formulas(*np.where(known, totals, totals.sum() * side[:, None])) for side in np.eye(2)
        ]
        return {
            name: value if others[0][name] == others[1][name] else None for name, value in figures.items()
        }

    def estimates(self, length_ms: int) -> Figures:
        """By metric name. Empty if there is nothing to go by."""
        maturing, since_ms = self._maturing, self._maturing.now_ms - length_ms
        inside = maturing.line.own & (maturing.line.ends_ms >= since_ms)
        predicted = maturing.predicted.sum(axis=0) * inside
        if not self.settled or not predicted.any() or predicted @ maturing.sound < 0.95 * predicted.sum():
            return {}
        totals = self._forecast.totals(since_ms)
        final = totals.labelled + totals.to_come
        estimates: Figures = {
            "window_maturity": float(totals.labelled.sum() / final.sum()) if final.any() else 1
        }
        middle = self._completed(final, totals)
        variances, directions = np.linalg.eigh(totals.covariance)
        steps = (Z_95 * np.sqrt(variances.clip(0)) * directions).T.reshape(-1, *final.shape)
        # Counts are skewed, so a step down is shortened and a step up lengthened.
        skew = steps**2 / (4 * totals.to_come + np.abs(steps) + 1e-9) * (totals.to_come > 0.01)
        ends = [
            [self._completed((final + one).clip(0), totals) for one in both]
            for both in zip(steps + skew, skew - steps, strict=True)
        ]
        for name, value in middle.items():
            if value is not None:
                moves = (
                    np.array([[value if one[name] is None else one[name] for one in both] for both in ends])
                    - value
                )
                estimates |= {
                    f"estimated_{name}": value,
                    f"estimated_{name}_lower": max(
                        0.0, value - float(np.linalg.norm(moves.min(axis=1).clip(max=0)))
                    ),
                    f"estimated_{name}_upper": min(
                        1.0, value + float(np.linalg.norm(moves.max(axis=1).clip(0)))
                    ),
                }
        return estimates

    def _completed(self, final: Array, totals: Totals) -> Figures:
        """The figures, once predictions without a label have taken the default or been sampled for."""
        if self.defaults:
            # Each label that is awaited overturns the default.
            gained = final[RIGHT] - final[WRONG]
            right = (totals.right_by_default + gained).clip(0, totals.predicted)
            final = np.array([right, totals.predicted - right])
        weights, fair = self.selection
        return self._figures(final, weights if fair else np.ones(len(weights)))

    def biases(self, length_ms: int, measured: Confusion) -> tuple[Figures, Figures]:
        """
        How far delay alone would move each figure of a window's pairs, and how far selective labelling would.

        None stands for any distance. A count window has no length, and is given that which its pairs took.
        """
        groups, weights = self._forecast.groups, self.selection.weights
        if not length_ms:
            length_ms = round(HOUR_MS * measured.total / max(self._due(HOUR_MS).sum(), measured.total / 1e5))
        due, usual = self._due(length_ms), self._maturing.usual[SIDES][:, :, None] * self._maturing.predicted
        fair = (usual * due.sum(axis=(0, 1)) / np.maximum(usual.sum(axis=(0, 1)), 1e-9)).sum(
            axis=2
        ) @ groups.T
        due, found = due.sum(axis=2) @ groups.T, self._by_group(measured)
        uneven_ms = self._maturing.unevenness_ms.reshape(self._maturing.implied.shape)[SIDES]
        in_jobs = (4 * uneven_ms >= length_ms) @ groups.T > 0
        pace = (found / np.maximum(due, 1e-9) * (found >= EVIDENCE / 4)).max()
        paused = in_jobs & (found < PAUSED * pace * due) & (pace * due >= EVIDENCE / 2)
        even = np.ones(len(weights))
        unbiased = self._figures(fair, even)
        late, sampled = self._figures(due * ~paused, even), self._figures(fair, weights)
        return _distances(unbiased, late), _distances(unbiased, sampled)

    def _due(self, length_ms: int) -> Array:
        """By side, class and cohort: the pairs that a window would have if the model never changed."""
        maturing, line = self._maturing, self._maturing.line
        since_ms, shares = maturing.read_ms - length_ms, maturing.likely
        if maturing.labelling.by_prediction:
            shares = shares * (line.ends_ms >= since_ms)
        else:
            shares = shares - maturing.shares_at(since_ms, np.zeros(maturing.implied.size))
        return np.asarray(
            maturing.usual[SIDES][:, :, None] * maturing.predicted * shares[SIDES].clip(0) * line.own
        )

    def _by_group(self, measured: Confusion) -> Array:
        own = [(measured.classes[code].tp, measured.classes[code].fp) for code in self._headline_classes]
        rest = measured.right - sum(one[0] for one in own), measured.wrong - sum(one[1] for one in own)
        return np.array([*own, rest]).T


def _distances(figures: Figures, others: Figures) -> Figures:
    return {
        name: None if (other := others[name]) is None else abs(value - other)
        for name, value in figures.items()
        if value is not None
    }
