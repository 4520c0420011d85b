import random

import pytest

from tests.support.driver import NOW_MS, Driver, Event, label, pair, prediction

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


@pytest.mark.parametrize(("window", "length_ms"), [("1s", 1000), ("61s", 61_000), ("7d", 7 * DAY_MS)])
def test_a_pair_stays_for_the_length_of_the_window_and_at_most_a_step_more(window, length_ms):
    rng, driver = random.Random(length_ms), Driver(windows=[window])
    for _ in range(100):
        time_ms = driver.now_ms - rng.choice([0, length_ms - 1, rng.randrange(length_ms)])
        driver.feed(Event(pair(1, 1), timestamp_ms=time_ms))
        driver.now_ms = time_ms + length_ms - 1
        assert driver.pairs() == 1
        driver.now_ms = time_ms + length_ms + length_ms // 60 + 1
        assert driver.pairs() == 0


def test_a_clock_set_back_loses_no_pair_and_counts_none_twice():
    driver = Driver(windows=["1m", "1h"]).feed(pair(1, 1))
    driver.now_ms -= 10_000
    driver.feed(pair(1, 0))
    assert driver.counts(window="1m") == (1, 0, 1, 0)
    driver.now_ms = NOW_MS + 55_000
    assert driver.counts(window="1m") == (1, 0, 0, 0)
    assert driver.counts(window="1h") == (1, 0, 1, 0)


def test_a_count_window_orders_by_time_then_offset():
    driver = Driver(windows=[1]).feed(Event(pair(1, 1), partition=0, offset=9))
    driver.feed(
        Event(pair(0, 0), partition=5, offset=8), Event(pair(0, 1), offset=10, timestamp_ms=NOW_MS - 1)
    )
    assert driver.counts() == (1, 0, 0, 0)


@pytest.mark.parametrize(("window", "kept_ms"), [("5m", DAY_MS), ("3d", 3 * DAY_MS)])
def test_an_idle_model_goes_with_its_count_window(window, kept_ms):
    driver = Driver(windows=[window, 10]).feed(pair(1, 1, model="old"))
    driver.now_ms += kept_ms - 1
    assert driver.pairs(model="old", window="10") == 1
    driver.now_ms += kept_ms // 60 + 2
    assert {one.model for one in driver.results()} == {""}
    assert driver.feed(pair(0, 0, model="old")).counts(window="10") == (0, 0, 0, 1)


def test_a_window_emptied_by_a_clock_jump_says_so_and_takes_out_no_pair_that_it_lost():
    driver = Driver(labels={"topic": "labels"}, windows=["1h", "10h"])
    driver.feed(Event({"id": "old", "prediction": 0}, timestamp_ms=NOW_MS - DAY_MS))
    driver.feed(prediction("a", 1)).feed(label("a", 1))
    driver.now_ms += 2 * HOUR_MS
    assert driver.pairs(window="1h") == 0
    driver.now_ms = NOW_MS + 120_000
    assert driver.result(window="1h").figures["window_coverage"] <= 1 / 60
    assert driver.result(window="10h").figures["window_coverage"] == pytest.approx(0.8, abs=1 / 60)
    driver.feed(prediction("b", 1)).feed(label("a", 0), label("b", 1))
    assert driver.counts(window="1h") == driver.counts(window="10h") == (1, 1, 0, 0)
