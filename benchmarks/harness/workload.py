"""Seeded events, and the counts that a contender must arrive at."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.harness.templates import ID, PROBABILITY, Templates, Values

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
DEFAULT_WINDOWS_S = {"5m": 5 * MINUTE_S, "1h": HOUR_S, "24h": DAY_S}

MODELS = ["fraud", "churn", "spam", "ranking"]
MODEL_VERSIONS = list(product(MODELS, ["v1", "v2", "v3", "v4", "v5"]))
SLICES = list(product(["eu-west", "us-east", "us-west", "ap-south"], ["web", "ios", "android"]))
# In the order of 2 * label + prediction.
CELLS = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
CHUNK_EVENTS = 100_000


def event_templates(label_field: str) -> Templates:
    """By cell, then slice. `label_field` is a JSON member, in which `{label}` stands for the label."""
    return Templates(
        [
            f'{{"id":"request-{ID}","model":"{model}","version":"{version}","prediction":{prediction},'
            f'{label_field.format(label=label)},"probability":0.{PROBABILITY},'
            f'"region":"{region}","channel":"{channel}"}}'
            for (model, version), label, prediction, (region, channel) in product(
                MODEL_VERSIONS, (0, 1), (0, 1), SLICES
            )
        ]
    )


PAIRS = event_templates('"label":{label}')


def draw(
    templates: Templates, size: int, random: np.random.Generator
) -> tuple[Values, np.ndarray, np.ndarray]:
    """Events, their ids, and their cells: 4 * model version + 2 * label + prediction."""
    ids = random.integers(1 << 63, size=size)
    probability_ppm = (random.random(size) ** 3 * 1e6).astype(int)
    predictions = probability_ppm >= 500_000
    labels = random.integers(1_000_000, size=size) < probability_ppm
    cells = 4 * random.integers(len(MODEL_VERSIONS), size=size) + 2 * labels + predictions
    chosen = cells * len(SLICES) + random.integers(len(SLICES), size=size)
    return templates.fill(chosen, ids, probability_ppm), ids, cells


class Series(NamedTuple):
    cell: str
    model: str
    version: str
    window: str


class Period(NamedTuple):
    """A share of the events, spread evenly between two ages."""

    share: float
    oldest_s: float
    newest_s: float


# One period for each default window, far from the edges so that the right counts hold for minutes.
DEFAULT_PERIODS = (
    Period(0.2, 6 * HOUR_S + 10, 6 * HOUR_S),
    Period(0.2, 30 * MINUTE_S + 10, 30 * MINUTE_S),
    Period(0.6, 10, 0),
)


class Chunk(NamedTuple):
    values: Values
    ages_s: np.ndarray
    counts: Counter[Series]
    is_labels: bool = False


@dataclass(frozen=True)
class Workload:
    events: int
    periods: tuple[Period, ...] = DEFAULT_PERIODS
    windows_s: dict[str, int] = field(default_factory=DEFAULT_WINDOWS_S.copy)
    seed: int = 0
    templates: Templates = PAIRS

    @property
    def counts_hold_for_s(self) -> float:
        """How long until the first event leaves a window."""
        return min(
            length_s - period.oldest_s
            for length_s, period in product(self.windows_s.values(), self.periods)
            if period.newest_s < length_s
        )

    @property
    def pending(self) -> int:
        """Predictions that get no label."""
        return 0

    @property
    def period_sizes(self) -> list[int]:
        ends = np.rint(np.cumsum([period.share for period in self.periods]) * self.events).astype(int)
        return np.diff(ends, prepend=0).tolist()

    def chunks(self) -> Iterator[Chunk]:
        """The events, each topic's oldest first."""
        random = np.random.default_rng(self.seed)
        for period, size in zip(self.periods, self.period_sizes, strict=True):
            all_ages_s = np.linspace(period.oldest_s, period.newest_s, size)
            for start in range(0, size, CHUNK_EVENTS):
                ages_s = all_ages_s[start : start + CHUNK_EVENTS]
                values, _, cells = draw(self.templates, len(ages_s), random)
                yield Chunk(values, ages_s, self.counts(cells, ages_s))

    def counts(self, cells: np.ndarray, ages_s: np.ndarray) -> Counter[Series]:
        counts: Counter[Series] = Counter()
        for window, length_s in self.windows_s.items():
            for index, count in enumerate(np.bincount(cells[ages_s < length_s]).tolist()):
                counts[Series(CELLS[index % 4], *MODEL_VERSIONS[index // 4], window)] = count
        return counts
