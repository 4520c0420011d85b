"""Records behind an open transaction are unread, and yet transactions are healthy."""

from tests.support.broker import Record, send
from tests.support.daemon import Daemon, causes_withheld, config_for, joining
from tests.support.events import labelled, ms_ago, pair, predicted


def test_an_open_transaction_is_a_backlog(real_broker, tmp_path):
    topic, producer = real_broker.create_topic(partitions=2), real_broker.transactional_producer()
    config = config_for(real_broker, {"name": "fraud", "topic": topic, "windows": ["1h"]})
    hit, false_alarm = Record(pair(1, 1)), Record(pair(0, 1), partition=1)
    real_broker.produce(topic, [hit] * 900 + [false_alarm] * 100)
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.scrape_after(1000, "fraud")
        producer.begin_transaction()
        send(producer, topic, [hit])
        real_broker.produce(topic, [hit] * 8999)
        real_broker.produce(topic, [false_alarm] * 1000)
        held_up = daemon.scrape_after(2000, "fraud")
        producer.commit_transaction()
        after = daemon.scrape_when(lambda metrics: metrics.value("precision") == 0.9, "the true precision")
    assert (held_up.counts(), held_up.value("precision"), held_up.total("precision_dropped")) == (
        (900, 1100, 0, 0),
        None,
        0,
    )
    assert causes_withheld(held_up) == {"backlog"}
    assert (after.counts(), after.total("precision_dropped")) == ((9900, 1100, 0, 0), 0)


def test_predictions_that_commit_on_all_partitions_at_once_are_no_backlog(real_broker, tmp_path):
    monitor, producer = joining(real_broker, "fraud"), real_broker.transactional_producer()

    def predictions(ids, age_s):
        return [Record(predicted(id, 1), timestamp_ms=ms_ago(age_s) + id, partition=id % 3) for id in ids]

    with Daemon.with_config(tmp_path, config_for(real_broker, monitor)) as daemon:
        daemon.wait_until_ready()
        producer.begin_transaction()
        send(producer, monitor["topic"], predictions(range(600), 60))
        producer.commit_transaction()
        producer.begin_transaction()
        send(producer, monitor["topic"], predictions(range(600, 1200), 30))
        daemon.scrape_after(600, "fraud")
        real_broker.produce(monitor["labels"]["topic"], [labelled(id, 1) for id in range(600)])
        metrics = daemon.scrape_after(1200, "fraud")
        producer.abort_transaction()
    assert (metrics.value("precision"), causes_withheld(metrics)) == (1, set())
