"""streameval's peak memory against the number of events and the length of a window."""

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import streameval
from benchmarks.harness.report import against_goal, megabytes, print_table
from benchmarks.harness.topics import BATCH_BYTES
from benchmarks.harness.workload import DAY_S, MINUTE_S, Period, Workload

GOAL_BYTES = 400e6
# A peak depends a little on how many fetches happened to be in memory at once.
GOAL_GROWTH = 0.1


def run(bench: Bench) -> None:
    # Compiling takes memory that later starts do not.
    bench.warm_up(streameval(), Workload(bench.events), BATCH_BYTES["1 MB"])
    few = bench.events // 5
    _print_growth(bench, "Memory against the number of events", [Workload(few), Workload(bench.events)])
    _print_growth(
        bench,
        "Memory against a window's length, with every event inside it",
        [
            Workload(few, (Period(1, 10, 0),), {"5m": 5 * MINUTE_S}),
            Workload(few, (Period(1, 29 * DAY_S, 0),), {"30d": 30 * DAY_S}),
        ],
    )


def _print_growth(bench: Bench, title: str, workloads: list[Workload]) -> None:
    peaks = [max(_peak_bytes(bench, workload) for _ in range(bench.repeat)) for workload in workloads]
    rows = [
        {
            "events": f"{workload.events:,}",
            "windows": ", ".join(workload.windows_s),
            "peak RSS": against_goal(megabytes(peak), f"under {megabytes(GOAL_BYTES)}", peak < GOAL_BYTES),
            "growth": "",
        }
        for workload, peak in zip(workloads, peaks, strict=True)
    ]
    growth = peaks[-1] / peaks[0] - 1
    rows[-1]["growth"] = against_goal(f"{growth:+.1%}", f"under {GOAL_GROWTH:.0%}", growth < GOAL_GROWTH)
    print_table(title, rows)


def _peak_bytes(bench: Bench, workload: Workload) -> int:
    topic = bench.topics.filled(workload, BATCH_BYTES["1 MB"])
    return bench.measure(streameval(windows=list(workload.windows_s)), topic).peak_rss_bytes
