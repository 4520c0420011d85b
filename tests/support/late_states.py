"""Monitors in each state that late labels can put the page in."""

from functools import cache

from streameval.config.durations import DAY_MS, HOUR_MS
from tests.support.driver import Driver, label
from tests.support.late_run import LateRun
from tests.support.late_world import World, all_labelled, lognormal, step

QUICK, SLOW = lognormal(HOUR_MS), lognormal(2 * DAY_MS, 0.5)
DELAYS = {"tp": QUICK, "fp": QUICK, "fn": SLOW, "tn": SLOW}


def _played(world: World, days: int, **settings) -> Driver:
    return LateRun(world, encoded=True, **{"windows": ["1d", "14d", "1000"]} | settings).until(days).driver


@cache
def cold_start() -> Driver:
    return _played(all_labelled(300, "10d", **DELAYS), 2)


@cache
def new_version() -> Driver:
    """Version 1 is a day old, so it has its hits and few of its misses."""
    return _played(all_labelled(300, "10d", version=step(14, 0, 1), **DELAYS), 15)


@cache
def by_prediction() -> Driver:
    return _played(
        all_labelled(300, labels={"wait": "10d", "time_by": "prediction"}, **DELAYS), 15, windows=["14d"]
    )


@cache
def short_wait() -> Driver:
    """A default, and a wait that loses over a third of the misses. Recall falls on day 12."""
    delays, labels = {"tp": QUICK, "fn": SLOW}, {"wait": "2d", "default": 0}
    world = World(500, 0.2, 0, recall=step(12, 0.8, 0.5), delays=delays, labels=labels)
    run = LateRun(world, encoded=True, windows=["1d"]).until(14)
    # A run leaves out the labels that come after the wait.
    late = [label(f"late-{number}", 1, run.driver.now_ms - 4 * DAY_MS) for number in range(600)]
    return run.driver.feed(*late).advance(3 * 3600)


@cache
def only_flagged() -> Driver:
    """Nothing that the model lets through ever gets a label."""
    return _played(World(300, 0.2, 0, delays={"tp": QUICK, "fp": QUICK}, labels={"wait": "2d"}), 6)


@cache
def early_drop() -> Driver:
    """Recall falls before the slowest misses have been seen."""
    return _played(all_labelled(1000, "30d", recall=step(3, 0.8, 0.3), **DELAYS), 6)
