"""A changed setting keeps the waiting predictions that Kafka no longer has, or says how many it drops."""

import gzip
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from streameval.commands.check.changes import check_handover
from streameval.config import Config, MonitorConfig
from streameval.core.join.inheritance import Inheritance
from streameval.decode.batch import Side
from streameval.kernels.arrays import NEVER
from streameval.sources.kafka.partition import Partition
from streameval.sources.records import Gap
from streameval.state.local import StateDirectory
from streameval.state.orphans import describe_orphans
from streameval.state.settings_hash import settings_hash, settings_of
from tests.support.driver import NOW_MS, Driver, Event, label, prediction
from tests.support.released_files import SCENARIOS

LABELS = {"topic": "labels", "wait": "10m"}


@pytest.fixture
def start(tmp_path):
    """Stops the last driver, and starts one with these settings on the same directory a second later."""
    running = []

    def start(labels=None, deleted=(), **settings):
        driver = Driver(labels=LABELS | (labels or {}), **settings)
        for last, store in running[-1:]:
            assert last.advance().checkpoint()
            store.close()
        running.append((driver, directory.store("test", settings_hash(driver.config))))
        driver.resume(running[-1][1])
        if running[1:]:
            driver.follow(running[-2][0])
            for topic, unread in dict(deleted).items():
                driver.lose(topic, NEVER, driver.now_ms + 900, unread)
            driver.advance(1)
        return driver

    with closing(StateDirectory(tmp_path)) as directory:
        yield start


def scores(driver):
    """Ten wait, with scores from 0 to 0.9."""
    return driver.feed(*({"id": id, "score": id / 10, "region": "eu"} for id in range(10)))


def all_positive(driver):
    return driver.feed(*(label(id, 1) for id in range(10)))


def findings(tmp_path, labels=None, **settings):
    monitor = Driver(labels=LABELS | (labels or {}), **settings).config
    config = Config(kafka={"brokers": "localhost:9092"}, state_dir=tmp_path, monitors=[monitor])
    return [(one.level, one.text) for one in check_handover(config, monitor)]


def test_a_new_threshold_decides_again_only_what_the_old_one_decided(start):
    scores(start(slices={"region": "region"})).feed(prediction("own", 1, score=0.6))
    driver = all_positive(start(threshold=0.8, slices={"region": "region"})).feed(label("own", 1))
    assert driver.counts() == (3, 0, 8, 0)
    assert driver.scrape().value("slice_window_pairs", value="eu") == 10


@pytest.mark.parametrize(
    "labels",
    [{"wait": "1h"}, {"wait": "5m"}, {"time_by": "prediction"}, {"topic": "labels", "where": {"label": 1}}],
)
def test_predictions_pair_after_a_change_of_labels(start, labels):
    scores(start())
    assert all_positive(start(labels)).counts() == (5, 0, 5, 0)


def test_an_unset_threshold_decides_again_at_the_middle_of_the_range(start):
    start(score_range=[0, 100], threshold=0.5).feed(*({"id": id, "score": 10 * id + 5} for id in range(10)))
    assert all_positive(start(score_range=[0, 100])).counts() == (5, 0, 5, 0)


def test_a_new_default_keeps_the_labels_that_had_come(start):
    scores(start()).feed(label(9, 1), label(0, 1))
    driver = start({"default": 0}, deleted={"events": None, "labels": None})
    assert driver.advance(600).counts() == (1, 4, 1, 4)
    assert driver.result().figures["precision"] == 0.2


def test_labels_deleted_between_the_two_runs_withhold(start):
    scores(start({"default": 0}))
    driver = start({"default": 0}, threshold=0.7, deleted={"labels": 30})
    assert "Kafka deleted labels" in driver.advance(600).result().withheld


def test_an_added_class_keeps_each_prediction_under_its_name(start):
    start(task="multiclass", classes=["b", "c"]).feed(prediction(1, "b"), prediction(2, "c"))
    driver = start(task="multiclass", classes=["a", "b", "c"]).feed(label(1, "b"), label(2, "a"))
    assert {cell for cell, count in driver.result().confusion.items() if count} == {("b", "b"), ("a", "c")}


