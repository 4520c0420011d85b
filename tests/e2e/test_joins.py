"""Joins that depend on partitions, transactions or the clock."""

import time

import pytest

from tests.support.broker import Broker, Record, send
from tests.support.daemon import Daemon, config_for, joining
from tests.support.events import labelled, ms_ago, predicted
from tests.support.prometheus import check_metrics, needs

READ_UNTIL = "read_until_timestamp_seconds"


@pytest.fixture(scope="module")
def monitors(real_broker):
    monitors = [
        joining(real_broker, "partitions"),
        joining(real_broker, "no_news", wait="10s", default=0) | {"windows": ["5s"]},
        joining(real_broker, "mistakes", wait="3s", default="$prediction") | {"task": "multiclass"},
        joining(real_broker, "transaction", wait="3s", grace="1s"),
        joining(real_broker, "strangers"),
    ]
    return {monitor["name"]: monitor for monitor in monitors}


@pytest.fixture(scope="module")
def daemon(real_broker, monitors, tmp_path_factory):
    # Sent first, so that the other tests pass the time until the daemon judges them.
    feed(real_broker, monitors["strangers"], [predicted(42, 1)], [labelled("order-42", 1)])
    config = config_for(real_broker, *monitors.values())
    with Daemon.with_config(tmp_path_factory.mktemp("daemon"), config) as daemon:
        daemon.wait_until_ready()
        yield daemon


def feed(broker: Broker, monitor: dict, predictions: list, labels: list) -> None:
    broker.produce(monitor["topic"], predictions)
    broker.produce(monitor["labels"]["topic"], labels)


def test_sides_on_different_partitions_pair(daemon, real_broker, monitors):
    feed(real_broker, monitors["partitions"], [predicted("a", 1)], [Record(labelled("a", 1), partition=4)])
    metrics = daemon.scrape_after(2, "partitions").where(monitor="partitions")
    assert metrics.counts() == (1, 0, 0, 0)
    assert (metrics.value("pending_predictions"), metrics.value("labelled_ratio")) == (0, 1)


def test_defaulted_and_labelled_pairs_enter_and_leave_together(daemon, real_broker, monitors):
    sent_ms = ms_ago(0)
    predictions = [Record(predicted(name, 1), timestamp_ms=sent_ms) for name in "ab"]
    feed(real_broker, monitors["no_news"], predictions, [labelled("a", 1)])
    assert daemon.scrape_after(3, "no_news").total("window_pairs", monitor="no_news") == 0

    metrics = daemon.scrape_when(lambda metrics: metrics.total("window_pairs", monitor="no_news"), "pairs")
    assert ms_ago(10) >= sent_ms
    assert metrics.counts(monitor="no_news") == (1, 1, 0, 0)
    daemon.scrape_when(lambda metrics: metrics.value("window_pairs", monitor="no_news") == 0, "no pairs")
    assert ms_ago(18) < sent_ms <= ms_ago(15)


def test_only_mistakes_are_reported(daemon, real_broker, monitors):
    feed(real_broker, monitors["mistakes"], [predicted("a", "x"), predicted("b", "x")], [labelled("b", "y")])
    metrics = daemon.scrape_past(READ_UNTIL, time.time() + 3, "mistakes")
    assert (metrics.value("window_pairs"), metrics.value("accuracy")) == (2, 0.5)


def test_an_open_transaction_expires_nothing(daemon, real_broker, monitors):
    monitor, producer = monitors["transaction"], real_broker.transactional_producer()
    producer.begin_transaction()
    send(producer, monitor["labels"]["topic"], [labelled("a", 1)])
    real_broker.produce(monitor["topic"], [predicted("a", 1), predicted("b", 1)])
    daemon.scrape_past(READ_UNTIL, time.time() + 5, "partitions")
    metrics = daemon.scrape().where(monitor="transaction")
    assert (metrics.value("pending_predictions"), metrics.value("expired_predictions_total")) == (2, 0)

    producer.commit_transaction()
    metrics = daemon.scrape_past(READ_UNTIL, time.time(), "transaction")
    assert metrics.counts() == (1, 0, 0, 0)
    assert (metrics.value("pending_predictions"), metrics.value("expired_predictions_total")) == (0, 1)


def test_ids_that_never_match_are_named(daemon, monitors):
    monitor = monitors["strangers"]
    daemon.wait_for_log("never match", monitor["topic"], monitor["labels"]["topic"], "fields.id")
    assert daemon.log_lines("never match") == daemon.log_lines("never match", "strangers")


@needs("promtool")
def test_promtool_accepts_the_metrics_of_a_join(daemon):
    page = daemon.metrics_page()
    assert "streameval_label_delay_seconds_bucket" in page
    check_metrics(page)
