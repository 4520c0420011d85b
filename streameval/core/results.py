"""From a snapshot of counts to every figure of each model and window."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from streameval.core.causes import RATIOS, SCORES
from streameval.core.confusion import Confusion, Figures, Outcomes
from streameval.core.curves import Curve
from streameval.core.keys import NO_MODEL, POSITIVE, Kind
from streameval.core.score_bins import PROBABILITY
from streameval.core.snapshot import Snapshot
from streameval.core.sums import Sums
from streameval.core.windows import MAX_MATRIX_CLASSES


@dataclass
class SliceResult:
    """Figures are keyed by metric name, less `slice_`."""

    figures: Figures
    _confusion: Confusion
    _snapshot: Snapshot

    @property
    def classes(self) -> dict[str, Figures]:
        return _class_counts(self._confusion, self._snapshot)


class Result:
    """
    One model version in one window. Figures are keyed by metric name.

    Classes, cells and slices can be a million figures, so they are worked out when first asked for.
    """

    def __init__(self, snapshot: Snapshot, sums: Sums, code: int, window: str) -> None:
        self._snapshot, self._sums, self._code = snapshot, sums, code
        self.model, self.version = snapshot.models.get(code, ("", ""))
        self.window = window
        self.causes = snapshot.withheld.get((code, window), [])
        # Why the ratios are missing, and why only the figures from scores are.
        self.withheld = next((one.message for one in self.causes if set(one.figures) >= set(RATIOS)), None)
        self.scores_withheld = next((one.message for one in self.causes if one.figures == (SCORES,)), None)
        squares = sums.cells(code, Kind.SQUARES) if snapshot.weighted else None
        self._confusion = Confusion(sums.margins(code), snapshot.binary, squares)
        self.figures: Figures = {
            "window_pairs": self._pairs(self._confusion),
            "window_coverage": snapshot.coverage.get(window),
        } | self._unless_withheld(self._confusion.figures())
        self.thresholds: dict[float, Outcomes] = {}
        self.curve: Curve | None = None
        if snapshot.binary and not self.withheld and not self.scores_withheld:
            self._add_scored()

    def _pairs(self, confusion: Confusion, slice_code: int = 0) -> float:
        return (
            self._sums.total(self._code, Kind.PAIRS, slice_code)
            if self._snapshot.weighted
            else confusion.total
        )

    def _unless_withheld(self, figures: Figures) -> Figures:
        return dict.fromkeys(figures) if self.withheld else figures

    @cached_property
    def classes(self) -> dict[str, Figures]:
        snapshot, confusion = self._snapshot, self._confusion
        classes = _class_counts(confusion, snapshot)
        for code in () if snapshot.binary else confusion.classes:
            ratios = confusion.classes[code].ratios() | confusion.intervals(code)
            classes[snapshot.classes[code]] |= self._unless_withheld(prefixed("class", ratios))
        return classes

    @cached_property
    def confusion(self) -> dict[tuple[str, str], float]:
        """By actual and predicted class."""
        codes, names = self._confusion.classes, self._snapshot.classes
        if len(codes) > MAX_MATRIX_CLASSES or (cells := self._sums.matrix(self._code)) is None:
            return {}
        return {(names[one], names[other]): cells.get((one, other), 0) for one in codes for other in codes}

    @cached_property
    def slice_codes(self) -> list[int]:
        """A slice that has left the config may still have counts."""
        return [code for code in self._sums.slices(self._code) if code in self._snapshot.slices]

    @cached_property
    def slices(self) -> dict[tuple[str, str], SliceResult]:
        """By slice and value."""
        slices = {}
        for code in self.slice_codes:
            confusion = Confusion(self._sums.margins(self._code, code), self._snapshot.binary)
            figures = {"window_pairs": self._pairs(confusion, code)} | self._unless_withheld(
                confusion.headline()
            )
            slices[self._snapshot.slices[code]] = SliceResult(figures, confusion, self._snapshot)
        return slices

    def class_count(self, slice_code: int = 0) -> int:
        """How many classes have counts, without working those out."""
        return 1 if self._snapshot.binary else self._sums.class_count(self._code, slice_code)

    def _add_scored(self) -> None:
        snapshot, sums, model = self._snapshot, self._sums, self._code
        if (scored := sums.total(model, Kind.BINS)) <= 0:
            return
        mean_weight = sums.total(model, Kind.SQUARES) / self._confusion.total if snapshot.weighted else 1
        curve = self.curve = Curve(snapshot.bins, *sums.histogram(model), mean_weight)
        self.thresholds = dict(
            zip(snapshot.thresholds, curve.outcomes(list(snapshot.thresholds)), strict=True)
        )
        own_cells = sums.cells(model, Kind.THRESHOLDS)
        for threshold, code in snapshot.thresholds.items():
            if code is not None:
                self.thresholds[threshold] = Outcomes(
                    *(own_cells.get((code, cell), 0) for cell in (3, 1, 2, 0))
                )
        self.figures |= curve.ranking() | {"best_f1_threshold": curve.best_f1_threshold(self.thresholds)}
        if (snapshot.bins.low, snapshot.bins.high) == PROBABILITY:
            self.figures |= {
                "brier_score": sums.total(model, Kind.BRIER) / scored,
                "log_loss": sums.total(model, Kind.LOG_LOSS) / scored,
                "calibration_error": curve.calibration_error(),
            }


def results(snapshot: Snapshot) -> Iterator[Result]:
    # Before any model is known, one without a name shows that the windows are empty.
    codes = sorted(snapshot.models, key=snapshot.models.__getitem__) or [NO_MODEL]
    windows = {window: Sums(tally) for window, tally in snapshot.windows.items()}
    for code in codes:
        for window, sums in windows.items():
            yield Result(snapshot, sums, code, window)


def _class_counts(confusion: Confusion, snapshot: Snapshot) -> dict[str, Figures]:
    codes = [POSITIVE] if snapshot.binary else confusion.classes
    return {snapshot.classes[code]: confusion.classes[code].counts() for code in codes}


def threshold_name(threshold: float) -> str:
    return repr(threshold).removesuffix(".0")


def prefixed(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix}_{name}": value for name, value in figures.items()}
