"""Steady traffic in which model versions and slice values come and go, and the counts that it must leave."""

from collections import Counter, deque
from collections.abc import Callable

import numpy as np

from benchmarks.harness.fast_clock import FastClock
from benchmarks.harness.measure import BenchmarkError
from benchmarks.harness.producer import Producer
from benchmarks.harness.templates import Values
from benchmarks.harness.topics import labels_topic
from streameval.config.durations import DAY_MS, HOUR_MS
from tests.support.metrics import Metrics

WINDOWS_MS = {"1h": HOUR_MS, "6h": 6 * HOUR_MS, "24h": DAY_MS}
NEW_VERSION_MS, LIVE_VERSIONS = 3 * HOUR_MS, 2
NEW_CAMPAIGN_MS, LIVE_CAMPAIGNS = HOUR_MS // 2, 8
LABELLED_SHARE, LONGEST_DELAY_MS = 0.7, 3 * HOUR_MS
FORGOTTEN_AFTER_MS = 2 * DAY_MS
ROW = np.dtype([(name, np.int64) for name in ("time_ms", "id", "version", "label", "prediction", "campaign")])


class Stream:
    """One monitor's events. With `joined`, labels follow on a topic of their own."""

    def __init__(self, topic: str, clock: FastClock, events_per_s: int, classes: int, joined: bool) -> None:
        self.topic, self.sent = topic, 0
        self._clock, self._classes, self._joined = clock, classes, joined
        self._gap_ms = max(1, int(clock.speed * 1000 / events_per_s))  # no two events share a time
        self._next_ms = clock.first_ms
        self._random = np.random.default_rng(classes)
        self._awaiting_label = np.empty(0, ROW)
        self._pairs: deque[np.ndarray] = deque()

    def send_until(self, now_ms: int, producer: Producer) -> None:
        times_ms = np.arange(self._next_ms, now_ms, self._gap_ms)
        self._next_ms += len(times_ms) * self._gap_ms
        pairs = events = self._off_the_edges(self._draw(times_ms))
        self._send(producer, self.topic, events, self._event)
        if self._joined:
            labels = events[self._random.random(len(events)) < LABELLED_SHARE]
            labels["time_ms"] += self._random.integers(LONGEST_DELAY_MS, size=len(labels))
            waiting = np.concatenate([self._awaiting_label, self._off_the_edges(labels)])
            is_due = waiting["time_ms"] < now_ms
            pairs, self._awaiting_label = np.sort(waiting[is_due], order="time_ms"), waiting[~is_due]
            self._send(producer, labels_topic(self.topic), pairs, _label)
        if len(pairs):
            self._pairs.append(pairs)
        while self._pairs and self._pairs[0]["time_ms"][-1] < now_ms - FORGOTTEN_AFTER_MS:
            self._pairs.popleft()

    def _draw(self, times_ms: np.ndarray) -> np.ndarray:
        rows, age_ms = np.empty(len(times_ms), ROW), times_ms - self._clock.first_ms

        def below(limit: int) -> np.ndarray:
            return self._random.integers(limit, size=len(rows))

        rows["time_ms"], rows["id"], rows["label"] = times_ms, below(1 << 62), below(self._classes)
        rows["version"] = age_ms // NEW_VERSION_MS + below(LIVE_VERSIONS)
        rows["campaign"] = age_ms // NEW_CAMPAIGN_MS + below(LIVE_CAMPAIGNS)
        rows["prediction"] = np.where(below(10) < 7, rows["label"], below(self._classes))
        return rows

    def _off_the_edges(self, rows: np.ndarray) -> np.ndarray:
        """A window may hold a step more than its length. With no events there, the last counts are exact."""
        for length_ms in WINDOWS_MS.values():
            past_ms = self._clock.last_ms - rows["time_ms"] - length_ms
            rows = rows[(past_ms < 0) | (past_ms > length_ms // 60)]
        return rows

    def _event(self, _: int, id_: int, version: int, label: int, prediction: int, campaign: int) -> str:
        score = f',"score":{(prediction + id_ % 1000 / 1000) / 2}' if self._classes == 2 else ""
        truth = "" if self._joined else f',"label":{label}'
        return (
            f'{{"id":"{id_:x}","model":"soak","version":"v{version}","prediction":{prediction}{truth}{score},'
            f'"campaign":"c{campaign}"}}'
        )

    def _send(self, producer: Producer, topic: str, rows: np.ndarray, text: Callable[..., str]) -> None:
        if texts := [text(*row) for row in rows.tolist()]:
            padded = np.array(texts, "S").view(np.uint8).reshape(len(texts), -1)
            producer.send(topic, Values(padded, np.array(list(map(len, texts)))), rows["time_ms"].copy())
            self.sent += len(texts)

    def check(self, metrics: Metrics, monitor: dict) -> int:
        """Once the clock has stopped. Returns the number of counts compared."""
        name, pairs = monitor["name"], np.concatenate(self._pairs)
        metrics, ages_ms = metrics.where(monitor=name), self._clock.last_ms - pairs["time_ms"]
        live, recent = (set(pairs["version"][ages_ms < age].tolist()) for age in (DAY_MS, FORGOTTEN_AFTER_MS))
        shown = {
            int(sample.labels["version"][1:]) for sample in metrics.samples if "version" in sample.labels
        }
        if stale := shown - recent:
            raise BenchmarkError(f"{name} still shows {len(stale)} versions that were idle for two days")
        figures = [("rejected events", metrics.total("rejected_events_total"), 0)]
        for window in monitor["windows"]:
            for version in live:
                own = pairs["version"] == version
                held = (
                    pairs[own & (ages_ms < WINDOWS_MS[window])]
                    if window in WINDOWS_MS
                    else pairs[own][-window:]
                )
                served = metrics.where(version=f"v{version}", window=str(window))
                for metric, labels, count in self._expected(held, "slices" in monitor):
                    what = f"{metric} {labels} of v{version} in the window {window}"
                    figures.append((what, served.total(metric, **labels), count))
        for what, value, count in figures:
            if value != count:
                raise BenchmarkError(f"{name} has {value:,.0f} for {what}, not {count:,}")
        return len(figures)

    def _expected(self, held: np.ndarray, is_sliced: bool) -> list[tuple[str, dict[str, str], int]]:
        expected = [("window_pairs", {}, len(held))]
        for class_ in [1] if self._classes == 2 else range(self._classes):
            actual, predicted = held["label"] == class_, held["prediction"] == class_
            cells = {
                "true_positives": actual & predicted,
                "false_positives": ~actual & predicted,
                "false_negatives": actual & ~predicted,
            }
            expected += [(cell, {"class": str(class_)}, int(rows.sum())) for cell, rows in cells.items()]
        if is_sliced:
            campaigns = Counter(held["campaign"].tolist())
            expected += [
                ("slice_window_pairs", {"value": f"c{one}"}, size) for one, size in campaigns.items()
            ]
        return expected


def _label(_: int, id_: int, _version: int, label: int, *_rest: int) -> str:
    return f'{{"id":"{id_:x}","label":{label}}}'
