"""Computes figures from binned scores: counts at thresholds, ROC AUC and the like."""

from dataclasses import dataclass

import numpy as np

from streameval.core.figures.confusion import Figures, Outcomes, ratio
from streameval.core.figures.score_bins import ScoreBins
from streameval.kernels.arrays import Array

CALIBRATION_BINS = 10
# A round threshold is easier to act on. Another must beat it by this much, as where scores crowd near 0.
WORTHWHILE_F1 = 0.01


@dataclass(frozen=True)
class Curve:
    """The bins that hold scores, lowest first. `counts` and `offsets` have a row for each label."""

    bins: ScoreBins
    numbers: Array
    counts: Array
    offsets: Array  # the sum of how far into the bin its scores lie
    mean_weight: float  # weighted by itself: the likely weight of a pair in a bin

    def above(self, thresholds: Array) -> Array:
        """Negatives and positives at or above each threshold, which must be an edge of a bin."""
        from_top = np.zeros((2, len(self.numbers) + 1))
        from_top[:, :-1] = self.counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        return from_top[:, np.searchsorted(self.bins.edges[self.numbers], thresholds)]

    def outcomes(self, thresholds: list[float]) -> list[Outcomes]:
        (negatives, *fps), (positives, *tps) = self.above(np.array([self.bins.low, *thresholds])).tolist()
        return [Outcomes(tp, fp, positives - tp, negatives - fp) for fp, tp in zip(fps, tps, strict=True)]

    def best_f1_threshold(self, configured: dict[float, Outcomes]) -> float | None:
        positives = self.counts[1].sum()
        if not positives:
            return None
        bests = []
        for thresholds in (self.bins.hundredths, self.bins.edges[self.numbers]):
            fp, tp = self.above(thresholds)
            f1 = 2 * tp / (tp + fp + positives)
            ties = np.flatnonzero(f1 == f1.max())
            bests.append((float(f1.max()), float(thresholds[ties[len(ties) // 2]])))
        (f1, threshold), (finer_f1, finer) = bests
        for value, outcomes in configured.items():
            if (other := outcomes.ratios()["f1"] or 0) > f1:
                f1, threshold = other, value
        return finer if finer_f1 > f1 + WORTHWHILE_F1 else threshold

    def ranking(self) -> Figures:
        negatives, positives = self.counts[:, ::-1]
        wins, tied = (column[::-1] for column in self._order_within_bins())
        fp, tp = negatives.cumsum(), positives.cumsum()
        ranked_right = positives @ (fp[-1] - fp + wins * negatives)
        # Tied scores share the precision at the bin's end. Others have it where the middle positive is.
        tp_there = np.where(tied, tp, tp - np.maximum(0, positives - self.mean_weight) / 2)
        fp_there = np.where(tied, fp, fp - wins * negatives)
        return {
            "roc_auc": ratio(float(ranked_right), float(fp[-1] * tp[-1])),
            "average_precision": ratio(float(positives @ (tp_there / (tp_there + fp_there))), float(tp[-1])),
        }

    def _order_within_bins(self) -> tuple[Array, Array]:
        """
        How often a bin's positive outranks its negative, judged by their mean offsets; and where to take
        them as tied. This is exact for ties and for one score of each, and close for an even spread.
        """
        means = (self.offsets / np.maximum(self.counts, 1e-300)).clip(0, 1)
        lead = means[1] - means[0]
        mixed, level = self.counts.min(axis=0) > 0, np.abs(lead) < 1e-9
        # A bin with one label gives no sign of ties, so it is taken to be like most of those with both.
        discrete = self.counts[:, mixed & level].sum() >= self.counts[:, mixed & ~level].sum()
        tied = np.where(mixed, level, discrete or self.mean_weight != 1)  # weights hide how many share a bin
        crowding = 1 - self.mean_weight / np.maximum(self.counts, self.mean_weight)
        spread = np.sqrt(2 * (means * (1 - means) * crowding).sum(axis=0))
        return np.where(tied, 0.5, 0.5 + lead / np.maximum(spread, 1e-12)).clip(0, 1), tied

    def calibration_error(self) -> float:
        """The mean gap between score and share of positives, over ten bins of equal width."""
        edges, widths, counts = (
            self.bins.edges[self.numbers],
            self.bins.widths[self.numbers],
            self.counts.sum(axis=0),
        )
        gaps = counts * edges + self.offsets.sum(axis=0) * widths - self.counts[1]
        tenths = np.searchsorted(self.bins.hundredths[: -1 : 100 // CALIBRATION_BINS], edges, "right")
        return float(np.abs(np.bincount(tenths, gaps)).sum() / counts.sum())
