"""From a snapshot of counts to every figure of each model and window."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from streameval.core.confusion import Confusion, Figures, Outcomes
from streameval.core.curves import Curve
from streameval.core.keys import ALL_LABELS, OTHER, POSITIVE, Kind
from streameval.core.score_bins import PROBABILITY
from streameval.core.snapshot import Snapshot
from streameval.core.sums import Sums

MAX_CONFUSION_CLASSES = 20
MAX_REJECTED_SHARE = 0.05
MAX_UNUSABLE_SHARE = 0.01


@dataclass
class SliceResult:
    """Figures are keyed by metric name, less `slice_`."""

    figures: Figures
    classes: dict[str, Figures]


@dataclass
class Result:
    """One model version in one window. Figures are keyed by metric name."""

    model: str
    version: str
    window: str
    figures: Figures = field(default_factory=dict)
    classes: dict[str, Figures] = field(default_factory=dict)
    confusion: dict[tuple[str, str], float] = field(default_factory=dict)  # by actual and predicted
    thresholds: dict[float, Outcomes] = field(default_factory=dict)
    curve: Curve | None = None
    slices: dict[tuple[str, str], SliceResult] = field(default_factory=dict)  # by slice and value
    withheld: str | None = None  # why the ratios are missing
    scores_withheld: str | None = None  # why the figures from scores are


def results(snapshot: Snapshot) -> Iterator[Result]:
    # Before any model is known, one without a name shows that the windows are empty.
    models = sorted(snapshot.models.items(), key=lambda item: item[1]) or [(-1, ("", ""))]
    windows = {window: Sums(tally) for window, tally in snapshot.windows.items()}
    for code, (model, version) in models:
        for window, sums in windows.items():
            result = Result(model, version, window, withheld=_withheld(snapshot, sums, code))
            confusion = _add_counted(result, snapshot, sums, code)
            _add_slices(result, snapshot, sums, code)
            if snapshot.binary:
                _add_scored(result, snapshot, sums, code, confusion)
            yield result


def _withheld(snapshot: Snapshot, sums: Sums, model: int) -> str | None:
    if snapshot.refilling:
        return "the window is still being refilled from Kafka"
    for source in (model, ALL_LABELS):
        if rejected := sums.total(source, Kind.REJECTED):
            accepted = Confusion(sums.cells(source, Kind.CONFUSION), snapshot.binary).total
            if rejected > MAX_REJECTED_SHARE * (accepted + rejected):
                return "more than 5% of the window's events were rejected for their class, score or partition"
    return None


def _add_counted(result: Result, snapshot: Snapshot, sums: Sums, model: int) -> Confusion:
    cells = sums.cells(model, Kind.CONFUSION)
    confusion = Confusion(
        cells, snapshot.binary, sums.cells(model, Kind.SQUARES) if snapshot.weighted else None
    )
    result.figures = {
        "window_pairs": sums.total(model, Kind.PAIRS) if snapshot.weighted else confusion.total,
        "window_coverage": snapshot.coverage.get(result.window),
    }
    result.figures |= _unless(result.withheld, confusion.figures())
    result.classes = _class_counts(confusion, snapshot)
    for code in () if snapshot.binary else confusion.classes:
        ratios = confusion.classes[code].ratios() | confusion.intervals(code)
        result.classes[snapshot.classes[code]] |= _unless(result.withheld, prefixed("class", ratios))
    if len(confusion.classes) <= MAX_CONFUSION_CLASSES and not any(OTHER in cell for cell in cells):
        result.confusion = {
            (snapshot.classes[actual], snapshot.classes[predicted]): cells.get((actual, predicted), 0)
            for actual in confusion.classes
            for predicted in confusion.classes
        }
    return confusion


def _class_counts(confusion: Confusion, snapshot: Snapshot) -> dict[str, Figures]:
    codes = [POSITIVE] if snapshot.binary else confusion.classes
    return {snapshot.classes[code]: confusion.classes[code].counts() for code in codes}


def _add_slices(result: Result, snapshot: Snapshot, sums: Sums, model: int) -> None:
    for code in sums.slices(model):
        if code in snapshot.slices:  # not so for a slice that has left the config
            confusion = Confusion(sums.cells(model, Kind.CONFUSION, code), snapshot.binary)
            pairs = sums.total(model, Kind.PAIRS, code) if snapshot.weighted else confusion.total
            figures = {"window_pairs": pairs} | _unless(result.withheld, confusion.headline())
            result.slices[snapshot.slices[code]] = SliceResult(figures, _class_counts(confusion, snapshot))


def _add_scored(result: Result, snapshot: Snapshot, sums: Sums, model: int, confusion: Confusion) -> None:
    scored, unusable = sums.total(model, Kind.BINS), sums.total(model, Kind.UNUSABLE_SCORES)
    if unusable > MAX_UNUSABLE_SHARE * (scored + unusable):
        result.scores_withheld = "more than 1% of the window's scores were not numbers within `score_range`"
    if not scored or result.withheld or result.scores_withheld:
        return
    mean_weight = sums.total(model, Kind.SQUARES) / confusion.total if snapshot.weighted else 1
    curve = result.curve = Curve(snapshot.bins, *sums.histogram(model), mean_weight)
    result.thresholds = dict(zip(snapshot.thresholds, curve.outcomes(list(snapshot.thresholds)), strict=True))
    own_cells = sums.cells(model, Kind.THRESHOLDS)
    for threshold, code in snapshot.thresholds.items():
        if code is not None:
            result.thresholds[threshold] = Outcomes(
                *(own_cells.get((code, cell), 0) for cell in (3, 1, 2, 0))
            )
    result.figures |= curve.ranking() | {"best_f1_threshold": curve.best_f1_threshold(result.thresholds)}
    if (snapshot.bins.low, snapshot.bins.high) == PROBABILITY:
        result.figures |= {
            "brier_score": sums.total(model, Kind.BRIER) / scored,
            "log_loss": sums.total(model, Kind.LOG_LOSS) / scored,
            "calibration_error": curve.calibration_error(),
        }


def threshold_name(threshold: float) -> str:
    return repr(threshold).removesuffix(".0")


def prefixed(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix}_{name}": value for name, value in figures.items()}


def _unless(withheld: str | None, figures: Figures) -> Figures:
    return dict.fromkeys(figures) if withheld else figures
