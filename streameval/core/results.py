"""Computes every figure of each model and window from a snapshot. A withheld figure is None."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from streameval.core.figures.confusion import Confusion, Figures, Outcomes, ratio
from streameval.core.figures.curves import Curve
from streameval.core.late import LateLabels, Lateness
from streameval.core.losses.causes import RATIOS, SCORES, Withheld
from streameval.core.predicted import EarlierScores, Predicted
from streameval.core.snapshot import Snapshot
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import Sums
from streameval.core.windows.time_window import MAX_MATRIX_CLASSES
from streameval.normalise.codes import NO_MODEL


class SliceResult:
    """Figures are keyed by metric name, less `slice_`."""

    def __init__(self, figures: Figures, confusion: Confusion, snapshot: Snapshot) -> None:
        self.figures, self._confusion, self._snapshot = figures, confusion, snapshot

    @property
    def classes(self) -> dict[str, Figures]:
        return self._counts(_reported(self._confusion, self._snapshot))

    @property
    def headline_classes(self) -> dict[str, Figures]:
        return self._counts(self._snapshot.task.headline_classes)

    def _counts(self, codes: Iterable[int]) -> dict[str, Figures]:
        return {self._snapshot.classes[code]: self._confusion.classes[code].counts() for code in codes}


class Result:
    """
    One model version in one window. Figures are keyed by metric name.

    Classes, cells and slices can be a million figures, so they are worked out when first asked for.
    """

    def __init__(
        self, snapshot: Snapshot, sums: Sums, code: int, window: str, earlier: EarlierScores, late: LateLabels
    ) -> None:
        self._snapshot, self._sums, self.code = snapshot, sums, code
        self.model, self.version = snapshot.models.get(code, ("", ""))
        self.window = window
        self.causes = snapshot.withheld.get((code, window), [])
        # Why the ratios are missing, and why only the figures from scores are.
        self.withheld = next((one.message for one in self.causes if set(one.figures) >= set(RATIOS)), None)
        self.scores_withheld = next((one.message for one in self.causes if one.figures == (SCORES,)), None)
        squares = sums.cells(code, Kind.SQUARES) if snapshot.weighted else None
        task = self._task = snapshot.task
        confusion = self._confusion = task.confusion(sums.margins(code), squares)
        self.lateness = lateness = (
            Lateness({}, [], ()) if self.withheld else late.judge(code, window, confusion)
        )
        self.causes = [*self.causes, *lateness.withheld]
        self.provisional = lateness.provisional  # figures that are shown, though late labels may bias them
        ratios = task.headline(confusion) | confusion.accuracy_interval() | confusion.agreement()
        self.predicted = Predicted(snapshot, sums, code, window)
        self.figures: Figures = {
            "window_pairs": self._pairs(self._confusion),
            "window_predictions": self.predicted.count,
            "window_coverage": snapshot.coverage.get(window),
        } | self._unless_withheld(ratios | task.further_figures(confusion))
        for name in (figure for one in lateness.withheld for figure in one.figures):
            self.figures |= dict.fromkeys(self.figures.keys() & {name, f"{name}_lower", f"{name}_upper"})
        self.figures |= lateness.estimates
        if not self.scores_withheld and (shift := self.predicted.score_shift(earlier)) is not None:
            self.figures["score_shift"] = shift
        self.thresholds: dict[float, Outcomes] = {}
        self.curve: Curve | None = None
        if self.withheld or self.scores_withheld:
            return
        mean_weight = ratio(sum(squares.values()), confusion.total) if squares else None
        if scored := task.scored(sums, code, snapshot.thresholds, mean_weight or 1):
            self.figures |= scored.figures
            self.thresholds, self.curve = scored.thresholds, scored.curve

    def _pairs(self, confusion: Confusion, slice_code: int = 0) -> float:
        return (
            self._sums.total(self.code, Kind.PAIRS, slice_code)
            if self._snapshot.weighted
            else confusion.total
        )

    def _unless_withheld(self, figures: Figures) -> Figures:
        return dict.fromkeys(figures) if self.withheld else figures

    @property
    def classes(self) -> dict[str, Figures]:
        return self.headline_classes | self.detail_classes

    @cached_property
    def headline_classes(self) -> dict[str, Figures]:
        return self._of_classes(self._task.headline_classes)

    @cached_property
    def detail_classes(self) -> dict[str, Figures]:
        codes = _reported(self._confusion, self._snapshot)
        return self._of_classes(code for code in codes if code not in self._task.headline_classes)

    def _of_classes(self, codes: Iterable[int]) -> dict[str, Figures]:
        confusion = self._confusion
        return {
            self._snapshot.classes[code]: confusion.classes[code].counts()
            | self._unless_withheld(self._task.class_figures(confusion, code))
            for code in codes
        }

    def class_count(self, slice_code: int = 0) -> int:
        """How many classes have counts, without working those out."""
        codes = np.union1d(self._sums.class_codes(self.code, slice_code), self._task.headline_classes)
        return int(np.count_nonzero(self._task.reports(codes)))

    @cached_property
    def confusion(self) -> dict[tuple[str, str], float]:
        """By actual and predicted class."""
        codes, names = self._confusion.classes, self._snapshot.classes
        if len(codes) > MAX_MATRIX_CLASSES or (cells := self._sums.matrix(self.code)) is None:
            return {}
        return {(names[one], names[other]): cells.get((one, other), 0) for one in codes for other in codes}

    @cached_property
    def slice_codes(self) -> list[int]:
        """A slice that has left the config may still have counts."""
        return [code for code in self._sums.slices(self.code) if code in self._snapshot.slices]

    @cached_property
    def slices(self) -> dict[tuple[str, str], SliceResult]:
        """By slice and value."""
        slices = {}
        for code in self.slice_codes:
            confusion = self._task.confusion(self._sums.margins(self.code, code))
            figures = {"window_pairs": self._pairs(confusion, code)} | self._unless_withheld(
                self._task.headline(confusion)
            )
            slices[self._snapshot.slices[code]] = SliceResult(figures, confusion, self._snapshot)
        return slices


def results(snapshot: Snapshot) -> Iterator[Result]:
    # Before any model is known, one without a name shows that the windows are empty.
    codes = sorted(snapshot.models, key=snapshot.models.__getitem__) or [NO_MODEL]
    windows = {window: Sums(tally) for window, tally in snapshot.windows.items()}
    earlier, late = EarlierScores(snapshot), LateLabels(snapshot)
    for code in codes:
        for window, sums in windows.items():
            yield Result(snapshot, sums, code, window, earlier, late)


def withheld_for_lateness(snapshot: Snapshot) -> dict[tuple[int, str], list[Withheld]]:
    """By model and window. A default leaves late labels nothing to bias."""
    if not (labelling := snapshot.cohorts.labelling) or labelling.defaults:
        return {}
    return {(one.code, one.window): one.lateness.withheld for one in results(snapshot)}


def _reported(confusion: Confusion, snapshot: Snapshot) -> list[int]:
    codes = np.array(list(confusion.classes), np.int64)
    return list(codes[snapshot.task.reports(codes)].tolist())


def threshold_name(threshold: float) -> str:
    return repr(threshold).removesuffix(".0")
