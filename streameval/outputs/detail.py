"""Gathers all that is known of one model version in one window, for the page's API."""

from itertools import islice

from streameval.core.drops.detection import drop_statuses
from streameval.core.figures.confusion import design_effect, f1_interval
from streameval.core.late import LateLabels
from streameval.core.predicted import EarlierScores
from streameval.core.results import Result
from streameval.core.saving import Json
from streameval.core.snapshot import Snapshot
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import Sums
from streameval.core.trend import trend
from streameval.outputs.status import Status

MAX_ROWS = 50  # of classes, slices and drops


def detail(status: Status, model: int, window: str) -> Json:
    snapshot = status.snapshot
    late, sums = LateLabels(snapshot), Sums(snapshot.windows[window].of_models(model))
    result = Result(snapshot, sums, model, window, EarlierScores(snapshot), late)
    effect = _design_effect(snapshot, model, window)
    slices = [
        {
            "slice": name,
            "value": value,
            **one.figures,
            "at_best": snapshot.task.at_best([*one.classes.values()], effect),
        }
        for (name, value), one in result.slices.items()
    ]
    ranked_classes = [
        {"class": name, **figures, "at_best": f1_interval(figures, effect)["f1_upper"]}
        for name, figures in result.detail_classes.items()
    ]
    figures = result.figures
    for counts in () if result.withheld else result.headline_classes.values():
        interval = f1_interval(counts, effect)
        figures = figures | (dict.fromkeys(interval) if figures["f1"] is None else interval)
    return {
        "withheld": result.withheld,
        "scores_withheld": result.scores_withheld,
        "figure_withheld": [one._asdict() for one in result.causes],
        "figure_provisional": result.provisional,
        "estimates_waiting": late.waits_for_slow_labels(model),
        "labels_past_wait": _past_wait(late, model),
        "drops_unjudged": snapshot.unjudged.get(model, []),
        "positive": next(iter(result.headline_classes), None),
        "figures": figures,
        "course": [] if result.withheld else _course(snapshot, model, late),
        "confusion": _matrix(result),
        "curve": _curve(result, status.config.score_threshold),
        "classes": _worst(ranked_classes, result),
        "slices": _worst(slices, result),
        "drops": _drops(snapshot, model),
        "predicted_share": result.predicted.shares(),
    }


def _design_effect(snapshot: Snapshot, model: int, window: str) -> float:
    """Of the figure that slices are ranked by. They keep no squares, so they borrow it from the whole."""
    if not snapshot.weighted:
        return 1
    sums = Sums(snapshot.windows[window].of_models(model))
    terms = []
    for kind in (Kind.CONFUSION, Kind.SQUARES):
        confusion = snapshot.task.confusion(sums.cells(model, kind))
        terms += [snapshot.task.successes(confusion), confusion.wrong]
    return design_effect(*terms)


def _course(snapshot: Snapshot, model: int, late: LateLabels) -> list[Json]:
    return [
        {
            "start_ms": start_ms,
            "end_ms": end_ms,
            **figures,
            "provisional": late.provisional_between(model, start_ms, end_ms),
        }
        for start_ms, end_ms, figures in trend(snapshot, model)
    ]


def _past_wait(late: LateLabels, model: int) -> list[Json]:
    largest = sorted(late.past_wait(model).items(), key=lambda item: -item[1])[:MAX_ROWS]
    return [{"class": name, "outcome": outcome, "share": share} for (name, outcome), share in largest]


def _worst(rows: list[Json], result: Result) -> Json:
    """Ranked by an interval's upper end, which a handful of pairs cannot bring down."""
    ranked = sorted(rows, key=lambda row: (row["at_best"] is None, row["at_best"]))
    return {"total": len(rows), "worst": [] if result.withheld else ranked[:MAX_ROWS]}


def _matrix(result: Result) -> Json | None:
    names = sorted({actual for actual, _ in result.confusion})
    rows = [[result.confusion[actual, predicted] for predicted in names] for actual in names]
    return {"classes": names, "rows": rows} if names else None


def _curve(result: Result, threshold: float) -> list[Json] | None:
    if not (curve := result.curve):
        return None
    marked = [one for one in (threshold, result.figures["best_f1_threshold"]) if one is not None]
    # Counts are exact only at the edges of bins, and at configured thresholds, which have cells of their own.
    edges = [*curve.bins.hundredths.tolist(), *(one for one in marked if one in curve.bins.edges)]
    outcomes = dict(zip(edges, curve.outcomes(edges), strict=True)) | result.thresholds
    return [{"threshold": at, **one.counts(), **one.ratios()} for at, one in sorted(outcomes.items())]


def _drops(snapshot: Snapshot, model: int) -> list[Json] | None:
    """None where no drop stands and none could be seen."""
    drops = (
        {"class": status.class_name, "rate": rate, **drop._asdict()}
        for status in drop_statuses(snapshot, model)
        for rate, drop in status.drops.items()
        if drop
    )
    return list(islice(drops, MAX_ROWS)) or (None if model in snapshot.unjudged else [])
