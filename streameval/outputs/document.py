"""An evaluation as the JSON that `evaluate --json` prints."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from streameval.core.confusion import Figures
from streameval.core.results import Result, prefixed, threshold_name

if TYPE_CHECKING:
    from streameval.evaluation.evaluator import Evaluation
    from streameval.evaluation.replay import Alert

Json = dict[str, Any]

FROM_SCORES = (
    *("roc_auc", "average_precision", "log_loss"),
    *("brier_score", "calibration_error", "best_f1_threshold"),
)


def document(evaluation: "Evaluation") -> Json:
    binary = evaluation.config.binary
    entries: dict[tuple[str, str], Json] = {
        (one.model, one.version): {"model": one.model, "version": one.version}
        | _result(one, binary)
        | {"windows": {}, "drops": []}
        for one in evaluation.whole
    }
    for one in evaluation.windows:
        entries[one.model, one.version]["windows"][one.window] = _result(one, binary)
    for alert in evaluation.replay.alerts if evaluation.replay else ():
        entries[alert.model, alert.version]["drops"].append(_alert(alert))
    return {"results": list(entries.values()), "rejected": evaluation.rejected}


def _result(result: Result, binary: bool) -> Json:
    figures = result.figures | {name: result.figures.get(name) for name in FROM_SCORES if binary}
    del figures["window_coverage"]
    confusion: Json = defaultdict(dict)
    for (actual, predicted), amount in result.confusion.items():
        confusion[actual][predicted] = _number(amount)
    slices: Json = defaultdict(dict)
    for (name, value), part in result.slices.items():
        slices[name][value] = _plain(prefixed("slice", part.figures)) | _classes(
            part.classes, binary, "slice_"
        )
    thresholds = {
        threshold_name(threshold): prefixed("threshold", outcomes.ratios())
        for threshold, outcomes in result.thresholds.items()
    }
    detail = {"confusion": confusion, "thresholds": thresholds, "slices": slices}
    withheld: Json = {
        "withheld": result.withheld or result.scores_withheld,
        "figure_withheld": [one._asdict() for one in result.causes],
    }
    return _plain(figures) | _classes(result.classes, binary) | detail | withheld


def _classes(classes: dict[str, Figures], binary: bool, prefix: str = "") -> Json:
    plain = {name: _plain(figures, prefix) for name, figures in sorted(classes.items())}
    return (next(iter(plain.values())) if binary else {}) | {"classes": plain}


def _plain(figures: Figures, prefix: str = "") -> Json:
    """Counts without a decimal point."""
    return {
        prefix + name: _number(value) if name.endswith(("_pairs", "_positives", "_negatives")) else value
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
        "start_timestamp_seconds": alert.drop.began_ms / 1000,
        "fired_timestamp_seconds": alert.fired_ms / 1000,
        "cleared_timestamp_seconds": alert.cleared_ms and alert.cleared_ms / 1000,
    }
