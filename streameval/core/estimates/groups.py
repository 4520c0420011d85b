"""
Sums predictions into the few totals that estimable figures need.

Totals are by side, RIGHT or WRONG, and by group. Each headline class is a group, and all other classes make
one more.
"""

from collections.abc import Callable

import numpy as np

from streameval.core.cohorts.cells import FP, TP
from streameval.core.figures.confusion import Confusion, Figures
from streameval.kernels.arrays import Array

RIGHT, WRONG = range(2)
SIDES = [TP, FP]  # the outcomes of those two

Formulas = Callable[[Array, Array], Figures]  # from the right and the wrong predictions of each group


class Groups:
    def __init__(self, classes: Array, headline_classes: tuple[int, ...], formulas: Formulas) -> None:
        self._headline_classes, self._formulas = headline_classes, formulas
        own = [classes == code for code in headline_classes]
        self.members = np.array([*own, ~np.isin(classes, headline_classes)], np.float64)  # by group and class

    def __len__(self) -> int:
        return len(self.members)

    def summed(self, by_class: Array) -> Array:
        """Over its last axis."""
        return np.asarray(by_class @ self.members.T)

    def totals_of(self, confusion: Confusion) -> Array:
        own = [(confusion.classes[code].tp, confusion.classes[code].fp) for code in self._headline_classes]
        rest = confusion.right - sum(one[0] for one in own), confusion.wrong - sum(one[1] for one in own)
        return np.array([*own, rest]).T

    def figures(self, totals: Array, weights: Array | None = None) -> Figures:
        """A group without labels has an infinite weight, and the figures that it has a part in are None."""
        if weights is None or (known := np.isfinite(weights)).all():
            return self._formulas(*totals * (1 if weights is None else weights))
        one, other = (
            self._formulas(*np.where(known, totals, totals.sum() * side[:, None])) for side in np.eye(2)
        )
        return {name: value if value == other[name] else None for name, value in one.items()}
