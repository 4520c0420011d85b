"""Predictions on one topic, and later labels for some of them on another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.harness.templates import ID, Templates
from benchmarks.harness.workload import (
    CHUNK_EVENTS,
    HOUR_S,
    MINUTE_S,
    Chunk,
    Period,
    Workload,
    draw,
    event_templates,
)

PREDICTIONS = event_templates('"amount":42')
LABELS = Templates([f'{{"id":"request-{ID}","label":{label}}}' for label in (0, 1)])


@dataclass(frozen=True)
class JoinWorkload(Workload):
    """`events` counts both sides. Ids are random, and each has one prediction and at most one label."""

    # No pair is near a window's edge, so the counts hold for 35 minutes. The 5m window stays empty.
    periods: tuple[Period, ...] = (
        Period(0.4, 12 * HOUR_S, 2 * HOUR_S),
        Period(0.6, 25 * MINUTE_S, 10 * MINUTE_S),
    )
    label_share: float = 0.25

    @property
    def labels(self) -> int:
        return sum(int(size * self.label_share) for size in self.period_sizes)

    @property
    def predictions(self) -> int:
        return self.events - self.labels

    @property
    def pending(self) -> int:
        return self.predictions - self.labels

    def chunks(self) -> Iterator[Chunk]:
        random = np.random.default_rng(self.seed)
        for period, size in zip(self.periods, self.period_sizes, strict=True):
            labels = int(size * self.label_share)
            yield from self._period_chunks(period, size - labels, labels, random)

    def _period_chunks(
        self, period: Period, predictions: int, labels: int, random: np.random.Generator
    ) -> Iterator[Chunk]:
        ages_s = np.linspace(period.oldest_s, period.newest_s, predictions)
        is_labelled = random.permutation(np.arange(predictions) < labels)
        labelled = []
        for start in range(0, predictions, CHUNK_EVENTS):
            rows = slice(start, start + CHUNK_EVENTS)
            values, ids, cells = draw(PREDICTIONS, len(ages_s[rows]), random)
            labelled.append((ids[is_labelled[rows]], cells[is_labelled[rows]]))
            yield Chunk(values, ages_s[rows], Counter())

        # A label comes at any time from its prediction to the period's end, so the two orders differ.
        ids, cells = map(np.concatenate, zip(*labelled, strict=True))
        ages_s = random.uniform(period.newest_s, ages_s[is_labelled])
        oldest_first = np.argsort(-ages_s)
        for start in range(0, labels, CHUNK_EVENTS):
            rows = oldest_first[start : start + CHUNK_EVENTS]
            values = LABELS.fill(cells[rows] // 2 % 2, ids[rows])
            yield Chunk(values, ages_s[rows], self.counts(cells[rows], ages_s[rows]), is_labels=True)
