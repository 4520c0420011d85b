"""Withholding, limits and the monitor's own counters."""

import pytest

from tests.support.driver import NOW_MS, Driver, pair

DAY_MS = 86_400_000


@pytest.mark.parametrize("window", ["1h", 1000])
@pytest.mark.parametrize("stray", [pair(2, 1), pair(1, 2), pair(2, 2)])
def test_ratios_are_withheld_above_five_percent_of_unknown_classes(window, stray):
    driver = Driver(windows=[window]).feed(*[pair(1, 1)] * 95, *[stray] * 5)
    assert driver.result().figures["recall"] == 1
    figures = driver.feed(stray).result().figures
    assert {name for name, value in figures.items() if value is not None} - {
        "window_coverage",
        "window_predictions",
    } == {"window_pairs"}
    assert driver.counts() == (95, 0, 0, 0)


@pytest.mark.parametrize("window", ["5s", 10])
def test_ratios_return_when_the_unknown_classes_have_left_the_window(window):
    driver = Driver(windows=[window]).feed(pair(1, 1), pair(2, 2))
    assert driver.result().withheld
    driver.now_ms += 6000
    assert driver.feed(*[pair(1, 1)] * 10).result().figures["recall"] == 1


def test_a_count_window_recovers_among_events_of_one_millisecond():
    driver = Driver(windows=[10]).feed(pair(2, 2), *[pair(1, 1)] * 10)
    assert driver.result().figures["recall"] == 1


def test_only_the_model_with_unknown_classes_is_withheld():
    driver = Driver(task="multiclass", classes=["a", "b"])
    driver.feed(pair("a", "a", model="good"), pair("a", "a", model="bad"), pair("a", "c", model="bad"))
    assert driver.result(model="good").classes["a"]["class_recall"] == 1
    assert driver.result(model="bad").classes["a"]["class_recall"] is None


def test_other_rejections_withhold_nothing():
    assert Driver().feed(pair(1, 1), pair(None, 1), b"{").result().figures["recall"] == 1


def test_models_past_the_limit_are_rejected_until_one_goes_idle():
    driver = Driver(limits={"models": 2}, windows=["1h", 5])
    driver.feed(*(pair(1, 1, model=name) for name in "abca"))
    assert [one.model for one in driver.results()] == ["a", "a", "b", "b"]
    assert driver.rejected == {"model_limit": 1}
    assert "id in the model" in driver.causes
    driver.now_ms += 2 * DAY_MS
    driver.release_names()
    assert driver.feed(pair(0, 0, model="c")).counts(model="c", window="5") == (0, 0, 0, 1)


def test_classes_past_the_limit_are_rejected_until_others_leave():
    driver = Driver(task="multiclass", limits={"classes": 3})
    driver.feed(*(pair("a", score) for score in (0.1, 0.2, 0.3, 0.4)))
    assert (driver.pairs(), driver.rejected) == (2, {"class_limit": 2})
    assert "score in a class field" in driver.causes
    driver.now_ms += 2 * DAY_MS
    driver.release_names()
    assert driver.feed(pair("b", 0.3)).result().classes.keys() == {"b", "0.3"}


def test_every_record_is_an_event_whatever_became_of_it():
    driver = Driver(where={"kind": "x"}).feed(pair(1, 1, kind="x"), pair(1, 1, kind="y"), None, b"{")
    assert (driver.events, driver.pairs(), driver.rejected) == (4, 1, {"malformed": 1})


def test_a_rejected_event_is_not_the_last_pair():
    driver = Driver().feed(pair(1, 1))
    driver.now_ms += 1000
    assert driver.feed(pair("spam", "spam")).last_pair_ms == NOW_MS


def test_a_model_is_not_idle_while_its_pairs_may_lie_unread():
    driver = Driver(windows=[100]).feed(*[pair(1, 1)] * 90)
    assert driver.advance(2 * DAY_MS / 1000, read_until_ms=NOW_MS).pairs() == 90
    assert driver.advance().pairs() == 0


def test_a_slice_that_overflows_keeps_counting_its_own_values():
    driver = Driver(slices={"city": "city"}, limits={"slice_values": 3})
    for cities in (["Köln", "7", "Oslo", "a"], ["Köln", 7, " Oslo ", "b", "c", None], ["7", "d"]):
        driver.feed(*(pair(1, 1, city=city) for city in cities))
    pairs = {value: one.figures["window_pairs"] for (_, value), one in driver.result().slices.items()}
    assert pairs == {"Köln": 2, "7": 3, "Oslo": 2, "__other__": 4}
