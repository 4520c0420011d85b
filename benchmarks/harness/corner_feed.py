"""Sends a corner's events, and checks a page against what was sent."""

import time
from collections import Counter
from random import Random

import numpy as np

from benchmarks.harness.contenders import total
from benchmarks.harness.corner_inputs import Corner, as_json
from benchmarks.harness.measure import BenchmarkError
from benchmarks.harness.producer import Producer
from benchmarks.harness.templates import Values
from benchmarks.harness.workload import CELLS
from tests.support.metrics import Metrics

CHUNK_EVENTS = 20_000
# Sizes are multiples of this, so that a count window's edge never falls among events of one time.
EVENTS_A_MS = 1000
AGE_MS = 10_000


class Feed:
    def __init__(self, corner: Corner, brokers: str, topic: str) -> None:
        self._corner, self._topic = corner, topic
        self._producer = Producer(brokers, corner.batch_limit_bytes, corner.codec)
        self._random, self._draws = Random(0), np.random.default_rng(0)
        self._pool = corner.pool_events and self._make(corner.pool_events)
        self._start_ms = int(time.time() * 1000) - AGE_MS
        self.pairs: list[tuple | None] = []  # model, version, label and prediction; None for a bad event

    def send(self, events: int) -> None:
        for start in range(0, events, CHUNK_EVENTS):
            size = min(CHUNK_EVENTS, events - start)
            values, pairs = self._pool or self._make(size)
            rows = self._draws.integers(len(pairs), size=size) if self._pool else np.arange(size)
            times_ms = self._start_ms + (len(self.pairs) + np.arange(size)) // EVENTS_A_MS
            self._producer.send(self._topic, Values(values.padded[rows], values.lengths[rows]), times_ms)
            self.pairs += map(pairs.__getitem__, rows.tolist())

    def close(self) -> None:
        self._producer.close()

    def _make(self, size: int) -> tuple[Values, list[tuple | None]]:
        events = [self._corner.event(self._random) for _ in range(size)]
        texts = [event if isinstance(event, bytes) else as_json(event) for event in events]
        pairs = [
            None
            if isinstance(event, bytes)
            else (event["model"], event["version"], event["label"], event["prediction"])
            for event in events
        ]
        padded = np.array(texts, "S").view(np.uint8).reshape(size, -1)
        return Values(padded, np.array(list(map(len, texts)))), pairs

    def check(self, name: str, page: str, monitors: list[str]) -> None:
        """A peer has no monitors."""
        expected: Counter[tuple] = Counter()
        for window in self._corner.windows:
            held = Counter(self.pairs[-window:] if isinstance(window, int) else self.pairs)
            del held[None]
            for (model, version, label, prediction), count in held.items():
                for cell, class_ in self._cells(label, prediction):
                    for monitor in monitors or [""]:
                        expected[cell, monitor, model, version, str(window), str(class_)] += count
        metrics = Metrics.parse(page)
        served = Counter(
            {
                (
                    cell,
                    of.get("monitor", ""),
                    of["model"],
                    of["version"],
                    of["window"],
                    of.get("class", "1"),
                ): value
                for metric, of, value, *_ in metrics.samples
                if (cell := metric.removeprefix("streameval_")) in CELLS[self._is_multiclass :]
            }
        )
        if monitors:
            served["rejected",] = total(page, "rejected_events_total")
            expected["rejected",] = self.pairs.count(None) * len(monitors)
        if "slices" in self._corner.monitor:
            served["in slices",] = total(page, "slice_window_pairs")
            expected["in slices",] = len(self.pairs) * len(self._corner.windows)
        if wrong := [key for key in served | expected if served[key] != expected[key]]:
            raise BenchmarkError(
                f"{name} has {len(wrong)} wrong counts: "
                f"{wrong[0]} is {served[wrong[0]]:,.0f}, not {expected[wrong[0]]:,}"
            )

    @property
    def _is_multiclass(self) -> bool:
        """Then true negatives, which follow from the other cells, are not checked."""
        return self._corner.monitor.get("task") == "multiclass"

    def _cells(self, label: int, prediction: int) -> list[tuple[str, int]]:
        if not self._is_multiclass:
            return [(CELLS[2 * label + prediction], 1)]
        if label == prediction:
            return [("true_positives", label)]
        return [("false_negatives", label), ("false_positives", prediction)]
