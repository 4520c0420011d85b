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


def quality_table(results: Iterable[Result]) -> Table:
    table = Table("model", "version", "window", box=box.SIMPLE_HEAD)
    for title in ("pairs", *HEADLINE.values()):
        table.add_column(title, justify="right")
    for result in results:
        table.add_row(
            *map(literal, (result.model, result.version, result.window)),
            f"{result.figures['window_pairs']:,.0f}",
            *(figure(result.figures[name]) for name in HEADLINE),
        )
    return table
