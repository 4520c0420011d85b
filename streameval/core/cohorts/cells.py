"""
Says what a cohort sums, and adds predictions, answers and pairs to those sums.

All have the kind COHORT, with a class in the key's `first` and this in its `second`:

    folded (1 bit) | measure (3) | outcome (2) | detail (7)

A mistake is a false negative of its actual class and a false positive of its predicted one, so memory grows
with the classes and not with their square.
"""

from enum import IntEnum

import numpy as np

from streameval.config.durations import SECOND_MS
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import plain_squares
from streameval.core.sums.table import SumTable
from streameval.kernels.arrays import Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Columns

TP, FN, FP, PREDICTED = range(4)  # outcomes; the last is a prediction, labelled or not
OUTCOME_NAMES = ("true_positive", "false_negative", "false_positive")


class Measure(IntEnum):
    """Checkpoints hold the numbers."""

    DELAYS = 0  # labels; the detail is the bin of their delay
    SQUARES = 1  # of the weights, in HEAVY_UNIT
    BANDS = 2  # predictions, and their labels as TP or FP; the detail is the band of the score, or 0
    ARRIVALS = 3  # how many labels came, in the bucket of the time when they did
    DOUBTS = 4  # predictions whose label is in doubt; the detail is the `Doubt`


OUTCOME_SHIFT, MEASURE_SHIFT, FOLDED = 7, 9, 1 << 12  # FOLDED marks what a version took over from older ones
DETAILS = 1 << OUTCOME_SHIFT
UNTIMED = DETAILS - 1  # in place of a bin, where the delay is not known
BINS_AN_OCTAVE = 4
# Bin n holds the delays from edge n up to the next. The first holds all under a second.
DELAY_EDGES_MS = np.append(0, SECOND_MS * 2 ** (np.arange(UNTIMED) / BINS_AN_OCTAVE))


def delay_bins(delays_ms: Array) -> Array:
    """
    >>> delay_bins(np.array([0, 999, 1000, 1999, 2000])).tolist()
    [0, 0, 1, 4, 5]
    """
    octaves = np.log2(np.maximum(delays_ms, 1) / SECOND_MS)
    return np.asarray((BINS_AN_OCTAVE * octaves + 1).astype(np.int64).clip(0, UNTIMED - 1))


def _cells(models: Array, classes: Array, outcomes: Array | int) -> Array:
    """Negative for the class OTHER."""
    cells = models << keys.MODEL_SHIFT | classes << keys.FIRST_SHIFT | outcomes << OUTCOME_SHIFT
    return keys.keys_of(cells, Kind.COHORT, classes != OTHER if classes.max() == OTHER else None)


def _in(measure: Measure | Array, cells: Array) -> Array:
    measured: Array = cells | measure << MEASURE_SHIFT
    return measured


def _both_sides(models: Array, actual: Array, predicted: Array) -> tuple[Array, Array]:
    """The cells of the predicted class, and for mistakes those of the actual one."""
    right = actual == predicted
    return _cells(models, predicted, np.where(right, TP, FP)), _cells(
        models, np.where(right, OTHER, actual), FN
    )


def _amounts(rows: Columns) -> Array:
    signs = rows["sign"] if "sign" in rows else np.ones(rows.size, np.int64)
    return signs * rows["weight"] if "weight" in rows else signs


def _add_squares(table: SumTable, times: Array, cells: Array, rows: Columns) -> None:
    if "weight" in rows:
        table.add(times, _in(Measure.SQUARES, cells), _amounts(rows) * rows["weight"] / keys.HEAVY_UNIT)


def add_predictions(table: SumTable, times: Array, predictions: Columns, bands: Array | int) -> None:
    """`times` are floored to the edges of the cohorts, here and below."""
    cells = _cells(predictions["model"], predictions["predicted"], PREDICTED)
    table.add(times, _in(Measure.BANDS, cells) | bands, _amounts(predictions))
    _add_squares(table, times, cells, predictions)


def add_answers(
    table: SumTable, times: Array, known_times: Array, answers: Columns, bands: Array | int, wait_ms: int
) -> None:
    amounts, models, predicted = _amounts(answers), answers["model"], answers["predicted"]
    if "doubt" in answers:
        doubted = _in(Measure.DOUBTS, _cells(models, predicted, PREDICTED)) | answers["doubt"]
        table.add(times, np.where(answers["doubt"] > 0, doubted, -1), amounts)
    unusable = np.maximum(answers["actual"], predicted) == OTHER
    actual, predicted = (np.where(unusable, OTHER, side) for side in (answers["actual"], predicted))
    bins = delay_bins(np.minimum(answers["known"] - answers["time"], wait_ms))
    sides = _both_sides(models, actual, predicted)
    table.add(times, _in(Measure.BANDS, sides[0]) | bands, amounts)
    for cells in sides:
        table.add(times, _in(Measure.DELAYS, cells) | bins, amounts)
        table.add(known_times, _in(Measure.ARRIVALS, cells), answers["sign"])
        _add_squares(table, times, cells, answers)


def add_confusion(table: SumTable, times: Array, held: Array, amounts: Array) -> None:
    """From the keys and amounts of confusion cells and their squares, whose delays are not known."""
    held, amounts = plain_squares(held, amounts)
    squares = keys.kind_of(held) == Kind.SQUARES
    measures = np.where(squares, Measure.SQUARES, Measure.DELAYS)
    for cells in _both_sides(keys.model_of(held), keys.first_of(held), keys.second_of(held)):
        untimed = _in(measures, cells) | np.where(squares, 0, UNTIMED)
        table.add(times, untimed, np.where(squares, amounts / keys.HEAVY_UNIT, amounts))
