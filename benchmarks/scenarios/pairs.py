"""Throughput on JSON events that hold both prediction and label, against two peers."""

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Contender, python_peer, streameval
from benchmarks.harness.report import print_ratios, print_throughput
from benchmarks.harness.topics import BATCH_BYTES, PARTITIONS
from benchmarks.harness.workload import MODEL_VERSIONS, Workload

CONFLUENT = Contender("confluent-dict", python_peer("benchmarks.peers.confluent_dict"))
# River keeps every event of every window, gigabytes of them, and must finish inside the 5m window.
RIVER = Contender("river", python_peer("benchmarks.peers.kafka_python_river"), most_events=5_000_000)
GOALS = {CONFLUENT.name: 3, RIVER.name: 10}


def run(bench: Bench) -> None:
    workload = Workload(bench.events)
    for batch, limit_bytes in BATCH_BYTES.items():
        results = bench.compare([streameval(), CONFLUENT, RIVER], workload, limit_bytes)
        topic = next(iter(results.values()))[0].topic
        print_throughput(
            f"Pairs in {batch} producer batches: {topic.mean_event_bytes:.0f}-byte events, {PARTITIONS} "
            f"partitions, {len(MODEL_VERSIONS)} model versions, windows {', '.join(workload.windows_s)}",
            results,
        )
        print_ratios(results, GOALS)
