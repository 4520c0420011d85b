"""Pairs and the join against Kafka Streams and Flink SQL, warmed up. Needs java and mvn."""

import uuid
from statistics import median

from benchmarks.harness import jvm
from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Contender, streameval
from benchmarks.harness.join_workload import JoinWorkload
from benchmarks.harness.jvm import jvm_peer
from benchmarks.harness.measure import Result
from benchmarks.harness.report import against_goal, median_rate, print_ratios, print_table, print_throughput
from benchmarks.harness.topics import BATCH_BYTES, PARTITIONS
from benchmarks.harness.workload import Workload
from benchmarks.scenarios.join import peak_bytes
from benchmarks.scenarios.pairs import CONFLUENT

LIMIT_BYTES = BATCH_BYTES["1 MB"]
# For every contender alike, so that memory compares. Flink would take minutes over more.
MOST_JOIN_EVENTS = 5_000_000
GOAL_TIMES = 2
GOAL_MEMORY_SHARE = 0.5
GOAL_TIMES_CONFLUENT = 4


def run(bench: Bench) -> None:
    jvm.build()
    prefix = f"streameval-bench-{uuid.uuid4().hex[:8]}-"
    try:
        _pairs(bench, f"-Dapplication.prefix={prefix}")
        _join(bench, f"-Dapplication.prefix={prefix}")
    finally:
        bench.topics.delete_starting_with(prefix)


def _pairs(bench: Bench, application: str) -> None:
    workload = Workload(bench.events)
    engines = [
        jvm_peer("kafka-streams", "streams", workload, 128, 96, application),
        jvm_peer("flink-sql", "flink", workload, 128, 128),
    ]
    results = bench.compare([streameval(), CONFLUENT, *engines], workload, LIMIT_BYTES)
    print_throughput(f"Pairs against the JVM engines, in 1 MB batches on {PARTITIONS} partitions", results)
    print_ratios(results, {CONFLUENT.name: GOAL_TIMES_CONFLUENT})
    _print_against_engines(results, engines)


def _join(bench: Bench, application: str) -> None:
    workload = JoinWorkload(min(bench.events, MOST_JOIN_EVENTS))

    def old_mb(base_mb: int, each_event_bytes: int) -> int:
        return base_mb + workload.events * each_event_bytes // 2**20

    ids_per_task = f"-Dids.per.task={workload.events // PARTITIONS}"
    engines = [
        jvm_peer("kafka-streams", "streams", workload, 256, old_mb(160, 130), application, ids_per_task),
        jvm_peer(
            "streams-one-map", "streams", workload, 256, old_mb(96, 110), application, "-Dshared.map=true"
        ),
        jvm_peer("flink-sql", "flink", workload, 256, old_mb(128, 370)),
    ]
    results = bench.compare([streameval(joins=True), *engines], workload, LIMIT_BYTES)
    print_throughput(
        f"Join against the JVM engines: {workload.predictions:,} predictions, {workload.labels:,} labels. "
        "streams-one-map is Kafka Streams without a repartition, which holds only in a single process",
        results,
    )
    _print_against_engines(results, engines)


def _print_against_engines(results: dict[str, list[Result]], engines: list[Contender]) -> None:
    """An engine is credited with its second half if that was faster: its JIT may still have been at work."""

    def whole(name: str) -> float:
        return median_rate(results[name], "events_per_cpu_s")

    def late(name: str) -> float:
        return median(map(_second_half_rate, results[name]))

    def best(name: str) -> float:
        return max(whole(name), late(name))

    def row(name: str) -> dict[str, str]:
        times = whole("streameval") / best(name)
        share = peak_bytes(results["streameval"]) / peak_bytes(results[name])
        return {
            "engine": name,
            "its second half": f"{late(name) / whole(name) - 1:+.0%}",
            "events/CPU s": against_goal(f"{times:.2f}x", f"{GOAL_TIMES}x", times >= GOAL_TIMES),
            "peak RSS": against_goal(
                f"{share:.0%}", f"at most {GOAL_MEMORY_SHARE:.0%}", share <= GOAL_MEMORY_SHARE
            ),
        }

    names = sorted((engine.name for engine in engines if engine.name in results), key=best, reverse=True)
    if names and "streameval" in results:
        print_table(
            "streameval's whole run against the better of each engine's whole run and its second half",
            [row(name) for name in names],
        )


def _second_half_rate(run: Result) -> float:
    """Events per CPU second."""
    start = run.middle if run.middle.events < run.last.events else run.first
    return (run.last.events - start.events) / (run.last.cpu_s - start.cpu_s)
