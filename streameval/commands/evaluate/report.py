"""Writes an evaluation as a report for a terminal."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from streameval.config.durations import describe_duration
from streameval.core.figures.confusion import Figures
from streameval.core.results import Result, threshold_name
from streameval.core.tasks.task import Task
from streameval.outputs.terminal import HEADLINE, figure, literal, quality_table

if TYPE_CHECKING:
    from streameval.commands.evaluate.evaluator import Evaluation
    from streameval.commands.evaluate.replay import Replay

RATIOS = ("precision", "recall", "f1")
MAX_ALERTS = 50
ESTIMATED = "estimated_"


def report(evaluation: "Evaluation") -> Iterator[RenderableType]:
    yield from _assumed(evaluation)
    for result in evaluation.whole:
        yield from _whole(result, evaluation.task)
        own = (
            one for one in evaluation.windows if (one.model, one.version) == (result.model, result.version)
        )
        if any(one.lateness.withheld or one.provisional for one in own):
            yield Text(
                "These are of the labels so far. Those still to come may change them: see the windows."
            )
    if evaluation.windows:
        moment = "the last row" if evaluation.end_ms is None else f"{_moment(evaluation.end_ms)} UTC"
        yield _heading(f"Windows as of {moment}")
        yield quality_table(evaluation.windows, marked=True)
        yield from _caveats(evaluation.windows)
    yield from _estimates([*evaluation.whole, *evaluation.windows])
    if evaluation.replay:
        yield from _drops(evaluation.replay)
    else:
        yield Text(
            "To replay windows and drop alerts, name the events' time: --field timestamp=COLUMN", "dim"
        )


def _assumed(evaluation: "Evaluation") -> Iterator[RenderableType]:
    labels, waiting = evaluation.config.labels, evaluation.waiting
    if not labels or labels.default is None:
        return
    default = "right" if labels.default == "$prediction" else f"class {labels.default}"
    if not waiting:
        yield literal(
            f"A prediction with no label counts as {default}. This assumes that all labels have come."
        )
        return
    yield literal(
        f"A prediction with no label within {describe_duration(labels.wait_ms)} counts as {default}."
    )
    if waiting.predictions:
        yield Text(
            f"Still waiting at the end, and so not among the pairs: {waiting.predictions:,} made after "
            f"{_moment(waiting.after_ms)} UTC.\nIf no more labels will come, add --labels-complete."
        )


def _caveats(results: list[Result]) -> Iterator[RenderableType]:
    for message in dict.fromkeys(cause.message for one in results for cause in one.causes):
        yield literal(f"Withheld: {message}.")
    if any(name in HEADLINE for one in results for name in one.provisional):
        yield Text("? marks a provisional figure: labels still to come may bias it.")


def _estimates(results: list[Result]) -> Iterator[RenderableType]:
    names = ["window_maturity", *(ESTIMATED + name for name in HEADLINE)]
    rows = [
        [one.model, one.version, one.window, *(_with_interval(one.figures, name) for name in names)]
        for one in results
        if any(one.figures.get(name) is not None for name in names)
    ]
    if rows:
        yield _heading("Estimated, not measured: each window's predictions once their labels are in")
        yield _table(["model", "version", "window"], ["share of labels in", *HEADLINE.values()], rows)


def _with_interval(figures: Figures, name: str) -> str:
    interval = _interval(figures, name)
    return figure(figures.get(name)) + (interval and f" ({interval})")


def _interval(figures: Figures, name: str) -> str:
    low, high = figures.get(f"{name}_lower"), figures.get(f"{name}_upper")
    return "" if low is None else f"{figure(low)} to {figure(high)}"


def _whole(result: Result, task: Task) -> Iterator[RenderableType]:
    figures = result.figures
    names = [
        f"{kind} {name}" for kind, name in (("model", result.model), ("version", result.version)) if name
    ]
    positive = "".join(f", positive class {name}" for name in result.headline_classes)
    yield _heading(f"{', '.join(names) or 'Whole file'}: {_amount(figures['window_pairs'])} pairs{positive}")
    for one in result.causes:
        yield Text(f"{one.sentence[0].upper()}{one.sentence[1:]}.")
    yield _table(["figure"], ["value", "95% interval"], list(_figure_rows(figures, task)))
    if result.confusion:
        classes = sorted({actual for actual, _ in result.confusion})
        rows = [[one, *(_amount(result.confusion[one, other]) for other in classes)] for one in classes]
        yield _table(["actual \\ predicted"], classes, rows)
    if result.detail_classes:
        rows = [_class_row(name, figures) for name, figures in sorted(result.detail_classes.items())]
        yield _table(["class"], ["support", *RATIOS], rows)
    if result.thresholds:
        rows = [
            [threshold_name(threshold), *map(figure, outcomes.ratios().values())]
            for threshold, outcomes in result.thresholds.items()
        ]
        yield _table(["threshold"], RATIOS, rows)
    if result.slices:
        rows = [
            [*key, _amount(part.figures["window_pairs"]), *(figure(part.figures[name]) for name in HEADLINE)]
            for key, part in sorted(result.slices.items())
        ]
        yield _table(["slice", "value"], ["pairs", *HEADLINE], rows)


def _figure_rows(figures: Figures, task: Task) -> Iterator[list[str]]:
    for name, value in figures.items():
        if not name.startswith(("window_", ESTIMATED)) and not name.endswith(("_lower", "_upper")):
            yield [task.title(name), figure(value), _interval(figures, name)]


def _class_row(name: str, figures: Figures) -> list[str]:
    support = (figures["true_positives"] or 0) + (figures["false_negatives"] or 0)
    return [name, _amount(support), *(figure(figures[f"class_{ratio}"]) for ratio in RATIOS)]


def _drops(replay: "Replay") -> Iterator[RenderableType]:
    yield _heading("Drop alerts" if replay.alerts else "The drop alert would not have fired")
    for alert in replay.alerts[:MAX_ALERTS]:
        owner = " ".join(filter(None, (alert.model, alert.version)))
        end = f"cleared {_moment(alert.cleared_ms)}" if alert.cleared_ms else "still firing at the end"
        yield literal(
            f"  {_moment(alert.fired_ms)}  {alert.rate} of class {alert.class_name}"
            f"{owner and f' for {owner}'} dropped "
            f"from {figure(alert.drop.before)} to {figure(alert.drop.since)}"
        )
        yield Text(f"    began about {_moment(alert.drop.began_ms)}, {end}")
    if len(replay.alerts) > MAX_ALERTS:
        yield Text(f"  and {len(replay.alerts) - MAX_ALERTS:,} more, which --json lists")
    labels = (
        "Each label came at its own time."
        if replay.late_labels
        else "Labels are taken to have come at once. If they did not, name both times: delay can look "
        "like a drop."
    )
    yield Text(
        f"Checked at {replay.checks:,} moments, each against the {describe_duration(replay.history_ms)} "
        f"before it, in steps of {describe_duration(replay.step_ms)}.\n{labels}",
        "dim",
    )


def _table(names: Sequence[str], numbers: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for title in names:
        table.add_column(literal(title))
    for title in numbers:
        table.add_column(literal(title), justify="right")
    for row in rows:
        table.add_row(*map(literal, row))
    return table


def _heading(text: str) -> Text:
    return Text.assemble(literal(text), style="bold")


def _amount(value: float | None) -> str:
    return f"{value or 0:,.2f}".removesuffix(".00")


def _moment(time_ms: int) -> str:
    return str(np.datetime64(time_ms // 1000, "s")).replace("T", " ")
