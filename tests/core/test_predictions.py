"""The figures that need no label, against plain counts; and shifts in them."""

import math
import random
from collections import Counter

import numpy as np
import pytest

from streameval.core.pooling import pool
from streameval.core.results import results
from tests.support.driver import NOW_MS, Driver, label, pair, prediction
from tests.support.events import pairs
from tests.support.flag_stream import DAY_S, FlagStream, false_alarms, flags_until_seen
from tests.support.stores import MemoryStore

JOINS = [None, {"topic": "labels"}, {"topic": "labels", "default": 0, "wait": "45d"}]


def flags(flagged, passed, **others):
    return [{"prediction": int(number < flagged), **others} for number in range(flagged + passed)]


def shares(names):
    return {str(name): count / len(names) for name, count in Counter(names).items()}


@pytest.mark.parametrize("labels", JOINS)
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_counts_and_shares_equal_a_plain_count_through_restarts(task, labels):
    settings = {"task": task, "labels": labels, "windows": ["10m", 50], "slices": {"region": "region"}}
    rng, store, made = random.Random(0), MemoryStore(), []
    driver = Driver(**settings).resume(store)
    for step in range(30):
        events = [
            {"id": f"{step}-{n}", "prediction": rng.randrange(2 if task == "binary" else 40)}
            | {"version": rng.choice("ab"), "region": rng.choice(["eu", "us", None])}
            | ({"label": rng.randrange(2)} if rng.random() < 0.3 else {})
            for n in range(100)
        ]
        made += [(driver.now_ms, one) for one in events]
        driver.feed(*events, *(events[:10] if labels else ()))
        if step % 7 == 0:
            assert driver.checkpoint()
            driver = Driver(**settings).resume(store)
        held = [one for time_ms, one in made if time_ms > driver.now_ms - 600_000 and one["version"] == "a"]
        result = driver.result(version="a", window="10m")
        assert result.figures["window_predictions"] == len(held)
        for region in (None, "eu"):
            expected = shares([one["prediction"] for one in held if region in (None, one["region"])])
            found = result.predicted.slice_shares()["region", region] if region else result.predicted.shares()
            assert found == pytest.approx({"1": expected["1"]} if task == "binary" else expected)
        driver.advance(70)
    assert driver.result(version="a", window="50").figures["window_predictions"] is None


def test_a_repeat_that_is_dated_earlier_counts_once_and_a_retry_of_a_rejection_counts():
    driver = Driver(labels={"topic": "labels"}).feed(prediction("a", 1), prediction("b", None))
    driver.feed(prediction("a", 1, NOW_MS - 1000), prediction("b", 0))
    assert (driver.scrape().value("window_predictions"), driver.scrape().value("predicted_share")) == (2, 0.5)


def test_shards_add_up_by_name():
    shards = [
        Driver(task="multiclass").feed(*({"prediction": name} for name in own)) for own in ("aab", "cb")
    ]
    (result,) = results(pool([one.status().snapshot for one in shards]))
    assert result.predicted.shares() == {"a": 0.4, "b": 0.4, "c": 0.2}


def test_lost_predictions_and_a_backlog_withhold_the_share_and_lost_labels_do_not():
    def driver():
        return Driver(labels=JOINS[2]).feed(*(prediction(id, id % 2) for id in range(100)))

    assert driver().feed(*[label(None, 1)] * 50).scrape().value("predicted_share") == 0.5
    for spoilt in (driver().feed(*[{"id": 1, "score": math.nan}] * 50), driver().behind(NOW_MS - 600_000)):
        assert (spoilt.scrape().value("window_predictions"), spoilt.scrape().value("predicted_share")) == (
            100,
            None,
        )


@pytest.mark.parametrize("span", [(0, 1), (-5, 15)])
def test_score_shift_equals_a_plain_computation(span):
    rng, driver = np.random.default_rng(0), Driver(windows=["10m"], score_range=span)
    before, now = (span[0] + (span[1] - span[0]) * rng.beta(*shape, 2000) for shape in ((1, 4), (2, 3)))
    assert driver.feed(*({"score": score} for score in before)).scrape().value("score_shift") is None
    driver.advance(3600).feed(*({"score": score} for score in now), {"prediction": 1})
    old, new = (np.histogram(scores, 10, span)[0] + 0.5 for scores in (before, now))
    old, new = old / old.sum(), new / new.sum()
    assert driver.scrape().value("score_shift") == pytest.approx(sum((new - old) * np.log(new / old)))


