"""How soon a fall in recall is flagged, and how often falsely, against River's ADWIN. Needs no Kafka."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from river.drift import ADWIN

from benchmarks.harness.report import against_goal, print_table
from benchmarks.scenarios import late_drops
from tests.support.flag_stream import REGIONS, false_alarms, flags_until_seen
from tests.support.recall_stream import RecallStream, alarms

DAY_S = 86_400
MONTH_S = 30 * DAY_S
HEALTHY = 0.9

FALL_GOALS = {0.8: 350, 0.6: 60, 0.0: 12}
FALLS = 2000
BEFORE_S, AFTER_S = 20_000, 2_000

SWING = 0.015
# Recall, positives a second, daily swing.
MONTHS = [(HEALTHY, 10, SWING), *product((HEALTHY, 0.5, 0.99), (0.01, 1, 30, 1000), [0])]
SHIFTS, SHIFT_GOAL = 21, 200
ADWIN_MOST_PER_SECOND = 10  # it takes one call a positive


def adwin_detections(stream: RecallStream, rng: np.random.Generator) -> Iterator[int]:
    """The positives at which ADWIN, with its defaults, reports a change in either direction."""
    detector, days = ADWIN(), range(0, len(stream.hits), DAY_S)
    outcomes = (_outcomes(stream, slice(day, day + DAY_S), rng) for day in days)
    for index, outcome in enumerate(one for day in outcomes for one in day):
        detector.update(outcome)
        if detector.drift_detected:
            yield index


def _outcomes(stream: RecallStream, span: slice, rng: np.random.Generator) -> list[float]:
    """1 for a hit and 0 for a miss, shuffled within each second."""
    hits, positives = stream.hits[span], stream.positives[span]
    outcomes = np.repeat(np.tile([1.0, 0.0], len(hits)), np.column_stack([hits, positives - hits]).ravel())
    seconds = np.repeat(np.arange(len(hits)), positives)
    return outcomes[np.argsort(seconds + rng.random(len(seconds)), kind="stable")].tolist()


def delays(recall: float, rng: np.random.Generator) -> tuple[float, float]:
    """Positives until streameval and ADWIN flag one fall."""
    before_s = BEFORE_S + int(rng.integers(1000))  # ADWIN looks at every 32nd positive, so vary the phase
    stream = RecallStream.draw(rng, 1, (before_s, HEALTHY), (AFTER_S, recall))
    ours = iter(np.flatnonzero(stream.flags(before_s)))
    theirs = (at - before_s for at in adwin_detections(stream, rng) if at >= before_s)
    return next(ours, np.inf) + 1, next(theirs, np.inf) + 1


def fall_row(recall: float, rng: np.random.Generator) -> dict[str, str]:
    ours, theirs = np.median([delays(recall, rng) for _ in range(FALLS)], axis=0)
    goal = FALL_GOALS[recall]
    return {
        "recall falls to": f"{recall:.2f}",
        "streameval": against_goal(f"{ours:.0f}", str(goal), ours <= goal),
        "ADWIN": f"{theirs:.0f}",
    }


def month_row(recall: float, per_second: float, swing: float, rng: np.random.Generator) -> dict[str, str]:
    recalls = recall + swing * np.sin(2 * np.pi * np.arange(MONTH_S) / DAY_S)
    stream = RecallStream.draw(rng, per_second, (MONTH_S, recalls))
    ours, goal = alarms(stream.flags()), 2 if swing else 1
    affordable = per_second <= ADWIN_MOST_PER_SECOND
    return {
        "recall": f"{recall:.2f} ± {swing} daily" if swing else f"{recall:.2f}",
        "positives/s": f"{per_second:,}",
        "streameval": against_goal(str(ours), str(goal), ours <= goal),
        "ADWIN": str(len(list(adwin_detections(stream, rng)))) if affordable else "not run",
    }


def shift_row(factor: float, place: str, rng: np.random.Generator) -> dict[str, str]:
    flags = np.median([flags_until_seen(rng, factor, place) for _ in range(SHIFTS)])
    return {
        "flag rate times": f"{factor:g}",
        "in": "the version" if place == "all" else f"1 slice value of {REGIONS}",
        "streameval": against_goal(f"{flags:.0f}", str(SHIFT_GOAL), flags <= SHIFT_GOAL),
    }


def swing_row(flags_a_day: int, rng: np.random.Generator) -> dict[str, str]:
    raised = false_alarms(rng, 30, flags_a_day)
    return {"flags a day": f"{flags_a_day:,}", "streameval": against_goal(str(raised), "1", raised <= 1)}


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    with ProcessPoolExecutor() as pool:
        falls = [pool.submit(fall_row, recall, *rng.spawn(1)) for recall in FALL_GOALS]
        months = [pool.submit(month_row, *month, *rng.spawn(1)) for month in MONTHS]
        shifts = [pool.submit(shift_row, *one, *rng.spawn(1)) for one in product((4, 0.25), ("all", "r0"))]
        swings = [pool.submit(swing_row, flags, *rng.spawn(1)) for flags in (100, 1000, 100_000)]
        print_table(
            f"Positives until a fall from {HEALTHY:.2f} is flagged, at one a second: median of {FALLS} falls",
            [row.result() for row in falls],
        )
        print_table("False alarms in 30 days, judged every second", [row.result() for row in months])
        print_table(
            f"Flags' worth of traffic until a shift is flagged: median of {SHIFTS}",
            [row.result() for row in shifts],
        )
        print_table(
            f"False shifts in 30 days of a ±30% daily swing, with {REGIONS} slice values",
            [row.result() for row in swings],
        )
    late_drops.run(seed)
