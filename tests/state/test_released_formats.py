"""State saved by a released version opens whole. tests/support/record_release.py writes the samples."""

import gzip
import json
from pathlib import Path

import pytest

from streameval.state import format_1
from streameval.state.local import SqliteStore
from tests.support import released_topic
from tests.support.daemon import Daemon
from tests.support.driver import NOW_MS, Driver, label, prediction
from tests.support.fleet import group_config, settle
from tests.support.metrics import of_pairs
from tests.support.released_files import SCENARIOS, figures

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)

CONFIG = {
    "windows": ["1h", 20],
    "thresholds": [0.5, 0.123],
    "slices": {"region": "region"},
    "fields": {"weight": "weight"},
    "labels": {"topic": "labels", "wait": "10m"},
}


def fill(driver: Driver) -> Driver:
    for number in range(60):
        detail = {"score": number / 60, "weight": 1 + number % 3, "region": "ab"[number % 2]}
        driver.feed(prediction(f"id-{number}", int(number > 25), version=number % 2, **detail))
        if number % 3:
            driver.feed(label(f"id-{number}", int(number % 7 < 4)))
        driver.advance(5)
    return driver


def finish(driver: Driver) -> list:
    """Labels for the predictions that were waiting, and corrections to some pairs."""
    driver.feed(*(label(f"id-{number}", number % 2) for number in range(0, 60, 3)), label("id-1", 0))
    return sorted((one for one in of_pairs(driver.scrape().samples) if "monitor" in one.labels), key=str)


def unpacked(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())


def resumed_from(sample: Path, config: dict, directory: Path) -> Driver:
    """A second call resumes from the same copy."""
    if not (copy := directory / "state.db").exists():
        copy.write_bytes(unpacked(sample))
    return Driver(**config).resume(SqliteStore(copy))


def assert_figures(driver: Driver, expected: dict) -> None:
    found = figures(driver)
    labels = driver.config.labels
    for name, values in expected.items():
        if name.endswith("_drop_start_timestamp_seconds") and labels and labels.default is not None:
            # Format 1 dated it by its pairs, a wait after the predictions. Older cohorts are wider, too.
            predicted = {series: seconds - labels.wait_ms / 1000 for series, seconds in values.items()}
            assert found[name] == pytest.approx(predicted, rel=0, abs=60)
            continue
        assert found[name] == pytest.approx(values, rel=1e-12), name


def test_a_saved_state_carries_on_as_if_never_stopped(tmp_path):
    """This sample was written by `fill`."""
    resumed = resumed_from(Path(__file__).with_name("format_1.db.gz"), CONFIG, tmp_path)
    assert resumed.join["pending"] == 20
    assert finish(resumed) == finish(fill(Driver(**CONFIG)))


@each_release
@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_file_gives_the_figures_that_its_release_gave(release, name, saved_again, tmp_path):
    scenario, expected = SCENARIOS[name], json.loads(unpacked(release / f"{name}.json.gz"))
    driver = resumed_from(release / f"{name}.db.gz", scenario.config, tmp_path)
    if saved_again:
        assert driver.checkpoint()
        driver = resumed_from(release / f"{name}.db.gz", scenario.config, tmp_path)
    assert_figures(driver, expected["saved"])
    scenario.after_loading(driver)
    assert_figures(driver, expected["carried_on"])


def test_format_1_keeps_its_delays_past_30_days_in_the_last_bucket():
    old = {"progress": {"settled_ms": 0, "first": 1}, "delays": [*range(1, 11), 99]}
    assert format_1.upgraded_join(old, 0)["delays"] == [*range(1, 11), 0, 0, 0, 99]


def test_format_1_gives_no_figure_of_predictions_until_the_window_holds_them_all(tmp_path):
    resumed = resumed_from(Path(__file__).with_name("format_1.db.gz"), CONFIG, tmp_path)
    for id, expected in (("early", None), ("late", 1)):
        resumed.advance(1).feed(prediction(id, 1, version=0, weight=1))
        assert resumed.scrape().value("window_predictions", version="0", window="1h") == expected
        resumed.advance(3700)


@each_release
def test_a_drop_stands_and_waiting_predictions_pair(release, tmp_path):
    """These numbers follow from the scenario, without running any release."""
    scenario = SCENARIOS["defaulting_join"]
    driver = resumed_from(release / "defaulting_join.db.gz", scenario.config, tmp_path)
    metrics = driver.scrape()
    assert metrics.value("recall_dropped") == 1
    assert metrics.value("recall_since_drop") == pytest.approx(0.5)
    assert metrics.value("recall_before_drop") == pytest.approx(0.9)
    first_bad_s = NOW_MS / 1000 + 30 * 60
    assert first_bad_s - 60 < metrics.value("recall_drop_start_timestamp_seconds") <= first_bad_s
    scenario.after_loading(driver)
    assert driver.counts(window="1h") == (30 * 36 + 11 * 20, 41 * 2 + 1, 30 * 4 + 11 * 20, 41 * 18)


@each_release
def test_a_replica_carries_on_from_a_state_topic(release, real_broker, tmp_path):
    config = group_config(real_broker, released_topic.MONITOR)
    released_topic.create_inputs(real_broker)
    for topic in (released_topic.PREDICTIONS, released_topic.LABELS):
        for partition in range(released_topic.SHARDS):
            real_broker.delete_records(topic, partition)  # so only the checkpoint knows them
    dumped = json.loads(unpacked(release / "state_topic.json.gz"))
    released_topic.replay(real_broker, config["kafka"]["group"], dumped)

    with Daemon.with_config(tmp_path, config) as daemon:
        settle([daemon], {"fraud": released_topic.SHARDS})
        metrics = daemon.scrape()
        assert (metrics.counts(), metrics.total("pending_predictions")) == ((10, 10, 20, 20), 60)
        released_topic.produce_labels(real_broker, range(60, 120))
        metrics = daemon.scrape_after(240, "fraud")
    assert (metrics.counts(), metrics.value("recall")) == ((20, 20, 40, 40), pytest.approx(1 / 3))
    lost = ("pending_predictions", "pending_labels", "gaps_total", "rejected_events_total")
    assert [metrics.total(name) for name in lost] == [0, 0, 0, 0]
    for topic in (released_topic.PREDICTIONS, released_topic.LABELS):
        real_broker.delete_topic(topic)
