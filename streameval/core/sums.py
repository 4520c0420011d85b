"""A tally, taken apart by model and kind."""

from collections import defaultdict

import numpy as np

from streameval.core import keys
from streameval.core.columns import Array, runs
from streameval.core.confusion import Cells
from streameval.core.keys import Kind
from streameval.core.tally import Tally


class Sums:
    def __init__(self, tally: Tally) -> None:
        self._firsts, self._seconds = keys.first_of(tally.keys), keys.second_of(tally.keys)
        self._amounts = tally.amounts.clip(0)
        self._spans: dict[tuple[int, int], dict[int, slice]] = defaultdict(dict)
        for prefix, span in runs(tally.keys >> keys.SLICE_SHIFT):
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

    def histogram(self, model: int) -> tuple[Array, Array, Array]:
        """The numbers of the bins that hold scores; their counts and offsets, with a row for each label."""
        tables = np.zeros((2, 2, self.columns(model, Kind.BINS)[0].max(initial=-1) + 1))
        for table, kind in zip(tables, (Kind.BINS, Kind.OFFSETS), strict=True):
            bins, labels, amounts = self.columns(model, kind)
            held = bins < table.shape[1]
            table[labels[held], bins[held]] = amounts[held]
        numbers = np.flatnonzero(tables[0].any(axis=0))
        return numbers, tables[0][:, numbers], tables[1][:, numbers]
