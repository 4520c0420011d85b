"""A join on a machine whose clock is 20 minutes ahead from the start."""

import os
import time

import pytest

from tests.support.broker import Broker, Record
from tests.support.daemon import Daemon, config_for, joining
from tests.support.events import labelled, ms_ago, predicted
from tests.support.routes import has_java_and_maven
from tests.support.secured_kafka import PASSWORD, USER, SecuredKafka, make_certificates

READ_UNTIL = "read_until_timestamp_seconds"
AHEAD = "import time\nreal = time.time_ns\ntime.time_ns = lambda: real() + 20 * 60 * 10**9\n"


@pytest.fixture(autouse=True)
def clock_ahead(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(AHEAD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def quiet_join(broker: Broker) -> dict:
    """One prediction's wait ended 2 minutes ago, and the other's has 5 to go."""
    monitor = joining(broker, "fraud", wait="10m", grace="1s") | {"windows": ["1h"]}
    ages_s = {"over": 720, "waiting": 300}
    predictions = [Record(predicted(name, 1), timestamp_ms=ms_ago(age_s)) for name, age_s in ages_s.items()]
    broker.produce(monitor["topic"], predictions)
    return monitor


def waits(metrics) -> tuple[float, float]:
    return metrics.value("expired_predictions_total"), metrics.value("pending_predictions")


def test_waits_end_by_kafkas_time(real_broker, tmp_path):
    monitor = quiet_join(real_broker)
    with Daemon.with_config(tmp_path, config_for(real_broker, monitor)) as daemon:
        assert waits(daemon.scrape_past(READ_UNTIL, time.time(), "fraud")) == (1, 1)
        real_broker.produce(monitor["labels"]["topic"], [labelled("waiting", 1)])
        assert daemon.scrape_after(3, "fraud").counts() == (1, 0, 0, 0)
        assert daemon.log_lines("clock is 20", "ahead of Kafka's")


@pytest.mark.skipif(
    not has_java_and_maven(), reason="needs Java 17 and Maven, to run a broker with permissions"
)
def test_with_read_alone_waits_end_by_the_records(tmp_path):
    make_certificates(tmp_path)
    with SecuredKafka(tmp_path, tmp_path) as kafka:
        monitor = quiet_join(kafka.broker)
        kafka.allow("READ", "topic-", pattern="PREFIXED")
        login = {
            "sasl_mechanism": "SCRAM-SHA-256",
            "sasl_plain_username": USER,
            "sasl_plain_password": PASSWORD,
        }
        section = {
            "brokers": kafka.listeners["SASL"],
            "options": login | {"security_protocol": "SASL_PLAINTEXT"},
        }
        with Daemon.with_config(tmp_path, {"kafka": section, "monitors": [monitor]}) as daemon:
            assert waits(daemon.scrape_past(READ_UNTIL, 0, "fraud")) == (0, 2)
            daemon.wait_for_log("waits end late", "Describe on the cluster")

            kafka.broker.produce(monitor["labels"]["topic"], [labelled("waiting", 1)])
            metrics = daemon.scrape_past(READ_UNTIL, time.time(), "fraud")
            assert (metrics.counts(), waits(metrics)) == ((1, 0, 0, 0), (1, 0))
            assert metrics.value(READ_UNTIL) <= time.time()
