"""A group's first moments: beside the daemon that it replaces, and before Kafka is there."""

import time

from tests.support.broker import Broker
from tests.support.daemon import config_for
from tests.support.events import labelled, pairs, predicted
from tests.support.fleet import Fleet, group_config, keyed, settle
from tests.support.processes import free_port
from tests.support.prometheus import needs


@needs("prometheus")
def test_from_a_daemon_to_a_group_without_a_gap(real_broker, tmp_path):
    broker = real_broker
    paired, predictions, labels = (broker.create_topic(partitions=2) for _ in range(3))
    expiring, late = broker.create_topic(), broker.create_topic()
    monitors = [
        {"name": "paired", "topic": paired, "windows": ["1h"]},
        {"name": "joined", "topic": predictions, "windows": ["1h"], "labels": {"topic": labels}},
        {"name": "expired", "topic": expiring, "windows": ["1h"], "labels": {"topic": late}},
    ]
    broker.produce(paired, pairs(tp=30, fn=10))
    broker.produce(predictions, keyed((predicted(id, id % 4 > 0) for id in range(80)), 2))
    broker.produce(labels, keyed((labelled(id, 1) for id in range(40)), 2))

    broker.produce(expiring, [predicted(id, 1) for id in range(10)])

    with Fleet(tmp_path) as fleet:
        daemon = fleet.start(0, config_for(broker, *monitors))
        fleet.start_prometheus()
        query, wait_until = fleet.prometheus.query, fleet.prometheus.wait_until
        wait_until(lambda: len(query("fleet:streameval_recall:ratio")) == 2, "the daemon's figures")
        daemon.scrape_after(10, "expired")
        broker.delete_records(expiring)
        since_s, config = time.time(), group_config(broker, *monitors)
        replicas = [fleet.start(place, config) for place in (1, 2)]
        settle(replicas, {"paired": 2, "joined": 2, "expired": 1})
        broker.produce(late, [labelled(id, 1) for id in range(10)])
        wait_until(lambda: fleet.counts(monitor="expired") == (10, 0, 0, 0), "what only the daemon can count")
        assert [
            one for it in replicas for one in it.scrape().values("window_coverage", monitor="expired")
        ] == [0]
        seen_s = time.time() + 2
        wait_until(lambda: query(f"timestamp(fleet:streameval_recall:ratio) > {seen_s}"), "a scrape")
        assert fleet.counts(monitor="expired") == (10, 0, 0, 0)
        assert daemon.stop() == 0
        gone_s = time.time() + 3
        wait_until(lambda: query(f"timestamp(fleet:streameval_recall:ratio) > {gone_s}"), "the group alone")

        for monitor in ("paired", "joined"):
            for name, value in {
                "true_positives:sum": 30,
                "window_pairs:sum": 40,
                "recall:ratio": 0.75,
            }.items():
                series = f'sum(fleet:streameval_{name}{{monitor="{monitor}"}}) or vector(-1)'
                assert set(fleet.prometheus.values_since(series, since_s)) == {value}, series
        broker.produce(labels, keyed((labelled(id, 1) for id in range(40, 80)), 2))
        wait_until(lambda: fleet.counts(monitor="joined") == (60, 0, 20, 0), "the group to go on")


def test_a_replica_waits_for_its_broker_and_its_topic(real_broker, tmp_path):
    monitor = {"name": "late", "topic": real_broker.unique_name(), "windows": ["1h"]}
    with Fleet(tmp_path) as fleet:
        nowhere = f"127.0.0.1:{free_port()}"
        stranded = fleet.start(0, group_config(Broker(nowhere), monitor))
        early = fleet.start(1, group_config(real_broker, monitor))
        for replica, missing in ((stranded, nowhere), (early, monitor["topic"])):
            replica.wait_for_log(missing, "retrying")
            replica.wait_until(lambda replica=replica: replica.status("/-/healthy") == 200, "/-/healthy")
            assert replica.status("/-/ready") == 503
            assert replica.scrape().value("kafka_up") == 0
        assert stranded.stop() == 0

        real_broker.produce(real_broker.create_topic(monitor["topic"], 2), pairs(tp=3, fn=1))
        assert early.scrape_after(4, "late").counts() == (3, 0, 1, 0)
        assert early.stop() == 0