@pytest.mark.parametrize("factor", [4, 0.25])
@pytest.mark.parametrize("place", ["all", "r0"])
def test_a_fourfold_change_is_flagged_within_200_flags(factor, place):
    rng = np.random.default_rng(0)
    assert np.median([flags_until_seen(rng, factor, place) for _ in range(3)]) <= 200


def test_a_daily_swing_is_no_shift():
    assert false_alarms(np.random.default_rng(0), days=4, flags_a_day=10_000) == 0


def test_a_shift_lasts_while_its_cause_does():
    stream = FlagStream(np.random.default_rng(0)).run(DAY_S, 1_000_000, 0.02)
    assert ["all" in stream.run(1800, 20_000, 0.08).shifted() for _ in range(6)] == [True] * 6
    assert "all" not in stream.run(3600, 40_000, 0.02).shifted()


def shifted_driver(**settings):
    driver = Driver(slices={"region": "region"}, **settings)
    for flagged in [20] * 10 + [200]:
        driver.advance(600).feed(
            *flags(flagged, 500, version="1", region="eu"), *flags(20, 500, version="1", region="us")
        )
    return driver


def test_shifts_are_exported_and_end_with_a_rollback():
    driver = shifted_driver()
    metrics = driver.scrape()
    assert metrics.value("predictions_shifted", class_="1") == 1
    assert [metrics.value("slice_predictions_shifted", value=name) for name in ("eu", "us")] == [1, None]
    metrics = driver.advance(600).feed(*flags(20, 500, version="0")).scrape()
    assert metrics.total("predictions_shifted") == metrics.total("slice_predictions_shifted") == 0


@pytest.mark.parametrize(
    ("baseline", "flagged"),
    [
        ("2025-06-15T16:51:00Z", 0),
        ("2025-06-15 18:51:00+02:00", 0),
        ("2025-06-15 15:30", 1),
        ({"other": "2030-01-01"}, 1),
    ],
)
def test_baseline_from_accepts_a_new_share_and_a_new_recall(baseline, flagged):
    alerts = {"baseline_from": baseline}
    assert shifted_driver(alerts=alerts).scrape().total("predictions_shifted") == flagged
    driver = Driver(alerts=alerts)
    for hits in [90] * 10 + [20]:
        driver.advance(600).feed(*pairs(tp=hits, fn=100 - hits))
    assert driver.scrape().value("recall_dropped") == flagged


def test_ignored_versions_are_named_for_the_rules():
    metrics = (
        Driver(alerts={"ignore_versions": 7}).feed(pair(1, 1, version=7), pair(1, 1, version=8)).scrape()
    )
    assert [metrics.value("alert_ignored", version=name) for name in "78"] == [1, None]


def test_a_released_name_takes_its_history_with_it():
    driver = Driver(task="multiclass", slices={"region": "region"})
    driver.feed(*[{"prediction": "old", "region": "gone"}] * 1000)
    for _ in range(3):
        driver.advance(DAY_S / 2).feed(*[{"prediction": "kept", "region": "eu"}] * 1000).release_names()
    metrics = driver.feed({"prediction": "new", "region": "us"}).scrape()
    assert metrics.total("predictions_shifted") == metrics.total("slice_predictions_shifted") == 0


def test_an_unlabelled_prediction_needs_no_weight():
    metrics = Driver(fields={"weight": "w"}).feed(*[pair(1, 1, w=1)] * 10, *flags(0, 90)).scrape()
    assert (metrics.value("window_predictions"), metrics.value("predicted_share")) == (100, 0.1)


@pytest.mark.parametrize("unreadable", [{"prediction": "fraud"}, {"score": 7}])
def test_unlabelled_predictions_that_cannot_be_read_withhold_the_share(unreadable):
    driver = Driver().feed(*pairs(tp=10, tn=10), *flags(90, 390), *[unreadable] * 25)
    assert driver.scrape().value("predicted_share") == 0.2
    metrics = driver.feed(*[unreadable] * 5).scrape()
    assert [metrics.value(name) for name in ("window_predictions", "predicted_share", "recall")] == [
        500,
        None,
        1,
    ]


def test_a_rare_class_that_returns_after_its_release_is_no_shift_and_a_new_class_is():
    driver = Driver(task="multiclass", windows=["1d"])

    def day(*names):
        driver.advance(DAY_S).release_names()
        return driver.feed(*({"prediction": name} for name in ["usual"] * 100 + [*names]))

    for names in [["rare"] * 10] * 60 + [[]] * 2:
        day(*names)
    assert day(*["rare"] * 10).scrape().total("predictions_shifted") == 0
    assert day(*["new"] * 100).scrape().value("predictions_shifted", class_="new") == 1
