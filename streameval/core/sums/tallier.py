"""Adds each pair to the sums that every task has, and hands it to its own task for the rest."""

from collections.abc import Callable, Iterator

import numpy as np

from streameval.core.sums.keys import (
    DOUBTED_PAIRS,
    DOUBTED_WEIGHT,
    FIRST_SHIFT,
    HEAVY_UNIT,
    MODEL_SHIFT,
    NOT_READ,
    SLICE_SHIFT,
    keys_of,
)
from streameval.core.sums.kinds import Kind
from streameval.core.sums.table import SumTable
from streameval.core.sums.tally import Tally
from streameval.decode.reasons import ACCEPTED
from streameval.kernels.arrays import Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import SLICE_PREFIX, UNREADABLE, Columns
from streameval.normalise.intake import Intake

# A mistake between classes with lower codes gets its own cell. Others count towards the totals of their two
# classes, so that memory grows with the classes and not with their square. Which codes are low is chance,
# so mistakes among the commonest classes of a batch also get FAR_CELLS.
MATRIX_CLASSES, COMMON_CLASSES = 32, 64


# A task's sums. It is given the table, the floored times, the pairs, each pair's model as a key (negative
# for a pair that was rejected), and what each pair amounts to: its sign times its weight.
FurtherSums = Callable[[SumTable, Array, Columns, Array, Array], None]


class Tallier:
    def __init__(
        self,
        weighted: bool,
        further: FurtherSums | None = None,
        bands: Callable[[Columns], Array | int] = lambda _: 0,
    ) -> None:
        """`bands` gives the band of each prediction's score."""
        self.weighted, self._further, self._bands = weighted, further, bands

    def add_predictions(self, table: SumTable, times: Array, predictions: Columns) -> None:
        """Each counts once, whatever its weight."""
        classes, ones = predictions["predicted"], np.ones(predictions.size, np.int64)
        cells = keys_of(predictions["model"] << MODEL_SHIFT | classes << FIRST_SHIFT, Kind.PREDICTED)
        if classes.max() == OTHER:
            table.add(times, np.where(classes == OTHER, cells | NOT_READ, -1), ones)
            cells[classes == OTHER] = -1
        table.add(times, cells | self._bands(predictions), ones)
        for in_slice in _in_each_slice(cells, predictions):
            table.add(times, in_slice, ones)

    def add(
        self, table: SumTable, times: Array, fine_times: Array, pairs: Columns, exact: bool = False
    ) -> None:
        """
        `times` are floored for the windows. `fine_times` suit the history too, which needs few sums.
        With `exact`, what a pair adds does not depend on the others.
        """
        signs = pairs["sign"] if "sign" in pairs else np.ones(pairs.size, np.int64)
        amounts = signs * pairs["weight"] if self.weighted else signs
        model = pairs["model"] << MODEL_SHIFT
        # From here on a row that a sum does not concern has a negative key.
        if (rejected := pairs["predicted"] == OTHER).any():
            table.add(times, keys_of(model, Kind.REJECTED, rejected) | pairs.get(UNREADABLE, 0), amounts)
            model[rejected] = -1

        cells = _confusion_cells(pairs["actual"], pairs["predicted"])
        if self.weighted:
            _add_weighted(table, fine_times, model, cells, signs, pairs["weight"])
        else:
            for cell in cells:
                table.add(fine_times, model | cell, amounts)
        if len(cells) > 1:
            table.add(
                times, keys_of(model, Kind.FAR_CELLS) | _far_cells(pairs, cells[1] >= 0, exact), amounts
            )
        if "doubt" in pairs:
            doubted = (
                keys_of(model, Kind.DOUBTED, pairs["doubt"] > 0) | pairs["doubt"].astype(int) << FIRST_SHIFT
            )
            table.add(times, doubted | DOUBTED_PAIRS, signs)
            table.add(times, doubted | DOUBTED_WEIGHT, amounts)
        for sliced in _in_each_slice(model, pairs):
            for cell in cells:
                table.add(times, sliced | cell, amounts)
            if self.weighted:
                table.add(times, keys_of(sliced, Kind.PAIRS), signs)
        if self._further:
            self._further(table, times, pairs, model, amounts)

    def tally(self, parts: list[Columns]) -> Tally:
        if not parts:
            return Tally()
        table, pairs = SumTable(), Columns.concatenate(parts)
        if pairs.size:
            times = np.zeros(pairs.size, np.int64)
            self.add(table, times, times, pairs, exact=True)
        return Tally.sum(tally for _, tally in table.drain())


def beside_pairs(intake: Intake, joined: bool) -> Intake:
    """The events that need sums of their own. Without a join, the accepted ones are summed as pairs."""
    return intake if joined else intake.where(intake.reasons != ACCEPTED)


def add_intake(table: SumTable, times: Array, intake: Intake) -> None:
    cells = intake.side.value << FIRST_SHIFT | intake.reasons.astype(np.int64)
    table.add(
        times, keys_of(intake.models << MODEL_SHIFT, Kind.INTAKE) | cells, np.ones(len(times), np.int64)
    )


def _in_each_slice(keys: Array, rows: Columns) -> Iterator[Array]:
    for codes in (column for name, column in rows.items() if name.startswith(SLICE_PREFIX)):
        sliced = keys | codes.astype(np.int64) << SLICE_SHIFT
        yield sliced if codes.all() else np.where(codes > 0, sliced, -1)


def _add_weighted(
    table: SumTable, times: Array, model: Array, cells: list[Array], signs: Array, weights: Array
) -> None:
    amounts = signs * weights
    squares, heavy = amounts * weights, weights * weights >= HEAVY_UNIT
    for cell in cells:
        table.add(times, model | cell, amounts, np.where(heavy, 0, squares))
        if heavy.any():
            table.add(times, keys_of(model, Kind.HEAVY_SQUARES, heavy) | cell, squares / HEAVY_UNIT)
    table.add(times, keys_of(model, Kind.PAIRS), signs)


def _far_cells(pairs: Columns, apart: Array, exact: bool) -> Array:
    actual, predicted = pairs["actual"], pairs["predicted"]
    if not exact:
        common = np.zeros(OTHER + 1, np.bool_)
        common[
            np.argsort(np.bincount(np.concatenate([actual[apart], predicted[apart]])))[-COMMON_CLASSES:]
        ] = True
        apart = apart & common[actual] & common[predicted]
    return np.where(apart, actual << FIRST_SHIFT | predicted, -1)


def _confusion_cells(actual: Array, predicted: Array) -> list[Array]:
    """One or two cells a pair; -1 stands for none."""
    cells = actual << FIRST_SHIFT | predicted
    if max(actual.max(), predicted.max()) < MATRIX_CLASSES:
        return [cells]
    apart = (actual != predicted) & (np.maximum(actual, predicted) >= MATRIX_CLASSES)
    return [np.where(apart, cells | OTHER, cells), np.where(apart, cells | OTHER << FIRST_SHIFT, -1)]