def test_an_event_that_kafka_still_has_counts_once(start, tmp_path):
    all_positive(scores(start()))
    old = start()
    with closing(StateDirectory(tmp_path / "copy")) as directory:
        assert old.checkpoint()
        shutil.copy(next(tmp_path.glob("*.db")), tmp_path / "copy")
        driver = Driver(labels=LABELS, threshold=0.8)
        all_positive(scores(driver.resume(directory.store("test", settings_hash(driver.config))))).advance(1)
    assert (driver.counts(), driver.join["repeats"], driver.join["labels"]) == ((2, 0, 8, 0), 0, 10)


def test_undoing_a_change_keeps_the_old_counts_and_what_waited_since(start):
    start().feed(prediction("early", 0)).feed(label("early", 0))
    scores(start(threshold=0.8))
    assert all_positive(start()).counts() == (5, 0, 5, 1)


def test_a_restart_or_a_second_change_before_the_handover_is_done_loses_nothing(tmp_path):
    with closing(StateDirectory(tmp_path)) as directory:
        for step, threshold in enumerate([0.5, 0.6, 0.6, 0.8]):
            driver = Driver(labels=LABELS, threshold=threshold)
            with closing(directory.store("test", settings_hash(driver.config))) as store:
                driver.resume(store).now_ms = NOW_MS + 1000 * step
                (driver if step else scores(driver).advance()).scrape()
                assert driver.checkpoint()
    assert all_positive(driver.advance(1)).counts() == (2, 0, 8, 0)


@pytest.mark.parametrize(
    ("change", "kept", "key"),
    [
        ({"threshold": 0.9}, 10, "threshold"),
        ({"fields": {"id": "other"}}, 0, "fields"),
        ({"positive": "0", "negative": "1"}, 0, "positive"),
        ({"labels": {"wait": "30s"}}, 0, "labels.wait"),
        ({"labels": {"sample": 0.000001}}, 0, "labels.sample"),
    ],
)
def test_check_and_the_log_say_how_many_are_dropped(start, tmp_path, caplog, change, kept, key):
    caplog.set_level("INFO")
    assert scores(start()).advance(60).checkpoint()
    assert findings(tmp_path) == []
    [(level, text)] = findings(tmp_path, **change)
    assert level == ("ok" if kept else "warning")
    assert f"`{key}`" in text
    assert f"{kept} carry over and {10 - kept} are dropped" in text
    start(**change)
    assert caplog.messages[-1] == f"test: {text}"


def test_a_new_name_says_how_many_are_dropped_while_they_could_be_waiting(start, tmp_path):
    assert scores(start()).advance(60).checkpoint()

    def orphans(name, after_s):
        config = Config(kafka={"brokers": "a:1"}, state_dir=tmp_path, monitors=[{"name": name, "topic": "t"}])
        return list(describe_orphans(config, NOW_MS + 1000 * after_s, locked=False))

    [text] = orphans("renamed", 100)
    assert "its 10 waiting predictions are dropped" in text
    assert orphans("test", 100) == orphans("renamed", 1000) == []


@pytest.mark.parametrize("change", [{"threshold": 0.123}, {"labels": {"wait": "3h"}}])
def test_a_change_made_together_with_the_upgrade_from_format_1_keeps_them(tmp_path, change):
    settings = SCENARIOS["defaulting_join"].config
    sample = Path(__file__).parent / "released" / "format_1" / "defaulting_join.db.gz"
    name = f"test.{settings_hash(Driver(**settings).config)}.db"
    (tmp_path / name).write_bytes(gzip.decompress(sample.read_bytes()))
    with closing(StateDirectory(tmp_path)) as directory:
        old = Driver(**settings).resume(directory.store("test", settings_hash(Driver(**settings).config)))
        driver = Driver(**settings | change | {"labels": settings["labels"] | change.get("labels", {})})
        driver.resume(directory.store("test", settings_hash(driver.config))).follow(old).advance()
    assert driver.join["pending"] >= old.join["pending"] > 0


