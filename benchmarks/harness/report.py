"""Markdown tables on stdout, progress on stderr."""

import os
import platform
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.harness.measure import Result

LIBRARIES = ["streameval", "kafka-python", "confluent-kafka", "msgspec", "numba", "river"]
RATES = {"events/s": "events_per_s", "events/CPU s": "events_per_cpu_s"}


def note(text: str) -> None:
    print(f"  {text}", file=sys.stderr)


def print_machine(broker: str) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    print(
        f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gib:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start. {broker}.\n"
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in LIBRARIES)}."
    )


def print_table(title: str, rows: Sequence[dict[str, str]]) -> None:
    widths = {column: max(len(column), *(len(row[column]) for row in rows)) for column in rows[0]}
    header = {column: column for column in widths}
    rule = {column: "-" * width for column, width in widths.items()}
    print(f"\n{title}\n")
    for row in [header, rule, *rows]:
        print("|", " | ".join(row[column].ljust(width) for column, width in widths.items()), "|", flush=True)


def megabytes(size_bytes: float) -> str:
    return f"{size_bytes / 1e6:,.0f} MB"


def against_goal(measured: str, goal: str, is_met: bool) -> str:
    return f"{measured} (goal {goal}: {'met' if is_met else 'MISSED'})"


def median_rate(runs: list[Result], rate: str = "events_per_s") -> float:
    return median(getattr(run, rate) for run in runs)


def print_throughput(title: str, results: dict[str, list[Result]]) -> None:
    """Medians over the runs, except for memory, which is the highest."""

    def row(name: str, runs: list[Result]) -> dict[str, str]:
        speeds = [run.events_per_s for run in runs]
        return {
            "contender": name,
            "events": f"{runs[0].last.events:,}",
            "mean batch": f"{runs[0].topic.mean_batch_bytes:,.0f} B",
            **{column: f"{round(median_rate(runs, rate), -3):,.0f}" for column, rate in RATES.items()},
            "spread": f"{(max(speeds) - min(speeds)) / median(speeds):.0%}" if len(runs) > 1 else "one run",
            "timed": f"{median(run.timed_s for run in runs):.2f} s",
            "start-up": f"{median(run.first.at_s for run in runs):.2f} s",
            "peak RSS": megabytes(max(run.peak_rss_bytes for run in runs)),
        }

    print_table(title, [row(name, runs) for name, runs in results.items()])


def print_ratios(results: dict[str, list[Result]], goals: dict[str, float]) -> None:
    """streameval against each peer in `goals`, of those that ran."""

    def ratio(peer: str, rate: str) -> str:
        times = median_rate(results["streameval"], rate) / median_rate(results[peer], rate)
        return against_goal(f"{times:.2f}x", f"{goals[peer]:g}x", times >= goals[peer])

    peers = [peer for peer in goals if peer in results]
    if peers and "streameval" in results:
        rows = [{"peer": peer, **{name: ratio(peer, rate) for name, rate in RATES.items()}} for peer in peers]
        print_table("streameval against each peer", rows)
