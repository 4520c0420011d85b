"""Brokers, topics and transactions that come and go while the daemon runs."""

from tests.support.broker import Broker, Record, send
from tests.support.daemon import Daemon, config_for
from tests.support.events import pair, pairs


def watching(broker: Broker, topic: str, directory) -> Daemon:
    return Daemon.with_config(
        directory, config_for(broker, {"name": "fraud", "topic": topic, "windows": ["5m"]})
    )


def test_it_outlasts_a_broker_missing_at_start_and_stopped_later(private_kafka, tmp_path):
    broker = Broker(private_kafka.address)
    with watching(broker, "predictions", tmp_path) as daemon:
        daemon.wait_for_log("warning", broker.address)
        assert daemon.scrape().value("kafka_up") == 0
        assert (daemon.status("/-/healthy"), daemon.status("/-/ready")) == (200, 503)

        private_kafka.start()
        broker.produce(broker.create_topic("predictions"), pairs(tp=3, fn=1))
        metrics = daemon.scrape_after(4, "fraud")
        assert (metrics.value("kafka_up"), metrics.value("recall")) == (1, 0.75)

        log_before_outage = daemon.log
        private_kafka.stop()
        metrics = daemon.scrape_when(lambda metrics: metrics.value("kafka_up") == 0, "kafka_up to fall")
        assert metrics.value("recall") == 0.75
        assert (daemon.status("/-/healthy"), daemon.status("/-/ready")) == (200, 200)
        daemon.wait_until(lambda: daemon.log != log_before_outage, "the outage to be logged")

        private_kafka.start()
        broker.produce("predictions", pairs(fp=2))
        metrics = daemon.scrape_after(6, "fraud")
        assert metrics.counts() == (3, 2, 1, 0)
        assert metrics.value("kafka_up") == 1


def test_a_missing_topic_is_awaited_and_holds_up_no_other_monitor(real_broker, tmp_path):
    present, absent = real_broker.create_topic(), real_broker.unique_name()
    real_broker.produce(present, pairs(tp=1))
    monitors = [{"name": topic, "topic": topic, "windows": ["5m"]} for topic in (absent, present)]
    with Daemon.with_config(tmp_path, config_for(real_broker, *monitors)) as daemon:
        daemon.wait_for_log("warning", absent)
        metrics = daemon.scrape_after(1, present)
        assert metrics.value("recall", monitor=present) == 1
        assert metrics.value("ready", monitor=absent) == 0
        assert (daemon.status("/-/healthy"), daemon.status("/-/ready")) == (200, 503)

        real_broker.produce(real_broker.create_topic(absent), pairs(fn=2))
        assert daemon.scrape_after(2, absent).counts(monitor=absent) == (0, 0, 2, 0)
        assert daemon.status("/-/ready") == 200


def test_a_topic_made_anew_is_read_from_its_start(real_broker, tmp_path):
    topic = real_broker.create_topic()
    real_broker.produce(topic, pairs(tp=2))
    with watching(real_broker, topic, tmp_path) as daemon:
        daemon.scrape_after(2, "fraud")
        real_broker.delete_topic(topic)
        # More events than before, so that the old offset is valid in the new topic.
        real_broker.produce(real_broker.create_topic(topic), pairs(fn=5))
        daemon.scrape_when(lambda metrics: metrics.value("false_negatives") == 5, "all 5 new events")
        assert daemon.scrape().value("gaps_total", cause="topic_recreated") == 1


def test_partitions_added_while_running_are_read(real_broker, tmp_path):
    topic = real_broker.create_topic()
    real_broker.produce(topic, pairs(tp=1))
    with watching(real_broker, topic, tmp_path) as daemon:
        daemon.scrape_after(1, "fraud")
        real_broker.add_partitions(topic, total=3)
        real_broker.produce(topic, [Record(pair(0, 1), partition=1), Record(pair(1, 0), partition=2)])
        assert daemon.scrape_after(3, "fraud").counts() == (1, 1, 1, 0)


def test_only_committed_transactions_count(real_broker, tmp_path):
    topic = real_broker.create_topic()
    producer = real_broker.transactional_producer()

    def transact(events, end):
        producer.begin_transaction()
        send(producer, topic, events)
        end()

    transact(pairs(fn=5), producer.abort_transaction)
    transact(pairs(tp=2), producer.commit_transaction)
    producer.begin_transaction()
    send(producer, topic, pairs(fp=7))
    with watching(real_broker, topic, tmp_path) as daemon:
        assert daemon.scrape_after(2, "fraud").counts() == (2, 0, 0, 0)
        producer.abort_transaction()
        transact(pairs(tn=1), producer.commit_transaction)
        assert daemon.scrape_after(3, "fraud").counts() == (2, 0, 0, 1)
        # Commit markers take offsets too, and must not read as lag for good.
        daemon.scrape_when(lambda metrics: metrics.value("lag_records") == 0, "no lag")
