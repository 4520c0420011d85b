"""Drops when labels come late. `make bench ARGS=drops` runs the same worlds for longer."""

from dataclasses import replace

import numpy as np
import pytest

from streameval.config.durations import DAY_MS, HOUR_MS
from tests.support.driver import Driver, label, prediction
from tests.support.late_run import LateRun
from tests.support.late_trials import FALLS, HEALTHY, days_to_flag, false_alarms, worse_at_weekends
from tests.support.late_world import (
    NIGHTLY,
    OUTCOMES,
    PROMPTLY,
    World,
    all_labelled,
    in_a_job,
    lognormal,
    sampled,
    step,
)
from tests.support.recalls import dropped, positives, serve
from tests.support.stores import MemoryStore

NONE = {"recall": 0, "precision": 0}


def median_days(rate, world_at, falls=5):
    rng = np.random.default_rng(0)
    return np.median([days_to_flag(rate, world_at, rng) for _ in range(falls)], axis=0)


@pytest.mark.parametrize(
    ("positives_a_day", "recall", "within"), [(100, 0.6, 13), (1000, 0.6, 6), (10_000, 0, 2.3)]
)
def test_a_fall_is_flagged_in_days_and_dated_by_its_predictions(positives_a_day, recall, within):
    days, misdated = median_days("recall", lambda day: World(positives_a_day, recall=step(day, 0.8, recall)))
    assert days <= within
    assert misdated <= 3


@pytest.mark.parametrize("name", FALLS)
def test_harder_falls_are_flagged(name):
    rate, world_at, goal = FALLS[name]
    assert median_days(rate, world_at)[0] <= 1.5 * goal


def test_the_levels_are_those_of_the_predictions():
    drop = LateRun(World(recall=step(80, 0.8, 0.6))).until(95).drops()["recall"]
    assert (drop.before, drop.since) == pytest.approx((0.8, 0.6), abs=0.03)
    assert not drop.provisional


def test_at_a_cold_start_the_levels_are_provisional():
    assert LateRun(World(recall=step(10, 0.8, 0))).until(10).first_drop("recall", 16).provisional


def test_a_healthy_model_is_quiet_through_weekends_and_deploys():
    assert false_alarms(LateRun(World(10_000)), 70, every_ms=10 * HOUR_MS) == NONE


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_model_is_quiet_however_its_labels_come(name):
    world = HEALTHY[name]
    assert false_alarms(LateRun(world), 8, from_day=5 * (world.group > 1)) == NONE


def test_a_slightly_worse_weekend_is_no_drop():
    assert (
        false_alarms(worse_at_weekends(LateRun(all_labelled(10_000, **PROMPTLY))), 15, every_ms=6 * HOUR_MS)
        == NONE
    )


@pytest.mark.parametrize("labelled", [OUTCOMES, ("tp", "fn")])
def test_a_drop_shows_with_the_first_job_and_stays_until_the_next(labelled):
    job = in_a_job(2 * HOUR_MS, days=(0, 1, 2, 3, 4))
    world = all_labelled(recall=step(20, 0.9, 0.6), version=np.zeros_like, **dict.fromkeys(OUTCOMES, job))
    if len(labelled) == 2:
        world = replace(world, delays=dict.fromkeys(labelled, job), labels=World().labels)
    run = LateRun(world).until(20)
    drop = run.first_drop("recall", 30)
    assert (
        run.driver.now_ms
        < job(np.random.default_rng(), np.array([run.start_ms + 20 * DAY_MS]))[0] + 4 * HOUR_MS
    )
    assert {drops["recall"].flagged_ms for drops in run.looks(32, 4)} == {drop.flagged_ms}


def test_a_decay_stays_flagged():
    run = LateRun(FALLS["from 0.90 to 0.65 over three weeks"][1](70)).until(70)
    assert run.first_drop("recall", 90, 6)
    assert all("recall" in drops for drops in run.looks(130, 24))


@pytest.mark.parametrize("back_to", [1, 3])
def test_a_rollback_ends_the_drop_though_the_bad_labels_go_on_coming(back_to):
    def during(bad, before, after):
        return lambda days: np.select([days < 70, days < 80], [before, bad], after)

    run = LateRun(World(recall=during(0.5, 0.8, 0.8), version=during(2, 1, back_to)))
    assert "recall" in run.until(79.9).drops()
    assert not any("recall" in drops for drops in run.until(80.1).looks(110, 12))


