"""How close estimates come before the labels do, against NannyML's CBPE. Needs no Kafka."""

import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_score, recall_score

from benchmarks.harness.report import against_goal, note, print_table
from streameval.config.durations import DAY_MS
from tests.support.driver import Driver, label, prediction
from tests.support.late_run import LateRun
from tests.support.late_trials import ESTIMATED, WINDOWS_MS, covered
from tests.support.late_world import World, step

PEER = Path(__file__).parents[1] / "peers" / "nannyml_cbpe.py"
PEER_HOME = Path(__file__).parents[2] / ".cache" / "nannyml"
PEER_PACKAGES = ["nannyml==0.13.1", "statsmodels"]
WINDOW = 5000
RATES = {"precision": precision_score, "recall": recall_score}
# The median delays of negatives and of positives, in windows; and the goal, as a share of CBPE's error.
DELAYS = [(2, 2, 0.85), (0.5, 0.5, 0.6), (0.5, 2, 1)]
STREAMS, FALLS, WORLDS = 5, 21, 4


def census() -> dict[str, np.ndarray]:
    python = PEER_HOME / "bin" / "python"
    if not (PEER_HOME / "installed").exists():
        note(f"installing NannyML in {PEER_HOME}")
        subprocess.run([sys.executable, "-m", "venv", PEER_HOME], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
        (PEER_HOME / "installed").touch()
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run([python, PEER, str(WINDOW), output := Path(directory, "census.npz")], check=True)
        return dict(np.load(output))


def window_ends(data: dict[str, np.ndarray]) -> range:
    """The rows after each whole window of the analysis period."""
    return range(int(data["reference_rows"]) + WINDOW, len(data["actual"]) + 1, WINDOW)


def mean_errors(data: dict[str, np.ndarray], estimates: dict[str, np.ndarray]) -> np.ndarray:
    windows = [slice(end - WINDOW, end) for end in window_ends(data)]
    truths = [
        [score(data["actual"][one], data["predicted"][one]) for one in windows] for score in RATES.values()
    ]
    return np.abs(np.array([estimates[rate][: len(windows)] for rate in RATES]) - truths).mean(axis=1)


def our_errors(data: dict[str, np.ndarray], medians: list[float], rng: np.random.Generator) -> np.ndarray:
    """
    All rows stream through a join, a window a day.
    Each window is estimated as its last prediction is made.
    """
    driver, size = Driver(windows=["24h"], labels={"topic": "labels", "wait": "90d"}), len(data["actual"])
    times = driver.now_ms + ((np.arange(size) + 0.5) * DAY_MS / WINDOW).astype(np.int64)
    known = times + (np.array(medians)[data["actual"]] * DAY_MS * rng.lognormal(0, 0.8, size)).astype(
        np.int64
    )
    estimates, start, start_ms = {rate: [] for rate in RATES}, 0, driver.now_ms
    for end in window_ends(data):
        since_ms, driver.now_ms = driver.now_ms, start_ms + end * DAY_MS // WINDOW
        made = zip(
            range(start, end),
            *(data[name][start:end].tolist() for name in ("predicted", "score")),
            strict=True,
        )
        driver.feed(*(prediction(row, value, times.item(row), score=score) for row, value, score in made))
        came = np.flatnonzero((known > since_ms) & (known <= driver.now_ms)).tolist()
        driver.feed(*(label(row, data["actual"].item(row), known.item(row)) for row in came)).advance()
        figures, start = driver.result().figures, end
        for rate, found in estimates.items():
            found.append(figures.get(f"estimated_{rate}", np.nan))
    return mean_errors(data, estimates)


def census_row(
    data: dict[str, np.ndarray], delay: tuple[float, ...], rng: np.random.Generator
) -> dict[str, str]:
    *medians, goal = delay
    ours, theirs = (
        np.mean([our_errors(data, medians, rng) for _ in range(STREAMS)], axis=0),
        mean_errors(data, data),
    )
    share = (ours / theirs).mean()
    return {
        "median delay of negatives, positives": "{:g}, {:g} windows".format(*medians),
        **{rate: f"{one:.4f} / {other:.4f}" for rate, one, other in zip(RATES, ours, theirs, strict=True)},
        "share of CBPE's error": against_goal(f"{share:.2f}", f"{goal:g}", share <= goal),
    }


def coverage_row(name: str, rng: np.random.Generator) -> dict[str, str]:
    found = np.concatenate(
        [covered(LateRun(ESTIMATED[name], rng, windows=[*WINDOWS_MS]), 180) for _ in range(WORLDS)]
    )
    by_window = {
        window: f"{found[:, at][~np.isnan(found[:, at])].mean():.1%}" for at, window in enumerate(WINDOWS_MS)
    }
    share = np.nanmean(found)
    return {
        "world": name,
        **by_window,
        "all": against_goal(f"{share:.1%}", "90 to 99%", 0.9 <= share <= 0.99),
    }


def fall_row(rng: np.random.Generator) -> dict[str, str]:
    errors = []
    for day in rng.uniform(70, 100, FALLS):
        world = World(recall=step(day, 0.8, 0.6), version=np.zeros_like)
        errors.append(
            abs(LateRun(world, rng, windows=["7d"]).until(day + 7).figures("7d")["estimated_recall"] - 0.6)
        )
    median = np.median(errors)
    return {"median": against_goal(f"{median:.3f}", "0.05", median <= 0.05), "largest": f"{max(errors):.3f}"}


def run(seed: int) -> None:
    rng, data = np.random.default_rng(seed), census()
    with ProcessPoolExecutor() as pool:
        errors = [pool.submit(census_row, data, delay, *rng.spawn(1)) for delay in DELAYS]
        coverage = [pool.submit(coverage_row, name, *rng.spawn(1)) for name in ESTIMATED]
        fall = pool.submit(fall_row, *rng.spawn(1))
        title = f"Mean absolute error on the census data, as streameval / CBPE: mean of {STREAMS} streams"
        print_table(title, [row.result() for row in errors])
        print_table("Windows whose figure its 95% interval covered", [row.result() for row in coverage])
        print_table(f"Error of the 7-day recall, a week after a fall to 0.60: {FALLS} falls", [fall.result()])
