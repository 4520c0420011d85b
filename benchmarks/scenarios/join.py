"""A join with checkpoints on and half of --events left waiting, against a peer that saves nothing."""

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Contender, python_peer, streameval
from benchmarks.harness.join_workload import JoinWorkload
from benchmarks.harness.measure import Result
from benchmarks.harness.report import against_goal, megabytes, print_ratios, print_table, print_throughput
from benchmarks.harness.topics import BATCH_BYTES, PARTITIONS

STREAMEVAL = streameval(joins=True)
CONFLUENT = Contender("confluent-dict", python_peer("benchmarks.peers.confluent_join", joins=True))
CONTENDERS = [STREAMEVAL, CONFLUENT]
GOALS = {CONFLUENT.name: 2}
GOAL_BYTES = 64


def run(bench: Bench) -> None:
    workload = JoinWorkload(bench.events)
    for batch, limit_bytes in BATCH_BYTES.items():
        results = bench.compare(CONTENDERS, workload, limit_bytes)
        topic = next(iter(results.values()))[0].topic
        print_throughput(
            f"Join in {batch} producer batches: {workload.predictions:,} predictions of "
            f"{topic.mean_event_bytes:.0f} bytes, {workload.labels:,} labels, {workload.pending:,} left "
            f"waiting, {PARTITIONS} partitions a topic",
            results,
        )
        print_ratios(results, GOALS)
    _print_memory(bench, workload.pending)


def peak_bytes(runs: list[Result]) -> int:
    return max(run.peak_rss_bytes for run in runs)


def bytes_against_goal(size_bytes: float) -> str:
    return against_goal(f"{size_bytes:.1f} B", f"at most {GOAL_BYTES}", size_bytes <= GOAL_BYTES)


def _print_memory(bench: Bench, waiting: int) -> None:
    """Both sizes are large enough to fill the fetch buffers, so those are no part of the growth."""
    few, many = sizes = waiting // 2, waiting * 2
    small, large = (
        bench.compare(CONTENDERS, JoinWorkload(size, label_share=0), BATCH_BYTES["1 MB"]) for size in sizes
    )
    rows = []
    for name in large:
        each_bytes = (peak_bytes(large[name]) - peak_bytes(small[name])) / (many - few)
        growth = bytes_against_goal(each_bytes) if name == STREAMEVAL.name else f"{each_bytes:.1f} B"
        rows.append(
            {
                "contender": name,
                f"at {few:,}": megabytes(peak_bytes(small[name])),
                f"at {many:,}": megabytes(peak_bytes(large[name])),
                "growth a prediction": growth,
            }
        )
    print_table("Peak RSS against waiting predictions, with no labels", rows)
