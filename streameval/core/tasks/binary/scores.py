"""The sums that a pair's score adds to, and the figures that come from them."""

import numpy as np

from streameval.config.score_range import PROBABILITY
from streameval.core.figures.confusion import Outcomes
from streameval.core.figures.curves import Curve
from streameval.core.figures.score_bins import ScoreBins
from streameval.core.saving import Json
from streameval.core.sums.keys import FIRST_SHIFT, MODEL_SHIFT, keys_of
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import Sums
from streameval.core.sums.table import SumTable
from streameval.core.tasks.task import Scored
from streameval.kernels.arrays import NEVER, Array
from streameval.normalise.columns import Columns

EPSILON = float(np.finfo(np.float64).eps)  # where scikit-learn's log loss clips probabilities


class ScoreSums:
    def __init__(self, bins: ScoreBins, thresholds: list[float]) -> None:
        self.bins, self._thresholds = bins, thresholds
        # Thresholds that are no edge of a bin have cells of their own: by code, the value and since when.
        between = [value for value in thresholds if value not in bins.edges]
        self._between_edges = {code: (value, NEVER) for code, value in enumerate(between)}
        self._next_code = len(between)

    def add(self, table: SumTable, times: Array, pairs: Columns, model: Array, amounts: Array) -> None:
        scores, actual = pairs["score"], pairs["actual"]
        if (unusable := np.isnan(scores)).any():  # those of rejected events too
            table.add(times, keys_of(pairs["model"] << MODEL_SHIFT, Kind.UNUSABLE_SCORES, unusable), amounts)
        if not (usable := usable_scores(scores)).all():
            model, scores = np.where(usable, model, -1), np.where(usable, scores, self.bins.low)
        bins, offsets = self.bins.locate(scores)
        cells = bins << FIRST_SHIFT | 2 * pairs["predicted"] + 2 + actual
        table.add(times, keys_of(model, Kind.BINS) | cells, amounts, amounts * offsets)
        if (self.bins.low, self.bins.high) == PROBABILITY:
            miss = np.abs(actual - scores)
            loss = -np.log(np.abs(1 - actual - scores).clip(EPSILON, 1 - EPSILON))
            table.add(times, keys_of(model, Kind.BRIER), amounts * miss * miss, amounts * loss)
        for code, (threshold, since_ms) in self._between_edges.items():
            cells = code << FIRST_SHIFT | 2 * actual + (scores >= threshold)
            table.add(times, keys_of(model, Kind.THRESHOLDS, pairs["time"] >= since_ms) | cells, amounts)

    def threshold_codes(self) -> dict[float, int | None]:
        codes = {value: code for code, (value, _) in self._between_edges.items()}
        return {value: codes.get(value) for value in self._thresholds}

    def save(self) -> Json:
        thresholds = [[code, *rest] for code, rest in self._between_edges.items()]
        return {"thresholds": thresholds, "threshold_codes": self._next_code}

    def restore(self, saved: Json, saved_ms: int) -> None:
        """A threshold that the config has gained counts from now on."""
        known = {value: (code, since) for code, value, since in saved["thresholds"]}
        wanted, self._between_edges = [value for value, _ in self._between_edges.values()], {}
        self._next_code = saved["threshold_codes"]
        for value in wanted:
            # A code is never used again, as old cells may still be in a window.
            code, since = known.get(value, (self._next_code, saved_ms + 1))
            self._next_code += value not in known
            self._between_edges[code] = value, since


def score_figures(
    sums: Sums, model: int, bins: ScoreBins, codes: dict[float, int | None], mean_weight: float
) -> Scored | None:
    """`codes` are those of the thresholds. None without scores."""
    if (scored := sums.total(model, Kind.BINS)) <= 0:
        return None
    curve = Curve(bins, *_histogram(sums, model), mean_weight)
    thresholds = dict(zip(codes, curve.outcomes(list(codes)), strict=True))
    own_cells = sums.cells(model, Kind.THRESHOLDS)
    for threshold, code in codes.items():
        if code is not None:
            thresholds[threshold] = Outcomes(*(own_cells.get((code, cell), 0) for cell in (3, 1, 2, 0)))
    figures = curve.ranking() | {"best_f1_threshold": curve.best_f1_threshold(thresholds)}
    if (bins.low, bins.high) == PROBABILITY:
        figures |= {
            "brier_score": sums.total(model, Kind.BRIER) / scored,
            "log_loss": sums.total(model, Kind.LOG_LOSS) / scored,
            "calibration_error": curve.calibration_error(),
        }
    return Scored(figures, thresholds, curve)


def _histogram(sums: Sums, model: int) -> tuple[Array, Array, Array]:
    """The numbers of the bins that hold scores; their counts and offsets, with a row for each label."""
    counts = _by_bin(sums, model, Kind.BINS).sum(axis=0).clip(0)
    offsets = _by_bin(sums, model, Kind.OFFSETS, counts.shape[1]).sum(axis=0).clip(0)
    numbers = np.flatnonzero(counts.any(axis=0))
    return numbers, counts[:, numbers], offsets[:, numbers]


def decisions(sums: Sums, model: int) -> Array:
    """How many scores each bin holds, with a row for each predicted class."""
    by_decision: Array = _by_bin(sums, model, Kind.BINS)[1:].sum(axis=1).clip(0)
    return by_decision


def _by_bin(sums: Sums, model: int, kind: Kind, size: int = 0) -> Array:
    """By decision (not known, negative, positive), label and bin."""
    bins, seconds, amounts = sums.columns(model, kind)
    table = np.zeros((6, max(size, bins.max(initial=-1) + 1)))
    table[seconds, bins] = amounts
    return table.reshape(3, 2, table.shape[1])


def usable_scores(scores: Array) -> Array:
    """In a score column, 0.0 stands for none and NaN for one that is unusable."""
    usable: Array = (scores.view(np.int64) != 0) & ~np.isnan(scores)
    return usable


def score_bands(scores: Array, count: int, low: float, high: float) -> Array:
    with np.errstate(invalid="ignore"):
        bands = ((scores - low) * (count / (high - low))).astype(np.int64)
    banded: Array = (np.minimum(bands, count - 1) + 1) * usable_scores(scores)
    return banded
