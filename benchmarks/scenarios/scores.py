"""What scores and slices cost, and what a large scrape costs."""

import time
from dataclasses import replace
from statistics import median

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import running, streameval, total
from benchmarks.harness.measure import BenchmarkError, read_through
from benchmarks.harness.report import against_goal, median_rate, print_table, print_throughput
from benchmarks.harness.topics import BATCH_BYTES
from benchmarks.harness.workload import HOUR_S, MINUTE_S, Workload

DETAIL = {"fields": {"score": "probability"}, "slices": {"region": "region", "channel": "channel"}}
MANY_WINDOWS_S = {f"{n}m": n * MINUTE_S for n in (5, 10, 20)} | {
    f"{n}h": n * HOUR_S for n in (1, 2, 3, 4, 8, 12, 24)
}
LIMIT_BYTES = BATCH_BYTES["1 MB"]
USUAL_SCRAPE_S, FREQUENT_SCRAPE_S, NO_SCRAPE_S = 5, 0.25, 3600
GOAL_SHARE, GOAL_SERIES, GOAL_SCRAPE_S, GOAL_SCRAPE_COST = 0.7, 20_000, 0.3, 0.1


def run(bench: Bench) -> None:
    contenders = [replace(streameval(), name="plain"), replace(streameval(**DETAIL), name="scores, 2 slices")]
    usual = replace(bench, scrape_every_s=USUAL_SCRAPE_S, only=None)
    results = usual.compare(contenders, Workload(bench.events), LIMIT_BYTES)
    print_throughput("The same events, without and with their scores and slices", results)
    plain, detailed = map(median_rate, results.values())
    share = against_goal(
        f"{detailed / plain:.0%}", f"at least {GOAL_SHARE:.0%}", detailed / plain >= GOAL_SHARE
    )
    figures = {"rate with scores and two slices": share} | _scrape_figures(bench)
    print_table(
        "Scores, slices and scrapes", [{"figure": name, "measured": text} for name, text in figures.items()]
    )


def _scrape_figures(bench: Bench) -> dict[str, str]:
    wide = streameval(**DETAIL, windows=list(MANY_WINDOWS_S))
    topic = bench.topics.filled(Workload(bench.events, windows_s=MANY_WINDOWS_S), LIMIT_BYTES)
    with running(wide, bench.brokers, topic.name) as process:
        undisturbed = read_through(process, topic, NO_SCRAPE_S)
        durations_s = []
        for _ in range(9):
            started_at, page = time.monotonic(), process.page()
            durations_s.append(time.monotonic() - started_at)
    series = page.count("\nstreameval_")
    if series < GOAL_SERIES or total(page, "slice_window_pairs") != 2 * total(page, "window_pairs"):
        raise BenchmarkError(f"the page has {series:,} series, or slices that do not add up")
    # A run is over in seconds, so it is scraped far more often than usual and the delay is shared out.
    with running(wide, bench.brokers, topic.name) as process:
        disturbed = read_through(process, topic, FREQUENT_SCRAPE_S)
    lost_s = disturbed.timed_s * (1 - disturbed.events_per_s / undisturbed.events_per_s)
    cost = lost_s / max(1, disturbed.scrapes - undisturbed.scrapes) / USUAL_SCRAPE_S
    return {
        f"a scrape of {series:,} series, median of 9": against_goal(
            f"{median(durations_s) * 1000:.0f} ms",
            f"under {GOAL_SCRAPE_S * 1000:.0f} ms",
            median(durations_s) < GOAL_SCRAPE_S,
        ),
        f"throughput lost to one every {USUAL_SCRAPE_S} s, from {disturbed.scrapes} under load": against_goal(
            f"{cost:.1%}", f"under {GOAL_SCRAPE_COST:.0%}", cost < GOAL_SCRAPE_COST
        ),
    }
