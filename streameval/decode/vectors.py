"""Vectors of probabilities: one number for each of a monitor's `classes`, in that order."""

from itertools import chain
from typing import Any

import numpy as np

from streameval.config import MonitorConfig
from streameval.decode.cells import Cells
from streameval.decode.packing import cells_of
from streameval.kernels.arrays import Array


class Vectors:
    """Scalars pass through. So does a list that is no such vector, to be rejected as unusable."""

    def __init__(self, config: MonitorConfig) -> None:
        self._classes = config.classes or []
        self.prediction = config.fields.prediction
        self.score = config.score_path
        self.paths = [path for path in (self.prediction, self.score) if path]
        self._positive = int(np.argmax([config.is_positive(name) for name in self._classes]))

    def predictions(self, values: list[Any]) -> Cells:
        """The first of equals wins."""
        rows, matrix = self._find(values)
        return _replaced(values, rows, np.array(self._classes, object)[matrix.argmax(axis=1)])

    def scores(self, values: list[Any]) -> Cells:
        rows, matrix = self._find(values)
        return _replaced(values, rows, matrix[:, self._positive])

    def _find(self, values: list[Any]) -> tuple[Array, Array]:
        width = len(self._classes)
        rows = [row for row, value in enumerate(values) if type(value) is list and len(value) == width]
        elements = list(chain.from_iterable([values[row] for row in rows]))
        matrix = cells_of(elements).numbers().reshape(-1, width)
        sound = np.isfinite(matrix).all(axis=1)
        return np.array(rows, np.int64)[sound], matrix[sound]


def _replaced(values: list[Any], rows: Array, others: Array) -> Cells:
    merged = np.fromiter(values, object, len(values))
    merged[rows] = others
    return cells_of(merged.tolist())
