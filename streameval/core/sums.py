"""A tally, taken apart by model and kind."""

from collections import defaultdict

import numpy as np

from streameval.core import keys
from streameval.core.columns import Array, runs
from streameval.core.confusion import Cells
from streameval.core.keys import Kind
from streameval.core.tally import Tally

MANY_CELLS = 100


def pairs_by_model(tally: Tally, weighted: bool) -> dict[int, float]:
    """With weights and `weighted` unset, it gives their sums."""
    held = tally.keys
    counted = (keys.kind_of(held) == (Kind.PAIRS if weighted else Kind.CONFUSION)) & (
        keys.slice_of(held) == 0
    )
    own = tally.where(counted & (keys.first_of(held) != keys.OTHER))
    models = keys.model_of(own.keys)
    starts = np.flatnonzero(np.diff(models, prepend=-1))
    return dict(zip(models[starts].tolist(), np.add.reduceat(own.amounts, starts).tolist(), strict=True))


def plain_squares(held: Array, amounts: Array) -> tuple[Array, Array]:
    """Keys and amounts with HEAVY_SQUARES as SQUARES. Keys may then repeat."""
    heavy = keys.kind_of(held) == Kind.HEAVY_SQUARES
    shift = Kind.HEAVY_SQUARES - Kind.SQUARES << keys.KIND_SHIFT
    return held - heavy * shift, np.where(heavy, amounts * keys.HEAVY_UNIT, amounts)


class Sums:
    def __init__(self, tally: Tally) -> None:
        held, amounts = tally.keys, tally.amounts
        if (keys.kind_of(held) == Kind.HEAVY_SQUARES).any():
            held, amounts = plain_squares(held, amounts)
            held, places = np.unique(held, return_inverse=True)
            amounts = np.bincount(places, amounts)
        self._firsts, self._seconds = keys.first_of(held), keys.second_of(held)
        # Bins are added up before they are clipped, since a pair may be taken out under another decision.
        self._amounts = np.where(keys.of_kinds(held, Kind.BINS, Kind.OFFSETS), amounts, amounts.clip(0))
        self._spans: dict[tuple[int, int], dict[int, slice]] = defaultdict(dict)
        for prefix, span in runs(held >> keys.SLICE_SHIFT):
            key = prefix << keys.SLICE_SHIFT
            self._spans[keys.model_of(key), keys.kind_of(key)][keys.slice_of(key)] = span

    def slices(self, model: int) -> list[int]:
        """The codes of the model's slice values."""
        return sorted({*self._spans[model, Kind.CONFUSION], *self._spans[model, Kind.PAIRS]} - {0})

    def columns(self, model: int, kind: Kind, slice_code: int = 0) -> tuple[Array, Array, Array]:
        span = self._spans[model, kind].get(slice_code, slice(0))
        return self._firsts[span], self._seconds[span], self._amounts[span]

    def cells(self, model: int, kind: Kind, slice_code: int = 0) -> Cells:
        firsts, seconds, amounts = (column.tolist() for column in self.columns(model, kind, slice_code))
        return dict(zip(zip(firsts, seconds, strict=True), amounts, strict=True))

    def total(self, model: int, kind: Kind, slice_code: int = 0) -> float:
        span = self._spans[model, kind].get(slice_code)
        return float(self._amounts[span].sum()) if span else 0.0

    def margins(self, model: int, slice_code: int = 0) -> Cells:
        """Confusion cells that give the right counts for each class, and are few for many classes."""
        actual, predicted, amounts = self.columns(model, Kind.CONFUSION, slice_code)
        if len(amounts) < MANY_CELLS:
            return self.cells(model, Kind.CONFUSION, slice_code)
        right, cells = actual == predicted, Cells()
        for side, rows, cell in (
            (actual, right, lambda code: (code, code)),
            (actual, ~right & (actual != keys.OTHER), lambda code: (code, keys.OTHER)),
            (predicted, ~right & (predicted != keys.OTHER), lambda code: (keys.OTHER, code)),
        ):
            sums = np.bincount(side[rows], amounts[rows]).tolist()
            cells |= {cell(code): amount for code, amount in enumerate(sums) if amount}
        return cells

    def class_count(self, model: int, slice_code: int = 0) -> int:
        codes = np.union1d(*self.columns(model, Kind.CONFUSION, slice_code)[:2])
        return int(np.count_nonzero(codes != keys.OTHER))

    def matrix(self, model: int) -> Cells | None:
        """Every whole cell, or None if some mistakes were kept only in halves."""
        cells, far = self.cells(model, Kind.CONFUSION), self.cells(model, Kind.FAR_CELLS)
        unmet = defaultdict(float, {cell: amount for cell, amount in cells.items() if keys.OTHER in cell})
        whole = defaultdict(float, {cell: amount for cell, amount in cells.items() if cell not in unmet})
        for (actual, predicted), amount in far.items():
            whole[actual, predicted] += amount
            unmet[actual, keys.OTHER] -= amount
            unmet[keys.OTHER, predicted] -= amount
        return None if any(abs(rest) > 1e-12 * cells.get(cell, 0) for cell, rest in unmet.items()) else whole

    def histogram(self, model: int) -> tuple[Array, Array, Array]:
        """The numbers of the bins that hold scores; their counts and offsets, with a row for each label."""
        counts = self._by_bin(model, Kind.BINS).sum(axis=0).clip(0)
        offsets = self._by_bin(model, Kind.OFFSETS, counts.shape[1]).sum(axis=0).clip(0)
        numbers = np.flatnonzero(counts.any(axis=0))
        return numbers, counts[:, numbers], offsets[:, numbers]

    def decisions(self, model: int) -> Array:
        """How many scores each bin holds, with a row for each predicted class."""
        by_decision: Array = self._by_bin(model, Kind.BINS)[1:].sum(axis=1).clip(0)
        return by_decision

    def _by_bin(self, model: int, kind: Kind, size: int = 0) -> Array:
        """By decision (not known, negative, positive), label and bin."""
        bins, seconds, amounts = self.columns(model, kind)
        table = np.zeros((6, max(size, bins.max(initial=-1) + 1)))
        table[seconds, bins] = amounts
        return table.reshape(3, 2, table.shape[1])
