"""Total CPU an event with 3 replicas against one, for pairs and for a join."""

import tempfile
import time
import zlib
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness.bench import WARM_UP_EVENTS, Bench
from benchmarks.harness.contenders import Job, Running, streameval, total
from benchmarks.harness.join_workload import JoinWorkload
from benchmarks.harness.measure import SCRAPE_EVERY_S, BenchmarkError, check_counts
from benchmarks.harness.producer import Producer
from benchmarks.harness.report import against_goal, note, print_table
from benchmarks.harness.templates import ID, Values
from benchmarks.harness.topics import BATCH_BYTES, PARTITIONS, labels_topic
from benchmarks.harness.workload import Chunk, Series, Workload
from streameval.config import Config
from streameval.daemon.group.state_topics import state_topic
from tests.support.broker import Broker
from tests.support.metrics import Metrics
from tests.support.processes import free_port, wait_until

ALONE, ONE, THREE = "a lone daemon", "1 replica", "3 replicas"
PROCESSES = {ALONE: 1, ONE: 1, THREE: 3}
GOAL = 1.25
ID_BYTES = slice(len('{"id":"'), len(f'{{"id":"request-{ID}'))
PATIENCE_S = 200

Parcel = tuple[Chunk, int | None]  # with its partition, if its ids decide that


def run(bench: Bench) -> None:
    for title, workload in {"Pairs": Workload(bench.events), "Join": JoinWorkload(bench.events)}.items():
        warm_up = replace(workload, events=WARM_UP_EVENTS, seed=1)
        parcels = _parcels(warm_up), _parcels(workload)
        runs: dict[str, list[float]] = {name: [] for name in PROCESSES}
        for name in list(PROCESSES) * bench.repeat:
            runs[name].append(1e9 * _cpu_s(bench, name, *parcels) / workload.events)
            note(f"{name}: {runs[name][-1]:,.0f} ns an event, counts right")
        rows = []
        for name, costs_ns in runs.items():
            times = median(costs_ns) / median(runs[ONE])
            shown = f"{times:.2f}x"
            rows.append(
                {
                    "run as": name,
                    "CPU an event": f"{median(costs_ns):,.0f} ns",
                    f"against {ONE}": against_goal(shown, f"at most {GOAL}x", times <= GOAL)
                    if name == THREE
                    else shown,
                }
            )
        print_table(
            f"{title}: {workload.events:,} events in 16 KB batches over {PARTITIONS} partitions, from the "
            "first written to the last checkpointed",
            rows,
        )


def _parcels(workload: Workload) -> list[Parcel]:
    """Made beforehand, so that the replicas are not left idle while they are timed."""
    if not isinstance(workload, JoinWorkload):
        return [(chunk, None) for chunk in workload.chunks()]
    parcels: list[Parcel] = []
    for chunk in workload.chunks():
        places = _partitions(chunk.values)
        for partition in range(PARTITIONS):
            own, counts = places == partition, Counter() if partition else chunk.counts
            part = Chunk(chunk.values.where(own), chunk.ages_s[own], counts, chunk.is_labels)
            parcels.append((part, partition))
    return parcels


def _partitions(values: Values) -> np.ndarray:
    """Where librdkafka would put events keyed by their ids."""
    return np.fromiter(map(zlib.crc32, values.padded[:, ID_BYTES]), np.int64) % PARTITIONS


def _cpu_s(bench: Bench, name: str, warm_up: list[Parcel], parcels: list[Parcel]) -> float:
    topic, joins = bench.topics.empty(), any(chunk.is_labels for chunk, _ in parcels)
    kafka = {"brokers": bench.brokers, "scale_out": name != ALONE}
    contender = streameval(joins, {"kafka": kafka})
    with ExitStack() as cleanup:
        if name != ALONE:
            cleanup.callback(_delete_state, kafka, topic, joins)
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="streameval-bench-")))
        group = []
        for number in range(PROCESSES[name]):
            (home := directory / str(number)).mkdir()
            group.append(Running(contender, Job(bench.brokers, topic, free_port(), home)))
            cleanup.callback(group[-1].kill)
        each = 0 if name == ALONE else PARTITIONS // len(group)
        wait_until(
            lambda: all(one.is_ready and total(one.page(), "owned_shards") == each for one in group),
            "the group to settle",
            PATIENCE_S,
        )
        producer = cleanup.enter_context(closing(Producer(bench.brokers, BATCH_BYTES["16 KB"])))
        _feed(group, producer, topic, warm_up)
        before_s = sum(one.cpu_s() for one in group)
        _feed(group, producer, topic, parcels)
        spent_s = sum(one.cpu_s() for one in group) - before_s
        expected = sum((chunk.counts for chunk, _ in warm_up + parcels), Counter[Series]())
        check_counts(name, "".join(one.page() for one in group), expected)
    return spent_s


def _feed(group: list[Running], producer: Producer, topic: str, parcels: list[Parcel]) -> None:
    """Returns once every event is counted and in a checkpoint."""

    def events() -> int:
        return sum(total(one.page(), "events_total") for one in group)

    def checkpointed_s() -> float:
        pages = Metrics.parse("".join(one.page() for one in group))
        return min(pages.values("last_checkpoint_timestamp_seconds"), default=0)

    wanted, began_s = events() + sum(len(chunk.ages_s) for chunk, _ in parcels), time.time()
    for chunk, partition in parcels:
        times_ms = ((began_s - chunk.ages_s) * 1000).astype(int)
        producer.send(labels_topic(topic) if chunk.is_labels else topic, chunk.values, times_ms, partition)

    def wait_for(condition, what: str) -> None:
        while not condition():
            if time.time() > began_s + PATIENCE_S:
                raise BenchmarkError(f"waited {PATIENCE_S} s for {what}: lower --events")
            time.sleep(SCRAPE_EVERY_S)

    wait_for(lambda: events() >= wanted, "every event to be read")
    read_s = time.time()
    wait_for(lambda: checkpointed_s() > read_s, "a checkpoint")


def _delete_state(kafka: dict, topic: str, joins: bool) -> None:
    monitor = {"name": "bench", "topic": topic, "labels": {"topic": labels_topic(topic)} if joins else None}
    config = Config.model_validate({"kafka": kafka, "monitors": [monitor]})
    state = state_topic(config.kafka, config.monitors[0])
    Broker(kafka["brokers"], created_topics=[state]).delete_topic(state)
