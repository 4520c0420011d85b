"""One `kill -9`, with something different happening to each monitor before the daemon is back."""

import pytest

from tests.support.broker import Record
from tests.support.daemon import Daemon, config_for, joining, run_command
from tests.support.events import labelled, ms_ago, predicted
from tests.support.processes import free_port

NAMES = ("between", "damaged", "widened", "recreated", "overtaken")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("daemon")


@pytest.fixture(scope="module")
def restarted(real_broker, directory):
    """Every monitor saved a pending prediction before the kill, and gets its label afterwards."""
    broker = real_broker
    monitors = {name: joining(broker, name) for name in NAMES}
    topics = {name: monitor["topic"] for name, monitor in monitors.items()}
    for topic in topics.values():
        broker.produce(topic, [Record(predicted("a", 0), timestamp_ms=ms_ago(600))])
    with Daemon.with_config(directory, config_for(broker, *monitors.values())) as daemon:
        daemon.wait_until_ready()
        ready_s = ms_ago(0) / 1000
        for name in NAMES:
            daemon.scrape_past("last_checkpoint_timestamp_seconds", ready_s, name)

    broker.delete_records(topics["between"])

    [checkpoint] = directory.glob("streameval-state/damaged.*.db")
    checkpoint.write_bytes(checkpoint.read_bytes()[:40_000])

    broker.delete_records(topics["widened"])
    monitors["widened"]["windows"] = ["5m", "1h"]
    monitors["added"] = joining(broker, "added")
    broker.produce(monitors["added"]["topic"], [predicted("a", 0)])

    broker.delete_topic(topics["recreated"])
    broker.create_topic(topics["recreated"], partitions=3)
    broker.produce(topics["recreated"], [predicted("b", 1), predicted("c", 1)])

    broker.produce(topics["overtaken"], [predicted(lost, 1) for lost in range(7)])
    broker.delete_records(topics["overtaken"])
    broker.produce(topics["overtaken"], [predicted("b", 1)])

    for monitor in monitors.values():
        broker.produce(monitor["labels"]["topic"], [labelled("a", 1), labelled("b", 1)])
    with Daemon.with_config(directory, config_for(broker, *monitors.values())) as daemon:
        daemon.wait_until_ready()
        yield daemon


def test_a_prediction_outlives_a_crash_and_its_topics_retention(restarted):
    metrics = restarted.scrape().where(monitor="between")
    assert metrics.counts() == (0, 0, 1, 0)
    assert metrics.total("gaps_total") == 0


def test_a_damaged_checkpoint_is_set_aside_named_and_rebuilt(restarted, directory):
    [aside] = directory.glob("streameval-state/*.db.damaged-*")
    assert aside.stat().st_size == 40_000
    assert restarted.log_lines("is damaged", aside.name)
    assert restarted.scrape().counts(monitor="damaged") == (0, 0, 1, 0)


def test_an_added_window_keeps_pending_predictions_and_is_not_full(restarted):
    metrics = restarted.scrape().where(monitor="widened")
    assert metrics.counts(window="5m") == metrics.counts(window="1h") == (0, 0, 1, 0)
    assert metrics.value("window_coverage", window="5m") == 1
    assert metrics.value("window_coverage", window="1h") < 0.1


def test_an_added_monitor_fills_from_kafka(restarted):
    assert restarted.scrape().counts(monitor="added") == (0, 0, 1, 0)


def test_a_recreated_topic_is_counted_and_read_from_its_start(restarted):
    metrics = restarted.scrape().where(monitor="recreated")
    assert metrics.value("gaps_total", cause="topic_recreated") == metrics.total("gaps_total") == 1
    assert metrics.counts() == (1, 0, 1, 0)
    assert restarted.log_lines("recreated", "created again")


def test_offsets_lost_to_retention_are_counted(restarted):
    metrics = restarted.scrape().where(monitor="overtaken")
    assert metrics.value("gaps_total", cause="retention") == metrics.total("gaps_total") == 1
    assert metrics.value("lost_offsets_total") == 7
    assert metrics.counts() == (1, 0, 1, 0)
    assert metrics.value("window_coverage") < 1
    assert restarted.log_lines("overtaken", "offsets 1 to 7")


def test_a_second_daemon_on_the_directory_is_refused(restarted, directory):
    listen = f"127.0.0.1:{free_port()}"
    second = run_command(directory, "run", "--config", "streameval.yaml", "--listen", listen)
    assert second.returncode == 1
    assert "another streameval is using the state directory" in second.stdout
    assert "Traceback" not in second.stdout
    assert restarted.status("/-/healthy") == 200
