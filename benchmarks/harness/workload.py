"""Seeded events, and the counts that a contender must arrive at."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
DEFAULT_WINDOWS_S = {"5m": 5 * MINUTE_S, "1h": HOUR_S, "24h": DAY_S}

MODELS = ["fraud", "churn", "spam", "ranking"]
MODEL_VERSIONS = list(product(MODELS, ["v1", "v2", "v3", "v4", "v5"]))
SLICES = list(product(["eu-west", "us-east", "us-west", "ap-south"], ["web", "ios", "android"]))
# In the order of 2 * label + prediction.
CELLS = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
CHUNK_EVENTS = 100_000

# Formatting only the id and the probability for each event is what keeps generation fast.
TEMPLATES = [
    (
        f'{{"id":"request-%016x","model":"{model}","version":"{version}","prediction":{prediction},'
        f'"label":{label},"probability":0.%06d,"region":"{region}","channel":"{channel}"}}'
    ).encode()
    for (model, version), label, prediction, (region, channel) in product(
        MODEL_VERSIONS, (0, 1), (0, 1), SLICES
    )
]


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
    values: list[bytes]
    ages_s: np.ndarray
    counts: Counter[Series]


@dataclass(frozen=True)
class Workload:
    events: int
    periods: tuple[Period, ...] = DEFAULT_PERIODS
    windows_s: dict[str, int] = field(default_factory=DEFAULT_WINDOWS_S.copy)
    seed: int = 0

    @property
    def counts_hold_for_s(self) -> float:
        """How long until the first event leaves a window."""
        return min(
            length_s - period.oldest_s
            for length_s, period in product(self.windows_s.values(), self.periods)
            if period.newest_s < length_s
        )

    def chunks(self) -> Iterator[Chunk]:
        """The events, oldest first."""
        random = np.random.default_rng(self.seed)
        ends = np.rint(np.cumsum([period.share for period in self.periods]) * self.events).astype(int)
        for period, size in zip(self.periods, np.diff(ends, prepend=0), strict=True):
            ages_s = np.linspace(period.oldest_s, period.newest_s, size)
            for start in range(0, size, CHUNK_EVENTS):
                yield self._chunk(ages_s[start : start + CHUNK_EVENTS], random)

    def _chunk(self, ages_s: np.ndarray, random: np.random.Generator) -> Chunk:
        size = len(ages_s)
        ids = random.integers(1 << 63, size=size)
        probability_ppm = (random.random(size) ** 3 * 1e6).astype(int)
        predictions = probability_ppm >= 500_000
        labels = random.integers(1_000_000, size=size) < probability_ppm
        cells = 4 * random.integers(len(MODEL_VERSIONS), size=size) + 2 * labels + predictions
        templates = cells * len(SLICES) + random.integers(len(SLICES), size=size)
        rows = zip(templates.tolist(), ids.tolist(), probability_ppm.tolist(), strict=True)
        values = [TEMPLATES[template] % (id_, ppm) for template, id_, ppm in rows]

        counts: Counter[Series] = Counter()
        for window, length_s in self.windows_s.items():
            for index, count in enumerate(np.bincount(cells[ages_s < length_s]).tolist()):
                counts[Series(CELLS[index % 4], *MODEL_VERSIONS[index // 4], window)] = count
        return Chunk(values, ages_s, counts)
