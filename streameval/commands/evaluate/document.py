"""Writes an evaluation as the JSON that `evaluate --json` prints."""

from collections import defaultdict
from typing import TYPE_CHECKING

from streameval.core.figures.confusion import Figures, prefixed
from streameval.core.results import Result, SliceResult, threshold_name
from streameval.core.saving import Json
from streameval.core.tasks.task import Task

if TYPE_CHECKING:
    from streameval.commands.evaluate.evaluator import Evaluation
    from streameval.commands.evaluate.replay import Alert


def document(evaluation: "Evaluation") -> Json:
    task = evaluation.task
    entries: dict[tuple[str, str], Json] = {
        (one.model, one.version): {"model": one.model, "version": one.version}
        | _result(one, task)
        | {"windows": {}, "drops": []}
        for one in evaluation.whole
    }
    for one in evaluation.windows:
        entries[one.model, one.version]["windows"][one.window] = _result(one, task)
    for alert in evaluation.replay.alerts if evaluation.replay else ():
        entries[alert.model, alert.version]["drops"].append(_alert(alert))
    waiting = {"waiting_predictions": evaluation.waiting.predictions} if evaluation.waiting else {}
    return {"results": list(entries.values()), "rejected": evaluation.rejected} | waiting


def _result(result: Result, task: Task) -> Json:
    figures = result.figures | {name: result.figures.get(name) for name in task.score_figures}
    del figures["window_coverage"]
    confusion: Json = defaultdict(dict)
    for (actual, predicted), amount in result.confusion.items():
        confusion[actual][predicted] = _number(amount)
    slices: Json = defaultdict(dict)
    for (name, value), part in result.slices.items():
        slices[name][value] = _plain(prefixed("slice", part.figures)) | _classes(part, "slice_")
    thresholds = {
        threshold_name(threshold): prefixed("threshold", outcomes.ratios())
        for threshold, outcomes in result.thresholds.items()
    }
    slice_shares: Json = defaultdict(dict)
    for (name, value), shares in result.predicted.slice_shares().items():
        slice_shares[name][value] = shares
    detail: Json = {"confusion": confusion, "thresholds": thresholds, "slices": slices}
    detail |= {"predicted_share": result.predicted.shares(), "slice_predicted_share": slice_shares}
    withheld: Json = {
        "withheld": result.withheld or result.scores_withheld,
        "figure_withheld": [one._asdict() for one in result.causes],
        "figure_provisional": list(result.provisional),
    }
    return _plain(figures) | _classes(result) | detail | withheld


def _classes(result: Result | SliceResult, prefix: str = "") -> Json:
    plain = {name: _plain(figures, prefix) for name, figures in sorted(result.classes.items())}
    return {key: value for name in result.headline_classes for key, value in plain[name].items()} | {
        "classes": plain
    }


def _plain(figures: Figures, prefix: str = "") -> Json:
    """Counts without a decimal point."""
    return {
        prefix + name: _number(value)
        if name.endswith(("_pairs", "_predictions", "_positives", "_negatives"))
        else value
        for name, value in figures.items()
    }


def _number(value: float | None) -> float | None:
    return int(value) if value is not None and value == int(value) else value


def _alert(alert: "Alert") -> Json:
    return {
        "metric": alert.rate,
        "class": alert.class_name,
        "before": alert.drop.before,
        "since": alert.drop.since,
        "provisional": alert.drop.provisional,
        "start_timestamp_seconds": alert.drop.began_ms / 1000,
        "fired_timestamp_seconds": alert.fired_ms / 1000,
        "cleared_timestamp_seconds": alert.cleared_ms and alert.cleared_ms / 1000,
    }
