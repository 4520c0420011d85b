"""Tables for a terminal."""

from collections.abc import Iterable

from rich import box
from rich.table import Table
from rich.text import Text

from streameval.core.results import Result

HEADLINE = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "f1": "F1"}


def literal(name: str) -> Text:
    """Users' text, with neither markup nor control characters taking effect."""
    return Text(name if name.isprintable() else repr(name))


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def estimate(result: Result, name: str) -> str:
    """Always with a tilde and an interval, so that it cannot pass for a measurement."""
    value, lower, upper = (result.figures.get(f"estimated_{name}{end}") for end in ("", "_lower", "_upper"))
    return "-" if value is None else f"~{value:.2f} ({lower:.2f}-{upper:.2f})"


def measurement(result: Result, name: str) -> str:
    if any(name in cause.figures for cause in result.causes):
        return "withheld"
    return figure(result.figures[name]) + "?" * (name in result.provisional)


def recall_table(results: Iterable[Result]) -> Table:
    """Of one model with a join: what its labels say so far, beside what they are expected to say."""
    table = Table("version", "window", box=box.SIMPLE_HEAD, pad_edge=False)
    for title in ("pairs", "measured\nprecision", "measured\nrecall", "estimated\nrecall", "labels\nin"):
        table.add_column(title, justify="right")
    for result in results:
        maturity = result.figures.get("window_maturity")
        table.add_row(
            *map(literal, (result.version, result.window)),
            f"{result.figures['window_pairs']:,.0f}",
            *(measurement(result, name) for name in ("precision", "recall")),
            Text(estimate(result, "recall"), "italic"),
            "-" if maturity is None else f"{maturity:.0%}",
        )
    return table


def quality_table(results: Iterable[Result], marked: bool = False) -> Table:
    table = Table("model", "version", "window", box=box.SIMPLE_HEAD)
    for title in ("pairs", *HEADLINE.values()):
        table.add_column(title, justify="right")
    for result in results:
        table.add_row(
            *map(literal, (result.model, result.version, result.window)),
            f"{result.figures['window_pairs']:,.0f}",
            *(measurement(result, name) if marked else figure(result.figures[name]) for name in HEADLINE),
        )
    return table
