"""Computes figures from confusion counts. Each equals scikit-learn's, except that 0/0 is None."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from streameval.normalise.codes import OTHER

Figures = dict[str, float | None]
Matrix = dict[tuple[int, int], float]  # by actual and predicted class

Z_95 = 1.959963984540054


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 0 else None


@dataclass(slots=True)
class Outcomes:
    """One class against the rest."""

    tp: float = 0
    fp: float = 0
    fn: float = 0
    tn: float = 0

    def counts(self) -> Figures:
        return {
            "true_positives": self.tp,
            "false_positives": self.fp,
            "false_negatives": self.fn,
            "true_negatives": self.tn,
        }

    def ratios(self) -> Figures:
        """
        >>> Outcomes(tp=1, fp=0, fn=3, tn=1).ratios()
        {'precision': 1.0, 'recall': 0.25, 'f1': 0.4}
        """
        return {
            "precision": ratio(self.tp, self.tp + self.fp),
            "recall": ratio(self.tp, self.tp + self.fn),
            "f1": ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn),
        }


def design_effect(hits: float, misses: float, hit_squares: float, miss_squares: float) -> float:
    """
    What to divide a sum of weights by to get the effective sample size of a rate; 1 without weights.

    Kish's formula assumes that weights say nothing of the outcome. When every flagged case is labelled and
    1% of the rest, misses weigh 100 times as much as hits, and the rate's variance gives far fewer.
    """
    total = hits + misses
    if total <= 0 or hit_squares + miss_squares <= 0:
        return 1.0
    kish = (hit_squares + miss_squares) / total
    if not hits or not misses:
        return kish
    return max(kish, (misses * hit_squares / hits + hits * miss_squares / misses) / total)


def wilson(name: str, hits: float, misses: float, effect: float = 1.0) -> Figures:
    """The 95% Wilson score interval of hits / (hits + misses), given their design effect."""
    trials = hits + misses
    if trials <= 0:
        return {f"{name}_lower": None, f"{name}_upper": None}
    share, shift = hits / trials, Z_95**2 * effect / trials
    centre = (share + shift / 2) / (1 + shift)
    reach = math.sqrt(shift * (share * (1 - share) + shift / 4)) / (1 + shift)
    return {
        f"{name}_lower": centre - reach if hits else 0.0,
        f"{name}_upper": centre + reach if misses else 1.0,
    }


def f1_interval(counts: Figures, effect: float) -> Figures:
    """F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a share and so has a Wilson interval."""
    mistakes = total_of([counts], "false_positives") + total_of([counts], "false_negatives")
    bounds = wilson("f1", total_of([counts], "true_positives"), mistakes, effect)
    return {name: bound and 2 * bound / (1 + bound) for name, bound in bounds.items()}


def total_of(counts: list[Figures], name: str) -> float:
    return sum(one[name] or 0 for one in counts)


def prefixed(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix}_{name}": value for name, value in figures.items()}


class Confusion:
    """A cell with OTHER on one side is half a mistake: it counts only for the class on its other side."""

    def __init__(self, cells: Matrix, always: Sequence[int] = (), squares: Matrix | None = None) -> None:
        """The classes in `always` are there even without pairs. `squares` has the sums of squared weights."""
        self._weighted = None if squares is None else Confusion(squares, always)
        self.classes: dict[int, Outcomes] = defaultdict(Outcomes, {code: Outcomes() for code in always})
        for (actual, predicted), amount in cells.items():
            if actual == predicted:
                self.classes[actual].tp += amount
                continue
            if actual != OTHER:
                self.classes[actual].fn += amount
            if predicted != OTHER:
                self.classes[predicted].fp += amount
        self.right = sum(one.tp for one in self.classes.values())
        self.wrong = sum(one.fn for one in self.classes.values())
        self.total = self.right + self.wrong
        for one in self.classes.values():
            one.tn = max(0, self.total - one.tp - one.fp - one.fn)

    @property
    def _squares(self) -> "Confusion":
        return self._weighted or self

    def accuracy(self) -> Figures:
        return {"accuracy": ratio(self.right, self.total)}

    def accuracy_interval(self) -> Figures:
        effect = design_effect(self.right, self.wrong, self._squares.right, self._squares.wrong)
        return wilson("accuracy", self.right, self.wrong, effect)

    def intervals(self, code: int) -> Figures:
        one, squares = self.classes[code], self._squares.classes[code]
        precision = wilson("precision", one.tp, one.fp, design_effect(one.tp, one.fp, squares.tp, squares.fp))
        return precision | wilson(
            "recall", one.tp, one.fn, design_effect(one.tp, one.fn, squares.tp, squares.fn)
        )

    def averages(self, by_support: bool) -> Figures:
        sums, total = dict.fromkeys(("precision", "recall", "f1"), 0.0), 0.0
        for one in self.classes.values():
            weight = one.tp + one.fn if by_support else 1
            total += weight
            for name, value in one.ratios().items():
                sums[name] += weight * (value or 0)
        return {name: ratio(value, total) for name, value in sums.items()}

    def agreement(self) -> Figures:
        # Sums of products of counts, not differences of squares, which cancel when one class is rare.
        above_chance = by_chance = actual_spread = predicted_spread = 0.0
        recalls = []
        for one in self.classes.values():
            actual, predicted = one.tp + one.fn, one.tp + one.fp
            above_chance += one.tp * one.tn - one.fp * one.fn
            by_chance += actual * (one.fn + one.tn)
            actual_spread += actual * (one.fp + one.tn)
            predicted_spread += predicted * (one.fn + one.tn)
            if actual:
                recalls.append(one.tp / actual)
        return {
            "balanced_accuracy": ratio(sum(recalls), len(recalls)),
            "mcc": ratio(above_chance, math.sqrt(actual_spread * predicted_spread)),
            "kappa": ratio(above_chance, by_chance),
        }
