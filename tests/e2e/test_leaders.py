"""A cluster of three brokers, whose partitions change leader."""

from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.broker import TIMEOUT_S, Broker, Record
from tests.support.daemon import Daemon, config_for

REPLICAS = [[1, 2], [2, 3], [3, 1], [2, 1]]  # the first of each leads
EACH = 500


def test_every_record_counts_once_as_leaders_come_and_go(private_kafka, tmp_path):
    private_kafka.start()
    with private_kafka.further_broker(2) as second, private_kafka.further_broker(3) as third:
        admin, broker = (
            AdminClient({"bootstrap.servers": private_kafka.address}),
            Broker(private_kafka.address),
        )
        topic = NewTopic("pairs", len(REPLICAS), replica_assignment=REPLICAS)
        admin.create_topics([topic])["pairs"].result(TIMEOUT_S)
        hit = {"label": 1, "prediction": 1}
        events = [Record(hit, partition=number) for number in range(len(REPLICAS))] * EACH
        # The only address in the config is that of the first broker to go.
        config = config_for(Broker(second.address), {"name": "fraud", "topic": "pairs", "windows": ["1h"]})
        with Daemon.with_config(tmp_path, config) as daemon:
            for rounds, disturb in enumerate((lambda: None, second.kill, second.start, third.stop), 1):
                disturb()
                broker.produce("pairs", events, {"enable.idempotence": True, "log_level": 0})
                metrics = daemon.scrape_after(rounds * len(events), "fraud")
                assert metrics.counts(window="1h") == (rounds * len(events), 0, 0, 0)
            settled = daemon.scrape_when(lambda metrics: metrics.value("kafka_up") == 1, "Kafka to be up")
    assert settled.total("gaps_total") == settled.total("rejected_events_total") == 0
