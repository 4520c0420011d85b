"""A setting changes while predictions wait that Kafka has deleted."""

import re
import time
from dataclasses import dataclass

import pytest

from tests.support.broker import Record
from tests.support.daemon import Daemon, causes_withheld, check_reports, config_for
from tests.support.events import labelled, ms_ago, predicted
from tests.support.fleet import Fleet, group_config, keyed, settle
from tests.support.metrics import Metrics

SCORED = [{"id": id, "request": id, "score": id / 10} for id in range(10)]
PETS = [predicted(id, "cat" if id < 6 else "dog") for id in range(10)]
POSITIVES = [labelled(id, 1) for id in range(10)]
# For each monitor, the key that changes and the settings that do it.
CHANGES = {
    "threshold": ("threshold", {"threshold": 0.8}),
    "wait": ("labels.wait", {"labels": {"wait": "2h"}}),
    "time_by": ("labels.time_by", {"labels": {"time_by": "prediction"}}),
    "classes": ("classes", {"classes": ["bird", "cat", "dog"]}),
    "default": ("labels.default", {"labels": {"default": 0}}),
    "id": ("fields", {"fields": {"id": "request"}}),
}


@dataclass
class Outcome:
    reports: dict[str, str]  # of `check`, before the restart
    daemon: Daemon
    metrics: Metrics


def monitor_for(broker, name: str, partitions: int = 1) -> dict:
    predictions, truth = (broker.create_topic(partitions=partitions) for _ in range(2))
    labels = {"topic": truth, "wait": "1h"}
    return {"name": name, "topic": predictions, "windows": ["3h"], "labels": labels}


def changed(monitor: dict) -> dict:
    _, change = CHANGES[monitor["name"]]
    return monitor | change | {"labels": monitor["labels"] | change.get("labels", {})}


def handovers(text: str) -> list[tuple[str, str, int, int]]:
    """Each whole message, with its key and how many predictions it keeps and drops."""
    found = re.findall(r"(`(\S+)` changed since .* (\d+) carry over and (\d+) are dropped.*)", text)
    return sorted((message, key, int(kept), int(dropped)) for message, key, kept, dropped in found)


def logged(daemon: Daemon, monitor: str) -> str:
    return "\n".join(re.findall(rf".* {monitor}(?:, shard \d+)?: .*", daemon.log))


@pytest.fixture(scope="module")
def alone(real_broker, tmp_path_factory):
    broker, directory = real_broker, tmp_path_factory.mktemp("daemon")
    monitors = {name: monitor_for(broker, name) for name in CHANGES}
    monitors["classes"] |= {"task": "multiclass", "classes": ["cat", "dog"]}
    monitors["default"]["labels"]["wait"] = "6s"
    for name in monitors.keys() - {"default"}:
        events = PETS if name == "classes" else SCORED
        broker.produce(monitors[name]["topic"], [Record(one, timestamp_ms=ms_ago(600)) for one in events])
    with Daemon.with_config(directory, config_for(broker, *monitors.values())) as daemon:
        daemon.wait_until_ready()
        sent_ms = ms_ago(0)  # only now, since its wait is short
        broker.produce(monitors["default"]["topic"], [Record(one, timestamp_ms=sent_ms) for one in SCORED])
        assert daemon.scrape_after(10, "default").values("pending_predictions") == [10] * len(monitors)
        assert daemon.stop() == 0

    labels = dict.fromkeys(monitors, POSITIVES) | {
        "classes": [labelled(id, "bird" if id < 2 else "cat") for id in range(10)],
        "default": [Record(labelled(id, 1), timestamp_ms=sent_ms) for id in (0, 8, 9)],
    }
    for name, monitor in monitors.items():
        broker.delete_records(monitor["topic"])
        broker.produce(monitor["labels"]["topic"], labels[name][:5])
    config = config_for(broker, *map(changed, monitors.values()))
    reports = check_reports(directory, config)
    with Daemon.with_config(directory, config) as daemon:
        daemon.wait_until_ready()
        for name, monitor in monitors.items():
            broker.produce(monitor["labels"]["topic"], labels[name][5:])
        until_s = max(time.time(), sent_ms / 1000 + 6)
        metrics = daemon.scrape_when(
            lambda metrics: min(metrics.values("read_until_timestamp_seconds")) > until_s, "every label"
        )
        yield Outcome(reports, daemon, metrics)


