import time

from tests.support.broker import Broker
from tests.support.daemon import Daemon, config_for, joining
from tests.support.events import labelled, predicted


def test_a_broker_away_for_longer_than_the_wait_expires_nothing(private_kafka, tmp_path):
    private_kafka.start()
    broker = Broker(private_kafka.address)
    monitor = joining(broker, "fraud", wait="5s", grace="1s")
    config = config_for(broker, monitor)
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.wait_until_ready()
        broker.produce(monitor["topic"], [predicted("a", 1)])
        daemon.scrape_after(1, "fraud")
        with daemon.frozen():  # so that the label is unread when the broker goes
            # A fetch in flight would be answered with the label, so it must time out first.
            time.sleep(1)
            broker.produce(monitor["labels"]["topic"], [labelled("a", 1)])
            private_kafka.stop()
        time.sleep(6)
        away = daemon.scrape()
        assert (away.value("kafka_up"), away.value("events_total")) == (0, 1)
        assert (away.value("pending_predictions"), away.value("expired_predictions_total")) == (1, 0)

        private_kafka.start()
        metrics = daemon.scrape_past("read_until_timestamp_seconds", time.time(), "fraud")
    assert metrics.counts() == (1, 0, 0, 0)
    assert metrics.value("expired_predictions_total") == metrics.value("unmatched_labels_total") == 0
