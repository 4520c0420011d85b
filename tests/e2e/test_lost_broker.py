"""A partition's only replica is on a broker that goes away, and comes back with less than it had."""

import shutil

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.apache_kafka import ApacheKafka
from tests.support.broker import TIMEOUT_S, Broker, Record
from tests.support.daemon import Daemon, config_for
from tests.support.events import pairs
from tests.support.routes import has_java_and_maven

pytestmark = pytest.mark.skipif(not has_java_and_maven(), reason="needs Java 17 and Maven, to stop a broker")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ApacheKafka(tmp_path_factory.mktemp("kafka")) as first, first.further_broker(2) as second:
        yield Broker(first.address), second


def config_of_a_topic_on_both(broker: Broker, topic: str) -> dict:
    admin = AdminClient({"bootstrap.servers": broker.address, "log_level": 0})
    admin.create_topics([NewTopic(topic, 2, replica_assignment=[[1], [2]])])[topic].result(TIMEOUT_S)
    return config_for(broker, {"name": "fraud", "topic": topic, "windows": ["1h"]})


def send_to_the_second(broker: Broker, topic: str, events: list) -> None:
    broker.produce(topic, [Record(event, partition=1) for event in events], {"log_level": 0})


def test_a_partition_without_a_leader_is_named(cluster, tmp_path):
    broker, second = cluster
    with Daemon.with_config(tmp_path, config_of_a_topic_on_both(broker, "away")) as daemon:
        send_to_the_second(broker, "away", pairs(tp=1))
        daemon.scrape_after(1, "fraud")
        second.kill()
        try:
            daemon.wait_for_log("topic away partition 1 has no leader")
            broker.produce("away", pairs(fp=1), {"log_level": 0})
            assert daemon.scrape_after(2, "fraud").value("topic_readable") == 0
            assert not daemon.log_lines("can be reached again")
        finally:
            second.start()
        send_to_the_second(broker, "away", pairs(fn=1))
        metrics = daemon.scrape_after(3, "fraud")
        assert (metrics.counts(), metrics.total("gaps_total")) == ((1, 1, 1, 0), 0)
        daemon.scrape_when(lambda metrics: metrics.value("topic_readable") == 1, "the topic to be readable")
        daemon.wait_for_log("the topic away can be read now")


def test_a_log_truncated_and_rewritten_is_read_on_from_the_cut(cluster, tmp_path):
    broker, second = cluster
    config, log = config_of_a_topic_on_both(broker, "cut"), second.data_directory / "cut-1"
    send_to_the_second(broker, "cut", pairs(tp=20))
    shutil.copytree(log, tmp_path / "shorter", ignore=shutil.ignore_patterns("*index"))
    send_to_the_second(broker, "cut", pairs(fp=100))
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.scrape_after(120, "fraud")
        assert daemon.stop() == 0

    second.stop()
    shutil.rmtree(log)
    shutil.move(tmp_path / "shorter", log)
    second.start()
    send_to_the_second(broker, "cut", pairs(fn=150))
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.wait_until_ready()
        metrics = daemon.scrape()
    assert metrics.counts() == (20, 100, 150, 0)
    assert metrics.value("gaps_total", cause="log_truncated") == metrics.total("gaps_total") == 1
    assert daemon.log_lines("topic cut partition 1", "offset 120", "from 20")
