"""streameval's join at ten times that size: throughput, memory, the longest pause, and a restart."""

import time

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Running, running, total
from benchmarks.harness.join_workload import JoinWorkload
from benchmarks.harness.measure import Result, check_page, first_progress, scrape
from benchmarks.harness.report import against_goal, median_rate, print_table, print_throughput
from benchmarks.harness.topics import BATCH_BYTES, FilledTopic
from benchmarks.scenarios.join import STREAMEVAL, bytes_against_goal, peak_bytes

SCALE = 10
LIMIT_BYTES = BATCH_BYTES["1 MB"]
PROBE_EVERY_S = 0.1
GOAL_SPEED_SHARE = 0.75
GOAL_PAUSE_S = 1
GOAL_READY_S = 15
GIVE_UP_S = 600


def run(bench: Bench) -> None:
    few, many = JoinWorkload(bench.events), JoinWorkload(SCALE * bench.events)
    bench.warm_up(STREAMEVAL, few, LIMIT_BYTES)
    small, large = _runs(bench, few), _runs(bench, many)
    print_throughput(
        "Join at two sizes, in 1 MB producer batches",
        {f"streameval, {few.pending:,} waiting": small, f"streameval, {many.pending:,} waiting": large},
    )
    # A run of its own, since scrapes this frequent would lower the throughput.
    topic = bench.topics.filled(many, LIMIT_BYTES)
    with running(STREAMEVAL, bench.brokers, topic.name) as process:
        pause_s = _longest_pause_s(process, topic)
        ready_s, restored = _restart(process, topic)
    bench.topics.discard()

    share = median_rate(large) / median_rate(small)
    growth_bytes = peak_bytes(large) - peak_bytes(small)
    figures = {
        f"throughput against {few.pending:,} waiting": against_goal(
            f"{share:.0%}", f"at least {GOAL_SPEED_SHARE:.0%}", share >= GOAL_SPEED_SHARE
        ),
        "peak RSS growth an event, prediction or label": f"{growth_bytes / (many.events - few.events):.1f} B",
        "the same a prediction, charging it the labels too": bytes_against_goal(
            growth_bytes / (many.predictions - few.predictions)
        ),
        f"longest pause, scraped every {PROBE_EVERY_S} s": against_goal(
            f"{pause_s:.2f} s", f"at most {GOAL_PAUSE_S} s", pause_s <= GOAL_PAUSE_S
        ),
        "start to ready after kill -9, file cache warm": against_goal(
            f"{ready_s:.1f} s", f"at most {GOAL_READY_S} s", ready_s <= GOAL_READY_S
        ),
        "events in the first scrape after it": f"{restored:,} of {many.events:,}",
    }
    rows = [{"figure": name, "measured": text} for name, text in figures.items()]
    print_table(f"With {many.pending:,} predictions waiting", rows)


def _runs(bench: Bench, workload: JoinWorkload) -> list[Result]:
    return [
        bench.measure(STREAMEVAL, bench.topics.filled(workload, LIMIT_BYTES)) for _ in range(bench.repeat)
    ]


def _longest_pause_s(process: Running, topic: FilledTopic) -> float:
    """The longest time between two answers that showed progress, so a blocked scrape counts too."""
    last, page = first_progress(process, topic)
    moved_at, longest_s = time.monotonic(), 0.0
    while last.events < topic.workload.events:
        time.sleep(PROBE_EVERY_S)
        progress, page = scrape(process, topic)
        if progress.events > last.events:
            now = time.monotonic()
            last, moved_at, longest_s = progress, now, max(longest_s, now - moved_at)
    check_page(process.name, page, topic)
    return longest_s


def _restart(process: Running, topic: FilledTopic) -> tuple[float, int]:
    """Seconds until ready, and the events shown at first: few would mean a refill from Kafka."""
    process.wait_until(lambda: total(process.page(), "last_checkpoint_timestamp_seconds"), "a checkpoint")
    with process.killed_and_restarted() as successor:
        restored = first_progress(successor, topic)[0].events
        successor.wait_until(lambda: successor.is_ready, "/-/ready", GIVE_UP_S)
        ready_s = time.monotonic() - successor.started_at
        check_page(f"{successor.name}, restarted,", successor.page(), topic)
    return ready_s, restored