def test_a_new_key_changes_the_meaning_unless_it_is_declared_harmless():
    class Later(MonitorConfig):
        novelty: int = 0

    released = settings_of(MonitorConfig(name="a", topic="t"))
    assert settings_of(Later(name="a", topic="t")) == released
    assert settings_of(Later(name="a", topic="t", novelty=1)) != released


@pytest.mark.parametrize("old", [{"negative": ["ok", "Odd"]}, {"classes": ["odd", "fraud"]}, {}])
def test_a_negative_class_that_becomes_positive_is_not_carried_over(start, caplog, old):
    start(positive="fraud", **old).feed(*(prediction(id, "odd") for id in range(10)))
    driver = start(positive=["fraud", "odd"], negative="ok").feed(*(label(id, "odd") for id in range(10)))
    assert driver.join["labelled"] == 0
    assert "0 carry over and 10 are dropped" in caplog.text


def test_a_further_spelling_of_the_positive_class_keeps_them(start):
    scores(start())
    assert all_positive(start(positive=["1", "yes"])).counts() == (5, 0, 5, 0)


def test_vectors_read_under_another_order_of_classes_are_not_carried_over(start, caplog):
    start(task="multiclass", classes=["a", "b", "c"]).feed(prediction(1, [0.8, 0.1, 0.1]))
    driver = start(task="multiclass", classes=["b", "a", "c"]).feed(label(1, "b"))
    assert driver.join["labelled"] == 0
    assert "0 carry over and 1 are dropped" in caplog.text


@pytest.mark.parametrize(
    ("old", "rejected"),
    [
        ({"default": "$prediction"}, lambda id: Event({"label": 0}, topic="labels")),
        ({}, lambda id: label(id, "junk")),
    ],
)
def test_labels_that_were_rejected_and_then_deleted_withhold(start, old, rejected):
    start(old).feed(*(prediction(id, 1) for id in range(100))).feed(*map(rejected, range(100)))
    driver = start({"default": "$prediction"}, threshold=0.7, deleted={"events": None, "labels": None})
    assert driver.advance(600).result().figures["accuracy"] is None


def test_undoing_a_change_brings_back_no_loss_of_what_was_counted(start):
    labels = {"default": 0, "grace": "1m"}
    first = start(labels).feed(*(prediction(id, 1) for id in range(100)))
    first.feed(*(label(id, id % 2) for id in range(100))).advance(1800)
    coverage = first.result().figures["window_coverage"]
    start(labels, threshold=0.8, deleted={"events": None, "labels": None}).scrape()
    figures = start(labels).result().figures
    assert figures["precision"] == 0.5
    assert figures["window_coverage"] >= coverage


def test_a_gap_that_was_still_open_is_not_made_up_for():
    gap = Gap("labels", 0, NEVER, NOW_MS, 50, None)
    partition = Partition("labels", 0, offset=50)
    partition.note_gap(50, None)
    inheritance = Inheritance(
        [], [], [], [], [NEVER, NEVER], NEVER, [["labels", 0, None, 50, partition.save()]]
    )
    assert inheritance.still_missing(Side.LABEL, gap) == [gap._replace(records=50)]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("labels", [{"grace": "1m"}, {"grace": "1m", "default": 0}])
def test_a_backfilled_prediction_that_kafka_still_has_counts_once(tmp_path, labels, restart):
    then_ms = NOW_MS - 50 * 60_000

    def resumed(threshold):
        driver = Driver(labels=LABELS | labels, threshold=threshold)
        store = directory.store("test", settings_hash(driver.config))
        return driver.resume(store), store

    def read(driver):
        driver.feed(*(prediction(id, 1, then_ms) for id in range(100)))
        return driver.feed(*(label(id, 1, then_ms + 1000) for id in range(100)))

    with closing(StateDirectory(tmp_path)) as directory:
        driver, store = resumed(0.5)
        assert read(driver.advance()).advance(1).checkpoint()
        store.close()
        driver, store = resumed(0.7)
        driver.now_ms += 2000
        read(driver).advance(0, then_ms + 30 * 60_000)
        if restart:
            assert driver.checkpoint()
            store.close()
            driver, store = resumed(0.7)
        assert (driver.advance(1).counts(), driver.join["predictions"]) == ((100, 0, 0, 0), 100)
        store.close()
