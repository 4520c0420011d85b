"""Which sums a pair adds to."""

import numpy as np

from streameval.core.columns import Array, Columns
from streameval.core.keys import FIRST_SHIFT, KIND_SHIFT, MODEL_SHIFT, OTHER, Kind
from streameval.core.tally import Stage, Tally

# A mistake between classes with lower codes gets its own cell. Others count only towards the totals of
# their two classes, so that memory grows with the classes and not with their square.
MATRIX_CLASSES = 32


class Tallier:
    def add(self, stage: Stage, times: Array, pairs: Columns) -> None:
        rejected = pairs["predicted"] == OTHER
        if rejected.any():
            keys = pairs["model"] << MODEL_SHIFT | Kind.REJECTED << KIND_SHIFT
            stage.add(times, np.where(rejected, keys, -1), _signs(pairs))
            pairs, times = pairs.where(~rejected), times[~rejected]
        if not pairs.size:
            return
        model, signs = pairs["model"] << MODEL_SHIFT, _signs(pairs)
        for cells in _confusion_cells(pairs["actual"], pairs["predicted"]):
            stage.add(times, model | cells, signs)

    def tally(self, parts: list[Columns]) -> Tally:
        stage = Stage()
        for pairs in parts:
            self.add(stage, np.zeros(pairs.size, np.int64), pairs)
        return Tally.sum(tally for _, tally in stage.drain())


def _signs(pairs: Columns) -> Array:
    return pairs["sign"].astype(np.float64) if "sign" in pairs else np.ones(pairs.size)


def _confusion_cells(actual: Array, predicted: Array) -> list[Array]:
    """One or two cells a pair; -1 stands for none."""
    cells = actual << FIRST_SHIFT | predicted
    if max(actual.max(), predicted.max()) < MATRIX_CLASSES:
        return [cells]
    apart = (actual != predicted) & (np.maximum(actual, predicted) >= MATRIX_CLASSES)
    return [np.where(apart, cells | OTHER, cells), np.where(apart, cells | OTHER << FIRST_SHIFT, -1)]
