"""Declares a metric: its name, its labels and its help text."""

from dataclasses import dataclass

MONITOR = ("monitor",)
QUALITY = (*MONITOR, "model", "version", "window")
CLASS = (*QUALITY, "class")


@dataclass(frozen=True)
class MetricSpec:
    labels: tuple[str, ...]
    help: str


def metrics_with(labels: tuple[str, ...], **helps: str) -> dict[str, MetricSpec]:
    return {name: MetricSpec(labels, text) for name, text in helps.items()}


def interval_metrics(labels: tuple[str, ...], *names: str) -> dict[str, MetricSpec]:
    return {
        f"{name}_{end}": MetricSpec(labels, f"{end.title()} end of the 95% Wilson interval of {name}.")
        for name in names
        for end in ("lower", "upper")
    }
