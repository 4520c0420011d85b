"""The part of the drops scenario in which labels come late, played through a monitor's own cohorts."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.harness.report import against_goal, print_table
from streameval.config.durations import HOUR_MS
from tests.support.late_run import LateRun
from tests.support.late_trials import FALLS, HEALTHY, days_to_flag, false_alarms, worse_at_weekends
from tests.support.late_world import PROMPTLY, World, all_labelled, step

VOLUMES = (100, 1000, 10_000)  # positives a day
DAY_GOALS = {0.6: (11, 6, 3.5), 0.0: (5, 3, 2)}
YEARLY_GOALS = {"recall": 2, "precision": 6}
TRIALS, YEARS, MONTHS = 31, 3, 4
WEEKENDS = "recall 0.03 lower at weekends"
GROUPS_SEEN = 50


def _falling(positives_a_day: int, recall: float, day: float) -> World:
    return World(positives_a_day, recall=step(day, 0.8, recall))


def _at_most(value: float, goal: float) -> str:
    return against_goal(f"{value:.1f}", f"{goal:g}", value <= goal)


def days_cell(positives_a_day: int, recall: float, goal: float, rng: np.random.Generator) -> str:
    world_at = partial(_falling, positives_a_day, recall)
    return _at_most(np.median([days_to_flag("recall", world_at, rng)[0] for _ in range(TRIALS)]), goal)


def yearly_cells(positives_a_day: int, rng: np.random.Generator) -> dict[str, str]:
    years = [
        false_alarms(LateRun(World(positives_a_day), rng), 365, every_ms=4 * HOUR_MS) for _ in range(YEARS)
    ]
    return {
        rate: _at_most(np.mean([one[rate] for one in years]), goal) for rate, goal in YEARLY_GOALS.items()
    }


def fall_row(name: str, rng: np.random.Generator) -> dict[str, str]:
    rate, world_at, goal = FALLS[name]
    days, misdated = np.median([days_to_flag(rate, world_at, rng) for _ in range(TRIALS)], axis=0)
    return {"fall": name, "days to flag": _at_most(days, goal), "start is off by": f"{misdated:.1f}"}


def healthy_row(name: str, rng: np.random.Generator) -> dict[str, str]:
    months = []
    for _ in range(MONTHS):
        if name == WEEKENDS:
            run = worse_at_weekends(LateRun(all_labelled(10_000, **PROMPTLY), rng))
        else:
            run = LateRun(HEALTHY[name], rng)
        groups_a_day = 0.2 * run.world.positives_a_day / run.world.group  # of misses, the rarer mistake
        months.append(false_alarms(run, 30, GROUPS_SEEN / groups_a_day * (run.world.group > 1)))
    return {"world": name} | {
        rate: _at_most(np.mean([one[rate] for one in months]), 1) for rate in YEARLY_GOALS
    }


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    with ProcessPoolExecutor() as pool:
        days = {
            f"median days to flag a fall to {recall:g}": [
                pool.submit(days_cell, volume, recall, goal, *rng.spawn(1))
                for volume, goal in zip(VOLUMES, goals, strict=True)
            ]
            for recall, goals in DAY_GOALS.items()
        }
        years = [pool.submit(yearly_cells, volume, *rng.spawn(1)) for volume in VOLUMES]
        falls = [pool.submit(fall_row, name, *rng.spawn(1)) for name in FALLS]
        healthy = [pool.submit(healthy_row, name, *rng.spawn(1)) for name in (*HEALTHY, WEEKENDS)]
        rows = {name: [cell.result() for cell in cells] for name, cells in days.items()}
        rows |= {
            f"false alarms a year, {rate}": [one.result()[rate] for one in years] for rate in YEARLY_GOALS
        }
        columns = ["positives a day", *(f"{volume:,}" for volume in VOLUMES)]
        print_table(
            f"Late labels: {TRIALS} falls, and {YEARS} years from a cold start",
            [dict(zip(columns, (name, *cells), strict=True)) for name, cells in rows.items()],
        )
        print_table(f"At 1,000 positives a day: median of {TRIALS}", [row.result() for row in falls])
        print_table(f"False alarms in 30 days: mean of {MONTHS} months", [row.result() for row in healthy])
