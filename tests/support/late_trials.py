"""The worlds in which drop detection is measured, by the benchmark and more briefly by the tests."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from streameval.config.durations import DAY_MS, HOUR_MS, MINUTE_MS
from streameval.core.figures.confusion import Figures
from streameval.core.losses.causes import RATIOS
from streameval.normalise.columns import Columns
from tests.support.late_run import LateRun
from tests.support.late_world import NIGHTLY, PROMPTLY, World, all_labelled, in_a_job, lognormal, step

WARM_DAYS = 70  # before a fall
QUICK, SLOW = lognormal(HOUR_MS), lognormal(50 * HOUR_MS)


def _jobs(**hours: float) -> dict:
    return {name: in_a_job(round(hour * HOUR_MS)) for name, hour in hours.items()}


def _decay(day: float):
    return lambda days: 0.9 - 0.25 * np.clip((days - day) / 21, 0, 1)


HEALTHY = {
    "flagged cases 50 times sooner": all_labelled(tp=QUICK, fp=QUICK, fn=SLOW, tn=SLOW),
    "confirmations 100 times later": all_labelled(
        **dict.fromkeys(("tp", "fn"), lognormal(100 * HOUR_MS)), fp=QUICK, tn=QUICK
    ),
    "one nightly job": all_labelled(**NIGHTLY),
    "nightly, misses first": all_labelled(**_jobs(fn=1, fp=2, tn=3, tp=6)),
    "nightly, hits first": all_labelled(**_jobs(tp=1, tn=2, fp=3, fn=6)),
    "nightly, only positives, misses first": World(delays=_jobs(fn=1, tp=6), daily_spread=0),
    "nightly, only positives, hits first": World(delays=_jobs(tp=1, fn=6), daily_spread=0),
    "nightly, only mistakes": World(
        delays=_jobs(fp=1, fn=6), daily_spread=0, labels={"wait": "7d", "default": "$prediction"}
    ),
    "mistakes in groups of 5": all_labelled(group=5, **PROMPTLY),
    "mistakes in groups of 20": all_labelled(group=20, **PROMPTLY),
}
# The rate that falls; the world, given the day of the fall; and the days within which it should be flagged.
FALLS: dict[str, tuple[str, Callable[[float], World], float]] = {
    "to 0.60 while false positives quadruple": (
        "recall",
        lambda day: World(recall=step(day, 0.8, 0.6), false_positives=step(day, 1, 4)),
        10,
    ),
    "to 0.60, with a new version every day": (
        "recall",
        lambda day: World(recall=step(day, 0.8, 0.6), version=lambda days: days // 1),
        9,
    ),
    "from 0.90 to 0.65 over three weeks": ("recall", lambda day: World(recall=_decay(day)), 10),
    "the same with prompt labels": ("recall", lambda day: all_labelled(recall=_decay(day), **PROMPTLY), 10),
    "precision halves": ("precision", lambda day: World(false_positives=step(day, 1, 3)), 10),
}


def worse_at_weekends(run: LateRun) -> LateRun:
    """Recall is 0.03 lower from the second day of the run on."""
    first = (run.start_ms // DAY_MS + 3) % 7  # 1970 began on a Thursday
    run.world = replace(run.world, recall=lambda days: 0.8 - 0.03 * ((days + first) % 7 >= 5))
    return run


def days_to_flag(
    rate: str, world_at: Callable[[float], World], rng: np.random.Generator
) -> tuple[float, float]:
    """From a fall at a random time until it is flagged, and by how many days it is then misdated."""
    day = WARM_DAYS + rng.uniform(0, 30)
    run = LateRun(world_at(day), rng).until(day)
    if not (drop := run.first_drop(rate, day + 30)):
        return np.inf, np.inf
    return run.day - day, abs((drop.began_ms - run.start_ms) / DAY_MS - day)


def false_alarms(
    run: LateRun, days: int, from_day: float = 0, every_ms: int = 90 * MINUTE_MS
) -> dict[str, int]:
    raised = run.until(from_day).alarms(from_day + days, every_ms / HOUR_MS)
    return {rate: len(times) for rate, times in raised.items()}


WINDOWS_MS = {"1h": HOUR_MS, "24h": DAY_MS, "7d": 7 * DAY_MS}
ESTIMATED = {
    "1,000 positives a day": World(),
    "100 positives a day": World(100),
    **{name: HEALTHY[name] for name in list(HEALTHY)[:2]},
    "nightly, only positives": HEALTHY["nightly, only positives, misses first"],
}


def covered(run: LateRun, days: int, every_days: float = 1.7) -> np.ndarray:
    """By look, window and figure: whether the newest version's interval held the truth. NaN without one."""
    found = []
    for day in np.arange(1, days, every_days):
        results = run.until(day).driver.results()
        version = max(int(one.version) for one in results)
        windows = {one.window: one.figures for one in results if int(one.version) == version}
        truths = {
            window: true_figures(run.truth(ms, run.driver.now_ms, version))
            for window, ms in WINDOWS_MS.items()
        }
        found.append(
            [[_holds(windows[window], *one) for one in truths[window].items()] for window in WINDOWS_MS]
        )
    return np.array(found)


def true_figures(rows: Columns) -> dict[str, float]:
    """NaN where undefined."""
    (tn, fp), (fn, tp) = np.bincount(2 * rows["actual"] + rows["predicted"], rows["sign"], 4).reshape(2, 2)
    with np.errstate(invalid="ignore"):
        ratios = (tp + tn) / (tp + tn + fp + fn), tp / (tp + fp), tp / (tp + fn), 2 * tp / (2 * tp + fp + fn)
    return dict(zip(RATIOS, ratios, strict=True))


def _holds(figures: Figures, name: str, truth: float) -> float:
    lower, upper = (figures.get(f"estimated_{name}_{end}") for end in ("lower", "upper"))
    return np.nan if lower is None or np.isnan(truth) else float(lower - 1e-9 <= truth <= upper + 1e-9)
