"""Reads each event's score, and decides from it where the event has no prediction."""

import numpy as np

from streameval.config import MonitorConfig
from streameval.decode.batch import RawBatch
from streameval.decode.cells import MISSING, Cells
from streameval.decode.reasons import Reason
from streameval.kernels.arrays import Array
from streameval.normalise.classes import ABSENT
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import BY_MODEL, BY_SCORE, DECIDED, Columns
from streameval.normalise.predictions import TaskColumns
from streameval.normalise.row_filter import RowFilter

SCORE_TOLERANCE = 1e-4  # of the range: float32 rounding gives probabilities such as 1.00001


class ScoreColumns(TaskColumns):
    def __init__(self, config: MonitorConfig) -> None:
        self._config, self._fields = config, config.fields

    def add(self, batch: RawBatch, row_filter: RowFilter, columns: Columns) -> None:
        if self._score_cells(batch).kinds.any():
            if self._config.labels:
                columns[DECIDED] = np.where(
                    columns["predicted"] == ABSENT, np.uint8(BY_SCORE), np.uint8(BY_MODEL)
                )
            columns["score"] = self._scores(batch, row_filter, columns["predicted"])

    def _score_cells(self, batch: RawBatch) -> Cells:
        return batch.scores or batch.cells[self._fields.score]

    def _scores(self, batch: RawBatch, row_filter: RowFilter, predicted: Array) -> Array:
        """The score column. Events without a prediction get one in `predicted`."""
        cells, (low, high) = self._score_cells(batch), self._config.score_range
        numbers, slack = _as_written(cells.numbers()), SCORE_TOLERANCE * (high - low)
        scores, given = numbers.clip(low, high), cells.kinds != MISSING
        scores[scores == 0] = -0.0
        if not (usable := np.abs(numbers - scores) <= slack).all():
            scores[~usable], scores[~given] = np.nan, 0.0
        if (deciding := (predicted == ABSENT) & given).any():
            cause = "the event has no prediction, and its score is not a finite number"
            if self._config.classes:
                cause += " or a vector of 2, one for each of `classes`"
            row_filter.reject(deciding & ~np.isfinite(numbers), Reason.BAD_SCORE, self._fields.score, cause)
            np.copyto(
                predicted, np.where(usable, scores >= self._config.score_threshold, OTHER), where=deciding
            )
        return scores

    def reject_marked(self, predicted: Array, row_filter: RowFilter) -> None:
        """Such events stay as markers, since those that are in range would be a biased sample."""
        low, high = self._config.score_range
        cause = (
            f"the event has no prediction, and its score is not from {low:g} to {high:g}. Set `score_range`"
        )
        row_filter.reject(predicted == OTHER, Reason.BAD_SCORE, self._fields.score, cause)


def _as_written(scores: Array) -> Array:
    """A 32-bit 0.7 is 0.69999999, and must meet a threshold of 0.7."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = scores.round(6)
        return np.where(rounded.astype(np.float32) == scores, rounded, scores)
