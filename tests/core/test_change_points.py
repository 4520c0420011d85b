"""The detector over days of simulated counts, judged every second."""

import numpy as np
import pytest

from tests.support.driver import Driver, pair
from tests.support.recall_stream import RecallStream, alarms

HOUR_S = 3600


def draw(per_second, *phases, seed=0):
    return RecallStream.draw(np.random.default_rng(seed), per_second, *phases)


def test_the_simulation_flags_what_a_monitor_flags():
    stream = draw(2, (150, 0.9), (60, 0.5), (120, 0.9))
    driver, flags = Driver(), []
    for second, (hits, positives) in enumerate(zip(stream.hits, stream.positives, strict=True)):
        driver.now_ms = 1000 * (stream.start_s + second) + 500
        driver.feed(*[pair(1, int(one < hits)) for one in range(positives)])
        flags.append(driver.scrape().value("recall_dropped"))
    # The monitor also remembers a recovery, so they are alike until the first.
    cleared = flags.index(0, flags.index(1)) + 1
    assert flags[:cleared] == stream.flags().tolist()[:cleared]
    assert not any(flags[cleared:])
    assert (max(flags), flags[-1]) == (1, 0)


@pytest.mark.parametrize(("per_second", "within_s"), [(0.02, 2 * HOUR_S), (1, 300), (1000, 3)])
def test_a_drop_stays_for_hours_then_clears_for_good(per_second, within_s):
    flags = draw(per_second, (12 * HOUR_S, 0.9), (8 * HOUR_S, 0.6), (36 * HOUR_S, 0.9)).flags()
    healthy, dropped, recovered = np.split(flags, [12 * HOUR_S, 20 * HOUR_S])
    assert not healthy.any()
    assert dropped[within_s:].all()
    assert not recovered[within_s:].any()


def test_a_brief_outage_does_not_return_as_its_buckets_merge():
    flags = draw(1000, (HOUR_S, 0.9), (30, 0), (30 * HOUR_S, 0.9)).flags(HOUR_S)
    assert flags[:30].all()
    assert not flags[40:].any()


def test_a_second_drop_is_flagged():
    phases = [(HOUR_S, recall) for recall in (0.9, 0.5, 0.9, 0.7)]
    settled = draw(5, *phases).flags().reshape(4, HOUR_S)[:, 120:]
    assert settled.mean(axis=1).tolist() == [0, 1, 0, 1]


def test_a_partial_recovery_is_still_a_drop():
    # The rise is seen first, so the flag may clear for the moment it takes to measure the new level.
    settled = draw(5, (HOUR_S, 0.9), (HOUR_S, 0.3), (HOUR_S, 0.7)).flags().reshape(3, HOUR_S)[:, 60:]
    assert settled.mean(axis=1).tolist() == [0, 1, 1]


def test_the_flag_seldom_flickers_as_evidence_grows():
    edges = [alarms(draw(1, (HOUR_S, 0.9), (2 * HOUR_S, 0.8), seed=seed).flags(HOUR_S)) for seed in range(40)]
    assert min(edges) == 1
    assert sum(edges) < 60


@pytest.mark.parametrize(("recall", "flagged"), [(0.88, False), (0.85, True), (0.99, False)])
def test_heavy_traffic_flags_only_a_fall_beyond_the_margin(recall, flagged):
    assert draw(1000, (HOUR_S, 0.9), (HOUR_S, recall)).flags().any() == flagged