def test_a_drop_that_outlasts_deploys_is_flagged_once():
    run = LateRun(World(recall=step(70, 0.8, 0.6), version=lambda days: days // 1)).until(70)
    drop = run.first_drop("recall", 80)
    assert {drops["recall"].flagged_ms for drops in run.looks(95, 12)} == {drop.flagged_ms}


def test_a_recovery_ends_the_drop():
    world = all_labelled(recall=lambda days: np.where((days > 10) & (days < 14), 0.5, 0.8), **NIGHTLY)
    run = LateRun(world)
    assert ["recall" in run.until(day).drops() for day in (10, 12, 14, 17)] == [False, True, True, False]


def test_a_shadow_is_not_blamed_for_the_champions_reviews():
    """Its misses that the champion flagged are labelled at once, and so before any miss of the champion."""
    rng, driver = np.random.default_rng(0), Driver(labels={"topic": "labels", "wait": "10h", "default": 0})
    labels = []
    for minute in range(0, 1800, 20):
        ids, versions = [f"{minute}-{one}" for one in range(100)], ["1", "2"][: 1 + (minute >= 1200)]
        caught = rng.random((2, 100)) < 0.8
        for version, flags in zip(versions, caught.tolist(), strict=False):
            driver.feed(
                *(prediction(*one, version=version) for one in zip(ids, map(int, flags), strict=True))
            )
        delays_ms = np.where(caught[0], 0.1, 2) * HOUR_MS * rng.lognormal(0, 0.5, 100)
        labels += [label(id, 1, driver.now_ms + int(ms)) for id, ms in zip(ids, delays_ms, strict=True)]
        driver.now_ms += HOUR_MS // 3
        driver.feed(*(one for one in labels if one.timestamp_ms <= driver.now_ms)).advance()
        labels = [one for one in labels if one.timestamp_ms > driver.now_ms]
        assert dropped(driver, "version") == set()


@pytest.mark.parametrize("default", [None, 0, "$prediction"])
def test_the_join_gives_the_cohorts_what_the_simulation_does(default):
    delays = dict.fromkeys(OUTCOMES, lognormal(HOUR_MS)) | {"fn": lognormal(DAY_MS)}
    world = replace(
        all_labelled(200, recall=step(12, 0.8, 0.3), **delays), labels={"wait": "5d", "default": default}
    )
    direct, joined = (LateRun(world, encoded=encoded, windows=["7d"]).until(15) for encoded in (False, True))
    assert direct.drops()["recall"] == pytest.approx(joined.drops()["recall"], abs=1e-3)
    assert direct.figures("7d")["estimated_recall"] == pytest.approx(
        joined.figures("7d")["estimated_recall"], abs=1e-3
    )


def test_a_restart_keeps_the_time_when_a_drop_was_flagged():
    store, settings = MemoryStore(), {"windows": ["5m"]}
    driver = serve(serve(Driver(**settings).resume(store), 5, positives(90, 10)), 1, positives(50, 50))
    flagged = driver.scrape().value("recall_drop_flagged_timestamp_seconds")
    driver.checkpoint()
    assert (
        Driver(**settings).resume(store).advance(600).scrape().value("recall_drop_flagged_timestamp_seconds")
        == flagged
    )


def test_a_model_that_rests_for_days_keeps_its_history():
    driver = serve(Driver(), 5, positives(90, 10)).advance(3 * 86_400)
    driver.release_names()
    assert dropped(driver, "version") == set()
    assert dropped(driver.feed(*positives(50, 50)), "version") == {""}


def test_retired_versions_make_room_and_their_evidence_stays():
    driver = Driver(limits={"models": 4})
    for day in range(30):
        driver.release_names()
        driver.feed(*positives(*(18, 2) if day < 20 else (13, 7), version=str(day))).advance(86_400)
    assert not driver.rejected
    driver.feed(*positives(13, 7, version="29"))
    assert dropped(driver, "version") == {"29"}
    assert driver.scrape().value("recall_before_drop") == pytest.approx(0.9)


def held_up(delay, from_day, until_day, start_ms):
    """Labels that fall due between those days come within hours after them."""

    def known(rng, times):
        due = delay(rng, times)
        since_ms = due - start_ms - from_day * DAY_MS
        stalled = (since_ms > 0) & (since_ms < (until_day - from_day) * DAY_MS)
        return np.where(stalled, start_ms + until_day * DAY_MS + since_ms // 8, due)

    return known


@pytest.mark.parametrize("stalled", [("tp",), ("tp", "fn")])
def test_labels_that_are_held_up_for_the_first_time_raise_no_drop(stalled):
    delays = {"tp": lognormal(HOUR_MS), "fn": lognormal(DAY_MS)}
    run = LateRun(World(daily_spread=0, delays=delays), windows=["24h"])
    run.world = replace(
        run.world, delays=delays | {one: held_up(delays[one], 15, 19, run.start_ms) for one in stalled}
    )
    assert false_alarms(run, 4, from_day=14) == NONE
    assert run.figures("24h")["estimated_recall_upper"] > 0.8
    assert false_alarms(run, 5, from_day=18) == NONE


def test_a_fall_shows_in_a_small_sample_of_the_negatives():
    quick = lognormal(HOUR_MS)
    world = all_labelled(
        2000,
        recall=step(15, 0.8, 0.55),
        tp=quick,
        fp=quick,
        **dict.fromkeys(("fn", "tn"), sampled(0.05, quick)),
    )
    run = LateRun(world)
    assert false_alarms(run, 15, every_ms=6 * HOUR_MS) == NONE
    drop = run.until(21).drops()["recall"]
    assert (drop.before, drop.since) == pytest.approx((0.8, 0.55), abs=0.06)


def test_an_earlier_drop_does_not_slow_the_next():
    def minutes_to_flag(seed):
        rng, driver, flags = np.random.default_rng(seed), Driver(), []
        for minute in range(250):
            hits = rng.binomial(25, 0.5 if 120 <= minute < 160 or minute >= 240 else 0.8)
            driver.feed(*positives(hits, 25 - hits)).advance(60)
            flags += [bool(dropped(driver, "version"))] if minute >= 240 else []
        return [*flags, True].index(True) + 1

    assert np.mean([minutes_to_flag(seed) for seed in range(6)]) < 5
