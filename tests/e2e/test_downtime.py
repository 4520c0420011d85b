"""What was written or deleted while the daemon was stopped."""

import json
from itertools import count

import pytest

from tests.support.broker import Record, send
from tests.support.daemon import Daemon, causes_unjudged, causes_withheld, config_for, joining
from tests.support.events import labelled, ms_ago, pair, predicted

BEFORE, BACKLOG = 10, 5000  # records
ROWS = 1000  # of each, so that the backlog lasts several scrapes
FIELDS = {"label": "label.*", "prediction": "prediction.*", "timestamp": "time"}


def by_class(records: int, kafka_age_s: int, field_age_s: int):
    """Precision is 0.9, with the hits on one partition and the false alarms on the other."""
    hits, false_alarms = (json.dumps(pair([label] * ROWS, [1] * ROWS)).rstrip("}") for label in (1, 0))
    for number in range(records):
        lists, partition = (hits, 0) if number % 10 else (false_alarms, 1)
        value = f'{lists}, "time": {ms_ago(field_age_s)}}}'.encode()
        yield Record(value, timestamp_ms=ms_ago(kafka_age_s), partition=partition)


@pytest.mark.parametrize(
    "ages_s", [(0, 0), (0, 600), (600, 600)], ids=["punctual", "dated by a field", "backdated in Kafka"]
)
def test_a_backlog_shows_no_wrong_precision_while_it_is_read(real_broker, tmp_path, ages_s):
    topic = real_broker.create_topic(partitions=2)
    config = config_for(real_broker, {"name": "fraud", "topic": topic, "windows": ["1h"], "fields": FIELDS})
    real_broker.produce(topic, by_class(BEFORE, *ages_s))
    with Daemon.with_config(tmp_path, config) as daemon:
        assert daemon.scrape_after(BEFORE, "fraud").value("precision") == 0.9
        assert daemon.stop() == 0
    real_broker.produce(topic, by_class(BACKLOG, *ages_s))
    with Daemon.with_config(tmp_path, config) as daemon:
        scrapes = daemon.scrapes_until(lambda metrics: metrics.value("ready"), "the backlog to be read")

    def is_skewed(metrics):
        hits, false_alarms, *_ = metrics.counts()
        return hits / (hits + false_alarms) < 0.8

    skewed = list(filter(is_skewed, scrapes))
    assert skewed
    blind = {"backlog"} if ages_s[0] else set()  # drop detection may trail by 5 minutes
    assert all((causes_withheld(one), causes_unjudged(one)) == ({"backlog"}, blind) for one in skewed)
    for metrics in scrapes:
        # Partitions may be uneven by 5% of a window.
        assert metrics.value("precision") in (None, pytest.approx(0.9, abs=0.05))
        assert metrics.total("precision_dropped") == 0
    assert scrapes[-1].value("window_pairs") == ROWS * (BEFORE + BACKLOG)
    assert (scrapes[-1].value("precision"), causes_unjudged(scrapes[-1])) == (0.9, set())


def test_deleted_labels_withhold_from_a_wait_later_until_their_pairs_have_left(real_broker, tmp_path):
    monitor = joining(real_broker, "fraud", wait="5s", default=0) | {"windows": ["3s", "1h"]}
    config, producer, ids = config_for(real_broker, monitor), real_broker.producer(), count()

    def send_perfect_model(size=10):
        numbers = [next(ids) for _ in range(size)]
        send(producer, monitor["topic"], [predicted(number, number % 2) for number in numbers])
        send(producer, monitor["labels"]["topic"], [labelled(number, 1) for number in numbers[1::2]])

    with Daemon.with_config(tmp_path, config) as daemon:
        send_perfect_model(100)
        daemon.scrape_after(150, "fraud")
        assert daemon.stop() == 0
    send_perfect_model(1000)
    real_broker.delete_records(monitor["labels"]["topic"])
    send_perfect_model()

    def is_shown_again(metrics):
        send_perfect_model()
        return metrics.total("false_positives", window="1h") and metrics.value("precision", window="3s")

    with Daemon.with_config(tmp_path, config) as daemon:
        scrapes = daemon.scrapes_until(is_shown_again, "the spoilt pairs to leave the short window")
        daemon.wait_for_log("Kafka deleted labels", "`labels.topic`")

    spoilt = [one for one in scrapes if one.total("false_positives", window="3s")]
    assert spoilt
    assert all(causes_withheld(one, window="3s") == {"lost_labels"} for one in spoilt)
    assert {value for one in scrapes for value in one.values("precision")} == {1}
    assert not any(one.total("precision_dropped") for one in scrapes)
    last = scrapes[-1]
    assert last.value("lost_offsets_total") == last.value("false_positives", window="1h") == 500
    assert (causes_withheld(last, window="1h"), causes_unjudged(last)) == ({"lost_labels"}, set())
