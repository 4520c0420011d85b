"""1, 3 and 2 replicas under load, with `kill -9` and SIGSTOP. `make scale-out-test` runs the long form."""

import os
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.broker import Broker
from tests.support.daemon import Daemon, causes_withheld
from tests.support.events import labelled, predicted
from tests.support.fleet import Fleet, checkpoint_serials, group_config, keyed, owned, settle, state_topics
from tests.support.metrics import Metrics
from tests.support.payments import VERSIONS, WAIT_MS, Payments
from tests.support.prometheus import needs

ROUNDS = int(os.environ.get("STREAMEVAL_TEST_ROUNDS", "1"))
SHARDS = {"plain": 4, "defaulted": 4, "patient": 3}
DEFAULTS = {"plain": None, "defaulted": 0}
WAITING = range(3000)


def freeze_until_replaced(sleeper: Daemon, survivor: Daemon) -> None:
    with closing(HTTPConnection(sleeper.address, timeout=30)) as connection:
        with sleeper.frozen():
            settle([survivor], SHARDS)
            connection.request("GET", "/metrics")  # to be answered in the first moment awake
        woken = Metrics.parse(connection.getresponse().read().decode())
    assert woken.values("owned_shards") == [0] * len(SHARDS)
    assert woken.values("shard_owned") == woken.values("true_positives") == []


def wait_past(replicas: list[Daemon], name: str, time_s: float) -> None:
    def shards_past() -> int:
        return sum(at > time_s for replica in replicas for at in replica.scrape().values(name))

    replicas[0].wait_until(lambda: shards_past() == sum(SHARDS.values()), f"every shard's {name}")


@needs("prometheus")
def test_the_fleet_counts_every_record_once(request, tmp_path):
    if ROUNDS > 1:
        kafka = request.getfixturevalue("private_kafka")
        kafka.start()
    broker = Broker(kafka.address) if ROUNDS > 1 else request.getfixturevalue("real_broker")
    payments = Payments(broker, seed=0, keyed_over=SHARDS["plain"])
    early, late = (broker.create_topic(partitions=SHARDS["patient"]) for _ in range(2))
    labels = {"topic": payments.labels, "wait": f"{WAIT_MS // 1000}s", "grace": "90s"}
    monitor = {"topic": payments.predictions, "windows": ["1h"]}
    config = group_config(
        broker,
        *(monitor | {"name": name, "labels": labels | {"default": to}} for name, to in DEFAULTS.items()),
        monitor | {"name": "patient", "topic": early, "labels": {"topic": late}},
    )
    broker.produce(early, keyed((predicted(id, id % 3 == 0) for id in WAITING), SHARDS["patient"]))

    with Fleet(tmp_path) as fleet:
        replicas = {0: fleet.start(0, config)}
        fleet.start_prometheus()
        with payments:
            settle([replicas[0]], SHARDS)
            wait_past([replicas[0]], "last_checkpoint_timestamp_seconds", time.time())
            for partition in range(SHARDS["patient"]):
                broker.delete_records(early, partition)
            for turn in range(ROUNDS):
                replicas |= {place: fleet.start(place, config) for place in {0, 1, 2} - replicas.keys()}
                settle(list(replicas.values()), SHARDS)
                if turn % 2:
                    (kafka.kill if turn % 4 == 1 else kafka.stop)()
                    kafka.start()
                    wait_past(list(replicas.values()), "last_checkpoint_timestamp_seconds", time.time())
                    settle(list(replicas.values()), SHARDS)
                assert owned(replicas[turn % 3].scrape(), "patient")
                assert replicas.pop(turn % 3).kill() == -9
                freeze_until_replaced(*replicas.values())
                settle(list(replicas.values()), SHARDS)
            broker.produce(late, keyed((labelled(id, id % 2) for id in WAITING), SHARDS["patient"]))
        ended_s = time.time() + WAIT_MS / 1000
        wait_past(list(replicas.values()), "read_until_timestamp_seconds", ended_s)

        expected = {
            (name, version): payments.counts(version, default)
            for name, default in DEFAULTS.items()
            for version in VERSIONS
        } | {("patient", ""): (500, 500, 1000, 1000)}
        scraped_s = time.time() + 2  # a scrape, and then an evaluation
        fleet.prometheus.wait_until(
            lambda: fleet.prometheus.query(f"timestamp(fleet:streameval_recall:ratio) > {scraped_s}"),
            "the rules to see the end",
        )
        for (name, version), (tp, fp, fn, tn) in expected.items():
            assert fleet.counts(monitor=name, version=version) == (tp, fp, fn, tn), (name, version)
            # An eighth of the payments are predicted twice and differently, which reads as reused ids.
            recall = None if name in DEFAULTS else pytest.approx(tp / (tp + fn))
            assert fleet.figure("recall:ratio", monitor=name, version=version) == recall, (name, version)
        metrics = Metrics([sample for replica in replicas.values() for sample in replica.scrape().samples])

    print(f"\n{ROUNDS} round(s); {ROUNDS // 2} broker restarts; {payments.sent:,} records")
    assert [metrics.total("events_total", monitor=name) for name in DEFAULTS] == [payments.sent] * 2
    for name in ("rejected_events_total", "gaps_total", "pending_predictions"):
        assert metrics.total(name) == 0, name
    assert [causes_withheld(metrics, monitor=name) for name in DEFAULTS] == [{"reused_ids"}] * 2
    for log in tmp_path.glob("*/streameval.log"):
        assert "rebuilding" not in log.read_text()
    # Had a former owner written anything, a shard's serial numbers would repeat or step back.
    for name, topic in state_topics(config).items():
        serials = checkpoint_serials(broker, topic, SHARDS[name])
        assert len(serials) == SHARDS[name]
        assert all(own == sorted(set(own)) for own in serials.values()), name
