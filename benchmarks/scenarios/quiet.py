"""streameval on a quiet topic with full windows: idle CPU, and the delay from produce to /metrics."""

import random
import time
from statistics import median

from confluent_kafka import Producer

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Running, running, streameval, total
from benchmarks.harness.measure import TICK_S, BenchmarkError, read_through
from benchmarks.harness.report import against_goal, print_table
from benchmarks.harness.topics import BATCH_BYTES, PARTITIONS
from benchmarks.harness.workload import Workload

HISTORY = Workload(100_000)
PROBES = Workload(30, seed=1)
IDLE_S = 15
GOAL_IDLE_SHARE = 0.02
GOAL_DELAY_S = 1
GIVE_UP_S = 30


def run(bench: Bench) -> None:
    topic = bench.topics.filled(HISTORY, BATCH_BYTES["16 KB"])
    with running(streameval(), bench.brokers, topic.name) as process:
        read_through(process, topic)
        idle_share = _idle_share(process)
        delays_s = _delays_s(process, bench.brokers, topic.name)
    bench.topics.discard()  # it now holds more than its workload
    slowest_s = max(delays_s)
    figures = {
        f"idle CPU over {IDLE_S} s, no scrapes": against_goal(
            f"{idle_share:.2%} of a core", f"under {GOAL_IDLE_SHARE:.0%}", idle_share < GOAL_IDLE_SHARE
        ),
        f"produce to /metrics, median of {len(delays_s)}": f"{median(delays_s) * 1000:.0f} ms",
        "produce to /metrics, slowest": against_goal(
            f"{slowest_s * 1000:.0f} ms", f"under {GOAL_DELAY_S} s", slowest_s < GOAL_DELAY_S
        ),
    }
    print_table("A quiet topic", [{"figure": name, "measured": text} for name, text in figures.items()])


def _idle_share(process: Running) -> float:
    cpu_s = process.cpu_s()
    time.sleep(IDLE_S)
    return (process.cpu_s() - cpu_s) / IDLE_S


def _delays_s(process: Running, brokers: str, topic: str) -> list[float]:
    """For single events, from before `produce` until a whole page shows them in the windows."""
    producer = Producer({"bootstrap.servers": brokers, "linger.ms": 0})
    producer.list_topics(topic)  # connect before the clock runs
    pauses = random.Random(0)
    delays_s = []
    for number, value in enumerate(value for chunk in PROBES.chunks() for value in chunk.values.as_bytes()):
        pairs = total(process.page(), "window_pairs")
        time.sleep(pauses.uniform(0, 0.6))  # so that events meet every phase of the daemon's loop
        sent_at = time.monotonic()
        producer.produce(topic, value, partition=number % PARTITIONS)
        while total(process.page(), "window_pairs") != pairs + len(HISTORY.windows_s):
            if time.monotonic() - sent_at > GIVE_UP_S:
                raise BenchmarkError(f"an event was not in every window after {GIVE_UP_S} s")
            time.sleep(TICK_S)
        delays_s.append(time.monotonic() - sent_at)
    producer.flush()
    return delays_s
