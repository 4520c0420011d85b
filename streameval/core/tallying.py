"""Which sums a pair adds to."""

import numpy as np

from streameval.core.columns import SLICE_PREFIX, UNREADABLE, Array, Columns
from streameval.core.keys import (
    DOUBTED_PAIRS,
    DOUBTED_WEIGHT,
    FIRST_SHIFT,
    HEAVY_UNIT,
    KIND_SHIFT,
    MODEL_SHIFT,
    OTHER,
    SLICE_SHIFT,
    Kind,
)
from streameval.core.reasons import Intake
from streameval.core.score_bins import PROBABILITY, ScoreBins
from streameval.core.stage import Stage
from streameval.core.tally import Tally

# A mistake between classes with lower codes gets its own cell. Others count towards the totals of their two
# classes, so that memory grows with the classes and not with their square. Which codes are low is chance,
# so mistakes among the commonest classes of a batch also get FAR_CELLS.
MATRIX_CLASSES, COMMON_CLASSES = 32, 64
EPSILON = float(np.finfo(np.float64).eps)  # where scikit-learn's log loss clips probabilities


class Tallier:
    def __init__(self, bins: ScoreBins, weighted: bool) -> None:
        self.bins = bins
        self.weighted = weighted
        # Thresholds that are no edge of a bin have cells of their own: by code, the value and since when.
        self.thresholds: dict[int, tuple[float, int]] = {}

    def add(self, stage: Stage, times: Array, fine_times: Array, pairs: Columns, exact: bool = False) -> None:
        """
        `times` are floored for the windows. `fine_times` suit the history too, which needs few sums.
        With `exact`, what a pair adds does not depend on the others.
        """
        signs = pairs["sign"] if "sign" in pairs else np.ones(pairs.size, np.int64)
        amounts = signs * pairs["weight"] if self.weighted else signs
        model = pairs["model"] << MODEL_SHIFT
        # From here on a row that a sum does not concern has a negative key.
        if "score" in pairs and (unusable := np.isnan(pairs["score"])).any():
            stage.add(times, _keys(model, Kind.UNUSABLE_SCORES, unusable), amounts)
        if (rejected := pairs["predicted"] == OTHER).any():
            stage.add(times, _keys(model, Kind.REJECTED, rejected) | pairs.get(UNREADABLE, 0), amounts)
            model[rejected] = -1

        cells = _confusion_cells(pairs["actual"], pairs["predicted"])
        if self.weighted:
            _add_weighted(stage, fine_times, model, cells, signs, pairs["weight"])
        else:
            for cell in cells:
                stage.add(fine_times, model | cell, amounts)
        if len(cells) > 1:
            stage.add(times, _keys(model, Kind.FAR_CELLS) | _far_cells(pairs, cells[1] >= 0, exact), amounts)
        if "doubt" in pairs:
            doubted = (
                _keys(model, Kind.DOUBTED, pairs["doubt"] > 0) | pairs["doubt"].astype(int) << FIRST_SHIFT
            )
            stage.add(times, doubted | DOUBTED_PAIRS, signs)
            stage.add(times, doubted | DOUBTED_WEIGHT, amounts)
        for codes in (column for name, column in pairs.items() if name.startswith(SLICE_PREFIX)):
            sliced = model | codes.astype(np.int64) << SLICE_SHIFT
            sliced = sliced if codes.all() else np.where(codes > 0, sliced, -1)
            for cell in cells:
                stage.add(times, sliced | cell, amounts)
            if self.weighted:
                stage.add(times, _keys(sliced, Kind.PAIRS), signs)
        if "score" in pairs:
            self._add_scores(stage, times, pairs, model, amounts)

    def _add_scores(self, stage: Stage, times: Array, pairs: Columns, model: Array, amounts: Array) -> None:
        scores, actual = pairs["score"], pairs["actual"]
        if not (usable := (scores.view(np.int64) != 0) & ~np.isnan(scores)).all():
            model, scores = np.where(usable, model, -1), np.where(usable, scores, self.bins.low)
        bins, offsets = self.bins.locate(scores)
        cells = bins << FIRST_SHIFT | 2 * pairs["predicted"] + 2 + actual
        stage.add(times, _keys(model, Kind.BINS) | cells, amounts, amounts * offsets)
        if (self.bins.low, self.bins.high) == PROBABILITY:
            miss = np.abs(actual - scores)
            loss = -np.log(np.abs(1 - actual - scores).clip(EPSILON, 1 - EPSILON))
            stage.add(times, _keys(model, Kind.BRIER), amounts * miss * miss, amounts * loss)
        for code, (threshold, since_ms) in self.thresholds.items():
            cells = code << FIRST_SHIFT | 2 * actual + (scores >= threshold)
            stage.add(times, _keys(model, Kind.THRESHOLDS, pairs["time"] >= since_ms) | cells, amounts)

    def tally(self, parts: list[Columns]) -> Tally:
        if not parts:
            return Tally()
        stage, pairs = Stage(), Columns.concatenate(parts)
        if pairs.size:
            times = np.zeros(pairs.size, np.int64)
            self.add(stage, times, times, pairs, exact=True)
        return Tally.sum(tally for _, tally in stage.drain())


def add_intake(stage: Stage, times: Array, intake: Intake) -> None:
    cells = intake.role.value << FIRST_SHIFT | intake.reasons.astype(np.int64)
    stage.add(times, _keys(intake.models << MODEL_SHIFT, Kind.INTAKE) | cells, np.ones(len(times), np.int64))


def _add_weighted(
    stage: Stage, times: Array, model: Array, cells: list[Array], signs: Array, weights: Array
) -> None:
    amounts = signs * weights
    squares, heavy = amounts * weights, weights * weights >= HEAVY_UNIT
    for cell in cells:
        stage.add(times, model | cell, amounts, np.where(heavy, 0, squares))
        if heavy.any():
            stage.add(times, _keys(model, Kind.HEAVY_SQUARES, heavy) | cell, squares / HEAVY_UNIT)
    stage.add(times, _keys(model, Kind.PAIRS), signs)


def _far_cells(pairs: Columns, apart: Array, exact: bool) -> Array:
    actual, predicted = pairs["actual"], pairs["predicted"]
    if not exact:
        common = np.zeros(OTHER + 1, np.bool_)
        common[
            np.argsort(np.bincount(np.concatenate([actual[apart], predicted[apart]])))[-COMMON_CLASSES:]
        ] = True
        apart = apart & common[actual] & common[predicted]
    return np.where(apart, actual << FIRST_SHIFT | predicted, -1)


def _keys(model: Array, kind: Kind, wanted: Array | None = None) -> Array:
    keys = model | kind.value << KIND_SHIFT
    return keys if wanted is None else np.where(wanted, keys, -1)


def _confusion_cells(actual: Array, predicted: Array) -> list[Array]:
    """One or two cells a pair; -1 stands for none."""
    cells = actual << FIRST_SHIFT | predicted
    if max(actual.max(), predicted.max()) < MATRIX_CLASSES:
        return [cells]
    apart = (actual != predicted) & (np.maximum(actual, predicted) >= MATRIX_CLASSES)
    return [np.where(apart, cells | OTHER, cells), np.where(apart, cells | OTHER << FIRST_SHIFT, -1)]
