"""Looks up a tally's sums by model, kind and slice."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streameval.core.figures.confusion import Matrix
from streameval.core.sums import keys
from streameval.core.sums.kinds import SIGNED, Kind
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import Array, runs
from streameval.normalise.codes import OTHER

MANY_CELLS = 100


def pairs_by_model(tally: Tally, weighted: bool) -> dict[int, float]:
    """With weights and `weighted` unset, it gives their sums."""
    held = tally.keys
    counted = (keys.kind_of(held) == (Kind.PAIRS if weighted else Kind.CONFUSION)) & (
        keys.slice_of(held) == 0
    )
    own = tally.where(counted & (keys.first_of(held) != OTHER))
    models = keys.model_of(own.keys)
    starts = np.flatnonzero(np.diff(models, prepend=-1))
    return dict(zip(models[starts].tolist(), np.add.reduceat(own.amounts, starts).tolist(), strict=True))


def plain_squares(held: Array, amounts: Array) -> tuple[Array, Array]:
    """Keys and amounts with HEAVY_SQUARES as SQUARES. Keys may then repeat."""
    heavy = keys.kind_of(held) == Kind.HEAVY_SQUARES
    return np.where(heavy, keys.with_kind(held, Kind.SQUARES), held), np.where(
        heavy, amounts * keys.HEAVY_UNIT, amounts
    )


class Sums:
    def __init__(self, tally: Tally) -> None:
        held, amounts = tally.keys, tally.amounts
        if (keys.kind_of(held) == Kind.HEAVY_SQUARES).any():
            held, amounts = plain_squares(held, amounts)
            held, places = np.unique(held, return_inverse=True)
            amounts = np.bincount(places, amounts)
        self._firsts, self._seconds = keys.first_of(held), keys.second_of(held)
        self._amounts = np.where(keys.of_kinds(held, *SIGNED), amounts, amounts.clip(0))
        self._spans: dict[tuple[int, int], dict[int, slice]] = defaultdict(dict)
        for prefix, span in runs(held >> keys.SLICE_SHIFT):
            key = prefix << keys.SLICE_SHIFT
            self._spans[keys.model_of(key), keys.kind_of(key)][keys.slice_of(key)] = span

    def slices(self, model: int, kinds: Sequence[Kind] = (Kind.CONFUSION, Kind.PAIRS)) -> list[int]:
        """The codes of the model's slice values."""
        return sorted({code for kind in kinds for code in self._spans[model, kind]} - {0})

    def columns(self, model: int, kind: Kind, slice_code: int = 0) -> tuple[Array, Array, Array]:
        span = self._spans[model, kind].get(slice_code, slice(0))
        return self._firsts[span], self._seconds[span], self._amounts[span]

    def cells(self, model: int, kind: Kind, slice_code: int = 0) -> Matrix:
        firsts, seconds, amounts = (column.tolist() for column in self.columns(model, kind, slice_code))
        return dict(zip(zip(firsts, seconds, strict=True), amounts, strict=True))

    def total(self, model: int, kind: Kind, slice_code: int = 0) -> float:
        span = self._spans[model, kind].get(slice_code)
        return float(self._amounts[span].sum()) if span else 0.0

    def margins(self, model: int, slice_code: int = 0) -> Matrix:
        """Confusion cells that give the right counts for each class, and are few for many classes."""
        actual, predicted, amounts = self.columns(model, Kind.CONFUSION, slice_code)
        if len(amounts) < MANY_CELLS:
            return self.cells(model, Kind.CONFUSION, slice_code)
        right, cells = actual == predicted, Matrix()
        for side, rows, cell in (
            (actual, right, lambda code: (code, code)),
            (actual, ~right & (actual != OTHER), lambda code: (code, OTHER)),
            (predicted, ~right & (predicted != OTHER), lambda code: (OTHER, code)),
        ):
            sums = np.bincount(side[rows], amounts[rows]).tolist()
            cells |= {cell(code): amount for code, amount in enumerate(sums) if amount}
        return cells

    def class_codes(self, model: int, slice_code: int = 0) -> Array:
        """Those on either side of its confusion cells, which may include OTHER."""
        return np.union1d(*self.columns(model, Kind.CONFUSION, slice_code)[:2])

    def matrix(self, model: int) -> Matrix | None:
        """Every whole cell, or None if some mistakes were kept only in halves."""
        cells, far = self.cells(model, Kind.CONFUSION), self.cells(model, Kind.FAR_CELLS)
        unmet = defaultdict(float, {cell: amount for cell, amount in cells.items() if OTHER in cell})
        whole = defaultdict(float, {cell: amount for cell, amount in cells.items() if cell not in unmet})
        for (actual, predicted), amount in far.items():
            whole[actual, predicted] += amount
            unmet[actual, OTHER] -= amount
            unmet[OTHER, predicted] -= amount
        return None if any(abs(rest) > 1e-12 * cells.get(cell, 0) for cell, rest in unmet.items()) else whole
