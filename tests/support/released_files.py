"""Monitors whose checkpoint files are kept from each release. What a scenario does must never change."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

from tests.support.driver import COUNTS, Driver, label, pair, prediction

FIGURES = (
    *COUNTS,
    *("window_pairs", "window_coverage", "accuracy", "precision", "recall"),
    *("roc_auc", "log_loss", "brier_score", "threshold_recall", "slice_window_pairs", "slice_true_positives"),
    *("recall_dropped", "recall_before_drop", "recall_since_drop", "recall_drop_start_timestamp_seconds"),
)
JOIN_COUNTERS = (
    "predictions",
    "labels",
    "labelled",
    "pending",
    "expired",
    "waiting_labels",
    "unmatched_labels",
)


class Scenario(NamedTuple):
    config: dict[str, Any]
    before_saving: Callable[[Driver], None]
    after_loading: Callable[[Driver], None]


def figures(driver: Driver) -> dict[str, dict[str, float]]:
    """By name, then by the values of the labels."""
    found = {name: {} for name in FIGURES}
    for sample in driver.scrape().samples:
        if (name := sample.name.removeprefix("streameval_")) in found:
            labels = (value for key, value in sorted(sample.labels.items()) if value and key != "monitor")
            found[name][" ".join(labels)] = sample.value
    found["read"] = {"events": driver.events} | {name: n for name, n in driver.rejected.items() if n}
    if driver.config.labels:
        found["join"] = {name: driver.join[name] for name in JOIN_COUNTERS}
    return found


def _serve_a_minute(driver: Driver, minute: int, hits: int) -> None:
    """Of 60 ids the first 40 are positive. The model flags `hits` of those, and 2 of the others."""
    for number in range(60):
        flagged = number < hits or number >= 58
        score = round(0.5 * flagged + 0.01 + (number * 37 + minute) % 48 / 100, 2)
        driver.feed(prediction(f"{minute}-{number}", int(flagged), score=score, region="abc"[number % 3]))


def _falling_recall(driver: Driver) -> None:
    """Recall is 0.9 for 30 minutes and then 0.5. Negatives get no label, unless it is to correct one."""
    for minute in range(40):
        _serve_a_minute(driver, minute, hits=36 if minute < 30 else 20)
        driver.advance(20).feed(*(label(f"{minute}-{number}", 1) for number in (*range(40), 50)))
        driver.advance(20).feed(label(f"{minute}-50", 0)).advance(20)
    _serve_a_minute(driver, 40, hits=20)
    driver.feed(label("early", 1)).advance(10)


def _late_labels(driver: Driver) -> None:
    driver.feed(*(label(f"40-{number}", 1) for number in range(40)), label("39-0", 0))
    driver.feed(prediction("early", 1, score=0.9, region="a")).advance(180)


def _many_classes(driver: Driver) -> None:
    """Classes first appear out of order. Of 600 ids, 500 are labelled, 6 of them with no class at all."""
    rng = random.Random(1)
    for number in range(600):
        actual = number * 7 % 40
        driver.feed(prediction(number, f"c{actual if rng.random() < 0.8 else (actual + 1) % 40}"))
        if number < 500:
            driver.feed(label(number, {"not": "a class"} if number % 80 == 79 else f"c{actual}"))
        driver.advance(1)


def _remaining_classes(driver: Driver) -> None:
    driver.feed(*(label(number, f"c{number * 7 % 40}") for number in range(500, 600)))
    driver.feed(label(498, "c0"), label(0, "c40")).advance(1)


def _spam_and_ham(driver: Driver) -> None:
    cells = {("spam", "spam"): 60, ("ham", "spam"): 10, ("spam", "ham"): 20, ("ham", "ham"): 110}
    driver.feed(*(pair(*cell) for cell, count in cells.items() for _ in range(count))).advance(1)


def _a_third_class_first(driver: Driver) -> None:
    """A monitor that had forgotten `ham` would learn `eggs`."""
    driver.feed(pair("eggs", "eggs"), pair("eggs", "eggs")).feed(pair("ham", "ham")).advance(1)


SCENARIOS = {
    "defaulting_join": Scenario(
        {
            "windows": ["5m", "1h"],
            "thresholds": [0.3, 0.777],
            "slices": {"region": "region"},
            "labels": {"topic": "labels", "wait": "2m", "grace": "1m", "default": 0},
        },
        _falling_recall,
        _late_labels,
    ),
    "many_classes": Scenario(
        {"task": "multiclass", "windows": ["1h", 200], "labels": {"topic": "labels", "wait": "30m"}},
        _many_classes,
        _remaining_classes,
    ),
    "learnt_negative": Scenario({"positive": "spam"}, _spam_and_ham, _a_third_class_first),
}
