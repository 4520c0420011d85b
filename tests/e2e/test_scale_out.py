"""How a group meets each way of partitioning its topics. Two replicas serve all the monitors."""

import json
import zlib
from dataclasses import dataclass

import pytest

from streameval.state.checkpoint import MANIFEST
from tests.support.broker import Broker, Record
from tests.support.daemon import Daemon, run_command, write_config
from tests.support.events import labelled, pairs, predicted
from tests.support.fleet import Fleet, group_config, java_hash, keyed, owned, settle, state_topics
from tests.support.metrics import Metrics
from tests.support.processes import http_get

PARTITIONS = {
    "mixed": (2, 2),
    "unkeyed": (2, 2),
    "unequal": (3, 5),
    "doubled": (2, 2),
    "uneven": (2, 2),
    "paired": (2,),
    "single": (1,),
    "damaged": (1,),
}
SHARDS = {name: 2 if counts[0] == 2 else 1 for name, counts in PARTITIONS.items()}
IDS = range(600)
PREDICTIONS = [predicted(id, id % 3 == 0) for id in IDS]
LABELS = [labelled(id, id % 2) for id in IDS]
RIGHT = (100, 100, 200, 200)


@dataclass
class Group:
    broker: Broker
    topics: dict[str, list[str]]
    replicas: list[Daemon]

    def scrape(self, monitor: str) -> Metrics:
        samples = [sample for replica in self.replicas for sample in replica.scrape().samples]
        return Metrics(samples).where(monitor=monitor)

    def after(self, events: int, monitor: str) -> Metrics:
        return self.replicas[0].wait_until(
            lambda: (metrics := self.scrape(monitor)).total("events_total") == events and metrics,
            f"{monitor} to read {events} events",
        )

    def join(self, monitor: str, predictions, labels) -> Metrics:
        for topic, records in zip(self.topics[monitor], (predictions, labels), strict=True):
            self.broker.produce(topic, records)
        return self.after(2 * len(IDS), monitor)


def summed(metrics: Metrics) -> tuple[float, ...]:
    names = ("true_positives", "false_positives", "false_negatives", "true_negatives")
    return tuple(map(metrics.total, names))


def dealt(events, partitions: int) -> list[Record]:
    return [Record(event, partition=number % partitions) for number, event in enumerate(events)]


@pytest.fixture(scope="module")
def group(real_broker, tmp_path_factory):
    topics = {
        name: [real_broker.create_topic(partitions=count) for count in counts]
        for name, counts in PARTITIONS.items()
    }
    monitors = [
        {"name": name, "topic": first, "windows": ["1h"], "labels": {"topic": more[0]} if more else None}
        for name, (first, *more) in topics.items()
    ]
    config = group_config(real_broker, *monitors)
    real_broker.produce(topics["damaged"][0], pairs(tp=3, fn=1))
    state = real_broker.create_topic(state_topics(config)["damaged"], settings={"cleanup.policy": "compact"})
    real_broker.produce(state, [Record(b"not what was written", f"0/{MANIFEST}")])
    with Fleet(tmp_path_factory.mktemp("group")) as fleet:
        replicas = [fleet.start(place, config) for place in range(2)]
        settle(replicas, SHARDS)
        yield Group(real_broker, topics, replicas)


def assert_refused(group: Group, monitor: str, metrics: Metrics) -> None:
    assert metrics.total("rejected_events_total", reason="wrong_partition") > len(IDS) / 4
    assert metrics.values("recall") == metrics.values("accuracy") == []
    for replica in group.replicas:
        replica.wait_for_log(monitor, "wrong_partition", "key both topics by the id", "multiple of 2")


def test_two_partitioners_are_refused(group):
    metrics = group.join("mixed", keyed(PREDICTIONS, 2, java_hash), keyed(LABELS, 2, zlib.crc32))
    assert_refused(group, "mixed", metrics)


def test_unkeyed_topics_are_refused(group):
    assert_refused(group, "unkeyed", group.join("unkeyed", dealt(PREDICTIONS, 2), dealt(LABELS[::-1], 2)))


def test_3_and_5_partitions_join_on_one_shard(group):
    metrics = group.join("unequal", dealt(PREDICTIONS, 3), dealt(LABELS, 5))
    assert (metrics.counts(), metrics.total("rejected_events_total")) == (RIGHT, 0)
    group.replicas[0].wait_for_log("3 and 5 partitions make 1 shard")


def test_partitions_added_later(group):
    """One test, since each monitor takes seconds to notice."""
    broker, topics, events = group.broker, group.topics, pairs(*RIGHT)
    broker.produce(topics["paired"][0], dealt(events[:300], 2))
    broker.add_partitions(topics["paired"][0], 5)
    broker.produce(topics["paired"][0], dealt(events[300:], 5))
    for monitor, partitions in (("doubled", 4), ("uneven", 3)):
        broker.produce(topics[monitor][0], keyed(PREDICTIONS[:300], 2))
        for topic, rest in zip(topics[monitor], (PREDICTIONS[300:], LABELS), strict=True):
            broker.add_partitions(topic, partitions)
            broker.produce(topic, keyed(rest, partitions))

    for metrics in (group.after(len(events), "paired"), group.after(2 * len(IDS), "doubled")):
        assert (summed(metrics), metrics.total("rejected_events_total")) == (RIGHT, 0)
    assert_refused(group, "uneven", group.after(2 * len(IDS), "uneven"))


def test_the_page_and_api_with_and_without_a_shard(group):
    group.broker.produce(group.topics["single"][0], pairs(tp=3, fn=1))
    group.after(4, "single")
    spare, owner = sorted(group.replicas, key=lambda replica: owned(replica.scrape(), "single"))
    summaries = {}
    for replica in group.replicas:
        assert replica.status("/") == replica.status("/-/ready") == replica.status("/-/healthy") == 200
        monitors = json.loads(http_get(replica.address, "/api/v1/summary")[1])["monitors"]
        summaries[replica] = next(one for one in monitors if one["name"] == "single")
    assert (summaries[owner]["problem"], summaries[owner]["health"]["events_total"]) == (None, 4)
    assert "no shard" in summaries[spare]["problem"] and summaries[spare]["models"] == []
    detail = "/api/v1/detail?monitor=single&window=1h"
    assert (owner.status(detail), spare.status(detail)) == (200, 404)
    assert owner.scrape().value("recall", monitor="single") == 0.75
    assert spare.scrape().values("window_pairs", monitor="single") == []


def test_a_damaged_checkpoint_is_set_aside_and_rebuilt(group):
    assert group.after(4, "damaged").counts() == (3, 0, 1, 0)
    lines = [line for replica in group.replicas for line in replica.log_lines("is damaged", "rebuilding")]
    assert len(lines) == 1 and "the keys 0/*" in lines[0]


def test_count_windows_are_refused(broker, tmp_path):
    config = group_config(broker, {"name": "counted", "topic": "any", "windows": ["1h", 1000]})
    done = run_command(tmp_path, "run", "--config", write_config(tmp_path, config))
    assert done.returncode == 2
    assert "the window 1000 cannot be used with `kafka.scale_out`" in done.stdout