@pytest.mark.parametrize(
    ("monitor", "counts", "recall"),
    [
        ("threshold", (2, 0, 8, 0), 0.2),
        ("wait", (5, 0, 5, 0), 0.5),
        ("time_by", (5, 0, 5, 0), 0.5),
        ("default", (2, 3, 1, 4), 2 / 3),
    ],
)
def test_waiting_predictions_pair_under_the_new_setting(alone, monitor, counts, recall):
    metrics = alone.metrics.where(monitor=monitor)
    assert (metrics.counts(), causes_withheld(metrics)) == (counts, set())
    assert metrics.value("recall") == pytest.approx(recall)


def test_a_new_time_by_dates_the_pairs(alone):
    by_label, by_prediction = (
        alone.metrics.value("last_pair_timestamp_seconds", monitor=name) for name in ("wait", "time_by")
    )
    assert by_label - by_prediction == pytest.approx(600, abs=120)


def test_an_added_class_leaves_each_prediction_its_own(alone):
    metrics = alone.metrics.where(monitor="classes")
    cells = {("bird", "cat"): 2, ("cat", "cat"): 4, ("cat", "dog"): 4}
    assert {cell: metrics.value("confusion", actual=cell[0], predicted=cell[1]) for cell in cells} == cells
    assert (metrics.value("window_pairs"), metrics.value("accuracy")) == (10, 0.4)


def test_another_id_field_drops_them(alone):
    metrics = alone.metrics.where(monitor="id")
    assert metrics.total("window_pairs") == metrics.value("pending_predictions") == 0
    assert metrics.value("pending_labels") == 10
    assert re.search("warning: .* 10 are dropped", alone.reports["id"])


@pytest.mark.parametrize("monitor", CHANGES)
def test_check_foretells_the_numbers_in_the_log(alone, monitor):
    [(_, *numbers)] = foretold = handovers(alone.reports[monitor])
    assert numbers == [CHANGES[monitor][0], *((0, 10) if monitor == "id" else (10, 0))]
    assert handovers(logged(alone.daemon, monitor)) == foretold


def test_each_shard_of_a_group_carries_over_or_drops_its_own(real_broker, tmp_path):
    monitors = [monitor_for(real_broker, name, partitions=2) for name in ("threshold", "id")]
    shards = {monitor["name"]: 2 for monitor in monitors}
    config = group_config(real_broker, *monitors)
    for monitor in monitors:
        real_broker.produce(monitor["topic"], keyed(SCORED, 2))
    with Fleet(tmp_path) as fleet:
        replica = fleet.start(0, config)
        settle([replica], shards)
        assert replica.scrape().total("pending_predictions") == 20
        assert replica.stop() == 0

        for monitor in monitors:
            for partition in range(2):
                real_broker.delete_records(monitor["topic"], partition)
            real_broker.produce(monitor["labels"]["topic"], keyed(POSITIVES, 2))
        config["monitors"] = list(map(changed, monitors))
        reports = check_reports(tmp_path, config)
        successor = fleet.start(1, config)  # which has no file of the first
        settle([successor], shards)
        metrics = successor.scrape_when(lambda metrics: metrics.total("window_pairs") == 10, "the pairs")

    hits, misses = (
        metrics.total(name, monitor="threshold") for name in ("true_positives", "false_negatives")
    )
    assert (hits, misses, metrics.total("window_pairs", monitor="id")) == (2, 8, 0)
    for monitor, expected in (("threshold", (10, 0)), ("id", (0, 10))):
        _, _, kept, dropped = zip(*handovers(reports[monitor]), strict=True)
        assert (sum(kept), sum(dropped)) == expected
        assert handovers(logged(successor, monitor)) == handovers(reports[monitor])


def test_labels_lost_with_a_recreated_topic_between_the_two_runs_withhold(real_broker, tmp_path):
    monitor = monitor_for(real_broker, "threshold")
    monitor["labels"] |= {"wait": "6s", "default": 0}
    with Daemon.with_config(tmp_path, config_for(real_broker, monitor)) as daemon:
        daemon.wait_until_ready()
        real_broker.produce(monitor["topic"], [{"id": id, "score": 0.9} for id in range(100)])
        daemon.scrape_after(100, "threshold")
        assert daemon.stop() == 0
    truth = monitor["labels"]["topic"]
    real_broker.produce(truth, [labelled(id, 1) for id in range(100)])
    real_broker.delete_topic(truth)
    real_broker.create_topic(name=truth, partitions=1)
    with Daemon.with_config(tmp_path, config_for(real_broker, changed(monitor))) as daemon:
        metrics = daemon.scrape_when(lambda metrics: metrics.total("window_pairs") == 100, "the pairs")
    assert (metrics.value("precision"), causes_withheld(metrics)) == (None, {"lost_labels"})
    assert metrics.total("gaps_total") == 1
