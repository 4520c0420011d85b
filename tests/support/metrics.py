"""A /metrics page as a scraper sees it."""

from typing import Self

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample


class Metrics:
    """Names leave out `streameval_`. Labels narrow the match; write `class_` for the label `class`."""

    def __init__(self, samples: list[Sample]) -> None:
        self.samples = samples

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls([sample for family in text_string_to_metric_families(text) for sample in family.samples])

    def where(self, **labels: str) -> Self:
        wanted = {label.removesuffix("_"): value for label, value in labels.items()}
        return type(self)([sample for sample in self.samples if wanted.items() <= sample.labels.items()])

    def values(self, name: str, **labels: str) -> list[float]:
        return [
            sample.value for sample in self.where(**labels).samples if sample.name == f"streameval_{name}"
        ]

    def value(self, name: str, **labels: str) -> float | None:
        """The one matching series' value, or None when it is absent."""
        values = self.values(name, **labels)
        assert len(values) <= 1, f"{len(values)} series of {name} match {labels}"
        return values[0] if values else None

    def total(self, name: str, **labels: str) -> float:
        return sum(self.values(name, **labels))

    def counts(self, **labels: str) -> tuple[float | None, ...]:
        """TP, FP, FN and TN."""
        names = ("true_positives", "false_positives", "false_negatives", "true_negatives")
        return tuple(self.value(name, **labels) for name in names)


def of_pairs(samples):
    """Without the series that describe predictions, labelled or not."""
    names = (
        "window_predictions",
        "predicted_share",
        "predictions_shifted",
        "score_shift",
        "_maturity",
        "_provisional",
        "_past_wait_ratio",
    )
    return [one for one in samples if not one.name.endswith(names) and "_estimated_" not in one.name]
