"""`evaluate` on a CSV file against pandas and scikit-learn, whole process. Needs no Kafka."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.harness.measure import BenchmarkError
from benchmarks.harness.report import against_goal, megabytes, print_table

GOAL_TIMES, GOAL_BYTES = 2, 500e6
CHUNK_ROWS, WARM_UP_ROWS = 500_000, 1000
AUC_TOLERANCE = 1e-3  # streameval's comes from bins
# Whether the file has scores, and streameval's flags. The peer has no replay, and reads no times.
CASES = {
    "classes": (False, []),
    "classes and scores": (True, []),
    "the same, and a replay": (True, ["--field", "timestamp=time"]),
}


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    results: list[dict]


def write_file(path: Path, rows: int, scored: bool, seed: int) -> None:
    import pandas as pd

    rng = np.random.default_rng(seed)
    for first in range(0, rows, CHUNK_ROWS):
        ids = np.arange(first, min(rows, first + CHUNK_ROWS))
        labels = (rng.random(len(ids)) < 0.2).astype(int)
        scores = (1 / (1 + np.exp(-rng.normal(3 * labels - 2, 1.5)))).round(6)
        columns = {
            "id": ids,
            "time": (np.datetime64("2026-01-01T00:00:00") + ids // 4).astype(str),
            "model": "fraud",
            "version": rng.integers(7, 9, len(ids)),
            "label": labels,
            "prediction": (scores >= 0.5).astype(int),
        }
        frame = pd.DataFrame(columns | ({"score": scores} if scored else {}))
        frame.to_csv(path, mode="a" if first else "w", header=not first, index=False)


def timed(*arguments: str | Path) -> Run:
    started_at = time.monotonic()
    with subprocess.Popen([sys.executable, "-m", *arguments], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise BenchmarkError(f"{arguments[0]} failed")
    return Run(time.monotonic() - started_at, usage.ru_maxrss * 1024, json.loads(output)["results"])


def check(ours: Run, theirs: Run) -> None:
    for found, expected in zip(ours.results, theirs.results, strict=True):
        for name, value in expected.items():
            tolerance = AUC_TOLERANCE if name == "roc_auc" else 1e-9
            if found[name] != value and not math.isclose(found[name], value, rel_tol=0, abs_tol=tolerance):
                raise BenchmarkError(f"evaluate has {name} {found[name]}, and scikit-learn {value}")


def compare(path: Path, scored: bool, flags: list[str]) -> tuple[Run, Run]:
    ours = timed("streameval", "evaluate", path, "--json", *flags)
    return ours, timed("benchmarks.peers.pandas_sklearn", path, *["scores"] * scored)


def case_row(name: str, path: Path, runs: list[tuple[Run, Run]]) -> dict[str, str]:
    for pair in runs:
        check(*pair)
    sides = list(zip(*runs, strict=True))
    ours_s, theirs_s = (median(run.seconds for run in side) for side in sides)
    ours_bytes, theirs_bytes = (max(run.peak_bytes for run in side) for side in sides)
    times = theirs_s / ours_s
    return {
        "file": f"{name}, {megabytes(path.stat().st_size)}",
        "streameval": f"{ours_s:.2f} s",
        "pandas + scikit-learn": f"{theirs_s:.2f} s, {megabytes(theirs_bytes)}",
        "ratio": against_goal(f"{times:.2f}x", f"{GOAL_TIMES}x", times >= GOAL_TIMES),
        "peak RSS": against_goal(megabytes(ours_bytes), megabytes(GOAL_BYTES), ours_bytes < GOAL_BYTES),
    }


def run(events: int, repeat: int, seed: int) -> None:
    rows = []
    # Files are written elsewhere, since a child's peak memory is never less than its parent's.
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for name, (scored, flags) in CASES.items():
            small, path = (Path(directory, f"{size}-{scored}.csv") for size in ("small", "full"))
            for file, size in ((small, WARM_UP_ROWS), (path, events)):
                if not file.exists():
                    pool.submit(write_file, file, size, scored, seed).result()
            compare(small, scored, flags)  # for Numba's cache and Python's bytecode
            rows.append(case_row(name, path, [compare(path, scored, flags) for _ in range(repeat)]))
    print_table(f"{events:,} CSV rows, from the start of the process to its end", rows)
