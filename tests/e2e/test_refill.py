"""Filling the windows from Kafka at start."""

import random
import re
import shutil

import pytest
from sklearn.metrics import confusion_matrix

from tests.support.broker import Record
from tests.support.daemon import Daemon, config_for
from tests.support.events import ms_ago, pair, pairs
from tests.support.metrics import Metrics

DAY_S = 24 * 3600


def expected_counts(records: list[Record]) -> tuple[int, ...]:
    y_true, y_pred = ([record.value[field] for record in records] for field in ("label", "prediction"))
    tn, fp, fn, tp = confusion_matrix(y_true, y_pred).ravel()
    return tp, fp, fn, tn


def figures(metrics: Metrics, window: str) -> list:
    """All but the coverage, which grows with the clock."""
    samples = metrics.where(window=window).samples
    return sorted((sample for sample in samples if sample.name != "streameval_window_coverage"), key=str)


@pytest.mark.parametrize("saved", [True, False], ids=["with saved state", "without"])
def test_a_restart_shows_the_same_figures(broker, tmp_path, saved):
    rng = random.Random(0)

    def history(age_s: int) -> list[Record]:
        start_ms = ms_ago(age_s)
        return [
            Record(pair(rng.randint(0, 1), rng.randint(0, 1)), timestamp_ms=start_ms + n, partition=n % 3)
            for n in range(500)
        ]

    too_old, older, recent, live = history(7200), history(1800), history(60), history(1)
    held = {"1h": older + recent + live, "5m": recent + live, "700": (recent + live)[-700:]}
    expected = {window: expected_counts(records) for window, records in held.items()}
    topic = broker.create_topic(partitions=3)
    config = config_for(broker, {"name": "fraud", "topic": topic, "windows": ["5m", "1h", 700]})

    broker.produce(topic, too_old + older + recent)
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.wait_until_ready()
        read = daemon.scrape().value("events_total")
        broker.produce(topic, live)
        before = daemon.scrape_after(read + len(live), "fraud")
        assert daemon.stop() == 0
    if not saved:
        shutil.rmtree(tmp_path / "streameval-state")
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.wait_until_ready()
        after = daemon.scrape()
    assert bool(daemon.log_lines("resuming")) == saved

    assert {window: before.counts(window=window) for window in held} == expected
    assert after.where(window="5m").samples
    for window in held:
        assert figures(after, window) == figures(before, window)


def test_a_topic_of_old_events_is_explained(broker, tmp_path):
    topic = broker.create_topic()
    broker.produce(topic, [Record(event, timestamp_ms=ms_ago(6 * DAY_S + 60)) for event in pairs(tp=3)])
    with Daemon.with_config(tmp_path, config_for(broker, {"name": "fraud", "topic": topic})) as daemon:
        daemon.wait_until_ready()
        metrics = daemon.scrape()
        age_line = daemon.wait_for_log("old", "window")
    assert metrics.total("window_pairs") == 0
    assert metrics.values("recall") == []
    assert re.search(r"\b6(\.0)? ?d", age_line)
    assert re.search(r"\b7 ?d", age_line)
