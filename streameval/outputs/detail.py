"""All that is known of one model version in one window, as plain values for JSON."""

from dataclasses import replace
from itertools import islice
from typing import Any

from streameval.core.confusion import Confusion, Figures, design_effect, wilson
from streameval.core.course import course
from streameval.core.drops import watches
from streameval.core.keys import POSITIVE, Kind
from streameval.core.results import Result, results
from streameval.core.snapshot import Snapshot
from streameval.core.sums import Sums
from streameval.status import Status

Document = dict[str, Any]

MAX_ROWS = 50  # of classes, slices and drops


def detail(status: Status, model: int, window: str) -> Document:
    snapshot = status.snapshot
    result = _result(snapshot, model, window)
    effect = _design_effect(snapshot, model, window)
    classes = {} if snapshot.binary else result.classes
    slices = [
        {"slice": name, "value": value, **one.figures, "at_best": _at_best(one.classes, snapshot, effect)}
        for (name, value), one in result.slices.items()
    ]
    ranked_classes = [
        {"class": name, **figures, "at_best": _f1_interval(figures, effect)["f1_upper"]}
        for name, figures in classes.items()
    ]
    figures = result.figures
    if snapshot.binary and not result.withheld:
        figures = figures | _f1_interval(result.classes[snapshot.classes[POSITIVE]], effect)
    return {
        "withheld": result.withheld,
        "scores_withheld": result.scores_withheld,
        "figure_withheld": [one._asdict() for one in result.causes],
        "drops_unjudged": snapshot.unjudged.get(model, []),
        "positive": snapshot.classes[POSITIVE] if snapshot.binary else None,
        "figures": figures,
        "course": [
            {"start_ms": point.start_ms, "end_ms": point.end_ms, **point.figures}
            for point in ([] if result.withheld else course(snapshot, model))
        ],
        "confusion": _matrix(result),
        "curve": _curve(result, status.config.score_threshold),
        "classes": _worst(ranked_classes, result),
        "slices": _worst(slices, result),
        "drops": _drops(snapshot, model),
    }


def _result(snapshot: Snapshot, model: int, window: str) -> Result:
    tally = snapshot.windows[window].of_models(model)
    return next(results(replace(snapshot, models={model: snapshot.models[model]}, windows={window: tally})))


def _design_effect(snapshot: Snapshot, model: int, window: str) -> float:
    """Of F1 for a binary task and of accuracy otherwise. Slices keep no squares, so they borrow it."""
    if not snapshot.weighted:
        return 1
    sums = Sums(snapshot.windows[window].of_models(model))
    terms = []
    for kind in (Kind.CONFUSION, Kind.SQUARES):
        confusion = Confusion(sums.cells(model, kind), snapshot.binary)
        terms += [confusion.classes[POSITIVE].tp if snapshot.binary else confusion.right, confusion.wrong]
    return design_effect(*terms)


def _f1_interval(counts: Figures, effect: float) -> Figures:
    """F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a share and so has a Wilson interval."""
    mistakes = _total([counts], "false_positives") + _total([counts], "false_negatives")
    bounds = wilson("f1", _total([counts], "true_positives"), mistakes, effect)
    return {name: bound and 2 * bound / (1 + bound) for name, bound in bounds.items()}


def _at_best(classes: dict[str, Figures], snapshot: Snapshot, effect: float) -> float | None:
    counts = list(classes.values())
    if snapshot.binary:
        return _f1_interval(counts[0], effect)["f1_upper"]
    right, wrong = _total(counts, "true_positives"), _total(counts, "false_negatives")
    return wilson("accuracy", right, wrong, effect)["accuracy_upper"]


def _total(counts: list[Figures], name: str) -> float:
    return sum(one[name] or 0 for one in counts)


def _worst(rows: list[Document], result: Result) -> Document:
    """Ranked by an interval's upper end, which a handful of pairs cannot bring down."""
    ranked = sorted(rows, key=lambda row: (row["at_best"] is None, row["at_best"]))
    return {"total": len(rows), "worst": [] if result.withheld else ranked[:MAX_ROWS]}


def _matrix(result: Result) -> Document | None:
    names = sorted({actual for actual, _ in result.confusion})
    rows = [[result.confusion[actual, predicted] for predicted in names] for actual in names]
    return {"classes": names, "rows": rows} if names else None


def _curve(result: Result, threshold: float) -> list[Document] | None:
    if not (curve := result.curve):
        return None
    marked = [one for one in (threshold, result.figures["best_f1_threshold"]) if one is not None]
    # Counts are exact only at the edges of bins, and at configured thresholds, which have cells of their own.
    edges = [*curve.bins.hundredths.tolist(), *(one for one in marked if one in curve.bins.edges)]
    outcomes = dict(zip(edges, curve.outcomes(edges), strict=True)) | result.thresholds
    return [{"threshold": at, **one.counts(), **one.ratios()} for at, one in sorted(outcomes.items())]


def _drops(snapshot: Snapshot, model: int) -> list[Document] | None:
    """None where no drop stands and none could be seen."""
    drops = (
        {"class": watch.class_name, "rate": rate, **vars(drop)}
        for watch in watches(snapshot, model)
        for rate, drop in watch.drops.items()
        if drop
    )
    return list(islice(drops, MAX_ROWS)) or (None if model in snapshot.unjudged else [])
