"""A first start on topics with awkward pasts. Each figure is right, or is withheld for the true cause."""

import json
import time

import pytest

from streameval.config.durations import HOUR_MS, MINUTE_MS, SECOND_MS
from streameval.sources.clock import now_ms
from tests.support.broker import Broker, Record, send
from tests.support.daemon import (
    Daemon,
    causes_unjudged,
    causes_withheld,
    check_reports,
    config_for,
    run_command,
)
from tests.support.events import labelled, pair, predicted
from tests.support.processes import http_get

PADDING = {"padding": "x" * 600}  # so that a topic takes several fetches
BACKFILLED_PAIRS, TRANSACTION_SIZE = 17_321, 400
SHADOWED_IDS = 15_000
LABEL_DAMAGE = {
    "sound": {},
    "bad_class": {"label": "maybe"},
    "bad_id": {"id": None},
    "bad_time": {"time": "soon"},
}
TWO_VOCABULARIES = [pair(1, "LABEL_1"), pair(2, "LABEL_2")] * 20


def times_ms(count: int, from_age_ms: int, to_age_ms: int = 0) -> list[int]:
    start_ms = now_ms() - from_age_ms
    return [start_ms + number * (from_age_ms - to_age_ms) // count for number in range(count)]


def join(broker: Broker, windows: list, **labels) -> dict:
    labels = {"topic": broker.create_topic(), "wait": "10m", "grace": "1m"} | labels
    return {"topic": broker.create_topic(), "windows": windows, "labels": labels}


def send_perfect_model(broker: Broker, monitor: dict, times: list[int], **more_fields) -> None:
    """Every fifth prediction is positive, and only those get a label."""
    numbered = list(enumerate(times))
    predictions = (Record(predicted(n, n % 5 == 0, **more_fields), timestamp_ms=at) for n, at in numbered)
    broker.produce(monitor["topic"], predictions)
    labels = (Record(labelled(n, 1), timestamp_ms=at) for n, at in numbered[::5])
    broker.produce(monitor["labels"]["topic"], labels)


def labels_in_transactions(broker: Broker) -> dict[str, dict]:
    monitor = join(broker, ["24h"])
    numbered = list(enumerate(times_ms(BACKFILLED_PAIRS, 21 * HOUR_MS, HOUR_MS)))
    broker.produce(
        monitor["topic"], (Record(predicted(n, 1) | PADDING, timestamp_ms=at) for n, at in numbered)
    )
    labels = [Record(labelled(n, 1) | PADDING | {"more": "x" * 300}, timestamp_ms=at) for n, at in numbered]
    producer = broker.transactional_producer({"linger.ms": 1000, "retry.backoff.ms": 5})
    for start in range(0, len(labels), TRANSACTION_SIZE):
        producer.begin_transaction()
        send(producer, monitor["labels"]["topic"], labels[start : start + TRANSACTION_SIZE])
        producer.commit_transaction()
    return {"transactions": monitor}


def shadow_backfilled(broker: Broker) -> dict[str, dict]:
    monitor, times = join(broker, ["24h"], default=0), times_ms(SHADOWED_IDS, 5 * HOUR_MS, HOUR_MS)
    send_perfect_model(broker, monitor, times, version="live", **PADDING)
    shadow = (
        Record(predicted(n, n % 5 == 0, version="shadow"), timestamp_ms=at) for n, at in enumerate(times)
    )
    broker.produce(monitor["topic"], shadow)
    return {"shadow": monitor, "shadow_with_grace": monitor | {"labels": monitor["labels"] | {"grace": "6h"}}}


def topics_trimmed(broker: Broker) -> dict[str, dict]:
    """Of six hours at 60 predictions a minute, each topic keeps so many minutes."""
    kept_minutes = {"labels_trimmed": (360, 30), "trimmed_long_ago": (240, 240), "trimmed_lately": (40, 40)}
    monitors = {name: join(broker, ["5m", "1h", 100], default=0) for name in kept_minutes}
    for name, (predictions, labels) in kept_minutes.items():
        monitor = monitors[name]
        send_perfect_model(broker, monitor, times_ms(60 * 360, 6 * HOUR_MS))
        broker.delete_records(monitor["topic"], before=60 * (360 - predictions))
        broker.delete_records(monitor["labels"]["topic"], before=12 * (360 - labels))
    return monitors


def labels_rejected(broker: Broker) -> dict[str, dict]:
    """Only mistakes are reported. Their labels came a wait ago, so only the pairs are in the window."""
    monitors, at = {}, now_ms() - 10 * MINUTE_MS - 10 * SECOND_MS
    for name, damage in LABEL_DAMAGE.items():
        monitor = monitors[name] = join(broker, ["5m"], default="$prediction", fields={"timestamp": "time"})
        broker.produce(monitor["topic"], (Record(predicted(n, 1), timestamp_ms=at) for n in range(200)))
        labels = (Record(labelled(n, 0) | {"time": at} | damage, timestamp_ms=at) for n in range(60))
        broker.produce(monitor["labels"]["topic"], labels)
    return monitors


def busy_partition_trimmed(broker: Broker) -> dict[str, dict]:
    topic = broker.create_topic(partitions=2)
    for partition, count in enumerate([7200, 120]):
        times = times_ms(count, 2 * HOUR_MS)
        broker.produce(topic, (Record(pair(1, 1), timestamp_ms=at, partition=partition) for at in times))
    broker.delete_records(topic, before=7200 - 300)
    return {"partition_trimmed": {"topic": topic, "windows": ["1m", "1h"]}}


def dated_by_field(broker: Broker) -> dict[str, dict]:
    fields = {"timestamp": "time"}
    return {"dated": join(broker, ["24h"], wait="4s", grace="1s", fields=fields) | {"fields": fields}}


def two_vocabularies(broker: Broker) -> dict[str, dict]:
    topic = broker.create_topic()
    broker.produce(topic, TWO_VOCABULARIES)
    return {"vocabularies": {"topic": topic, "task": "multiclass", "windows": ["1h"]}}


PASTS = (
    labels_in_transactions,
    shadow_backfilled,
    topics_trimmed,
    labels_rejected,
    busy_partition_trimmed,
    dated_by_field,
    two_vocabularies,
)


@pytest.fixture(scope="module")
def began_s():
    return time.time()


@pytest.fixture(scope="module")
def monitors(real_broker, began_s):
    return {name: {"name": name} | one for past in PASTS for name, one in past(real_broker).items()}


@pytest.fixture(scope="module")
def daemon(real_broker, monitors, tmp_path_factory):
    config = config_for(real_broker, *monitors.values())
    with Daemon.with_config(tmp_path_factory.mktemp("daemon"), config) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def scrapes(daemon, monitors):
    """From the daemon's start until every wait that was over by then has ended."""
    started_s = time.time()

    def is_settled(metrics):
        read_until_s = metrics.values("read_until_timestamp_seconds")
        is_ready = metrics.total("ready") == len(read_until_s) == len(monitors)
        return is_ready and min(read_until_s) > started_s

    return daemon.scrapes_until(is_settled, "every monitor to catch up")


def shown(scrapes, figure: str, **labels: str) -> set[float]:
    return {value for metrics in scrapes for value in metrics.values(figure, **labels)}


def test_labels_backfilled_in_transactions_all_pair(scrapes):
    metrics = scrapes[-1].where(monitor="transactions")
    assert (metrics.counts(), metrics.value("recall")) == ((BACKFILLED_PAIRS, 0, 0, 0), 1)
    assert metrics.value("expired_predictions_total") == metrics.value("unmatched_labels_total") == 0


def test_a_version_backfilled_past_its_labels_is_withheld_alone(scrapes, daemon):
    live, shadow = (scrapes[-1].where(monitor="shadow", version=name) for name in ("live", "shadow"))
    assert (live.counts(), live.value("precision")) == ((3000, 0, 0, 12_000), 1)
    assert (shadow.value("window_pairs"), causes_withheld(shadow)) == (SHADOWED_IDS, {"lost_labels"})
    assert shown(scrapes, "precision", monitor="shadow", version="shadow") == set()
    assert shadow.total("precision_dropped") == 0
    daemon.wait_for_log("shadow:", "withheld", "raise `labels.grace`")


def test_the_advised_grace_pairs_that_backfill(scrapes):
    metrics = scrapes[-1].where(monitor="shadow_with_grace")
    assert metrics.counts(version="shadow") == metrics.counts(version="live") == (3000, 0, 0, 12_000)
    assert metrics.values("precision") == [1, 1]


def test_labels_deleted_before_a_refill_withhold_the_windows_that_they_reach(scrapes, daemon):
    metrics = scrapes[-1].where(monitor="labels_trimmed")
    assert metrics.value("false_positives", window="1h") > 450  # made up by the default
    assert causes_withheld(metrics, window="1h") == {"lost_labels"}
    assert [metrics.value("precision", window=window) for window in ("5m", "100", "1h")] == [1, 1, None]
    assert shown(scrapes, "precision", monitor="labels_trimmed") == {1}
    daemon.wait_for_log("labels_trimmed:", "window 1h", "Kafka deleted labels", "`labels.topic`")


@pytest.mark.parametrize("monitor", ["trimmed_long_ago", "trimmed_lately"])
def test_topics_that_were_trimmed_alike_withhold_nothing(scrapes, monitor):
    for metrics in (one.where(monitor=monitor) for one in scrapes if one.value("ready", monitor=monitor)):
        assert causes_withheld(metrics) == causes_unjudged(metrics) == set()
        assert metrics.values("precision") == metrics.values("recall") == [1, 1, 1]
    coverage = scrapes[-1].value("window_coverage", monitor=monitor, window="1h")
    assert coverage == (1 if monitor == "trimmed_long_ago" else pytest.approx(0.5, abs=0.05))


def test_sound_labels_of_mistakes_give_the_true_accuracy(scrapes):
    assert shown(scrapes, "accuracy", monitor="sound") == {0.7}


@pytest.mark.parametrize(
    ("monitor", "reason"),
    [("bad_class", "unknown_class"), ("bad_id", "missing_id"), ("bad_time", "bad_timestamp")],
)
def test_rejected_labels_withhold_the_window_where_their_pairs_land(scrapes, monitor, reason):
    metrics = scrapes[-1].where(monitor=monitor)
    assert (metrics.value("rejected_events_total", reason=reason), metrics.value("window_pairs")) == (60, 200)
    assert causes_withheld(metrics) == {"lost_labels"}
    assert causes_unjudged(metrics) == {"rejected_events"}  # no sound label has come since
    assert shown(scrapes, "accuracy", monitor=monitor) == set()


def test_coverage_follows_the_partition_that_was_trimmed(scrapes, began_s):
    metrics = scrapes[-1].where(monitor="partition_trimmed")
    # The first few records that are left date the gap's end.
    assert 295 < 3600 * metrics.value("window_coverage", window="1h") < 300 + time.time() - began_s
    assert metrics.value("window_coverage", window="1m") == 1


@pytest.mark.usefixtures("scrapes")
def test_a_backfill_by_field_counts_as_lost_only_what_never_paired(daemon, real_broker, monitors):
    monitor, then = monitors["dated"], {"time": now_ms() - 20 * HOUR_MS}
    real_broker.produce(monitor["topic"], [predicted(n, 1) | then for n in range(1000)])
    daemon.scrape_after(1000, "dated")
    real_broker.produce(monitor["labels"]["topic"], [labelled(n, 1) | then for n in range(100, 1050)])
    metrics = daemon.scrape_past("read_until_timestamp_seconds", time.time() + 4, "dated")
    assert metrics.counts() == (900, 0, 0, 0)
    assert (metrics.value("expired_predictions_total"), metrics.value("unmatched_labels_total")) == (100, 50)
    assert metrics.value("pending_predictions") == metrics.value("pending_labels") == 0


@pytest.mark.usefixtures("scrapes")
def test_every_output_gives_the_same_message(daemon, real_broker, monitors, tmp_path):
    detail = json.loads(http_get(daemon.address, "/api/v1/detail?monitor=vocabularies&window=1h")[1])
    message = detail["withheld"]
    assert "never had a class in common" in message and "`fields.prediction`" in message
    assert [(one["cause"], one["message"]) for one in detail["figure_withheld"]] == [
        ("no_shared_class", message)
    ]
    daemon.wait_for_log("vocabularies:", message)
    assert (
        message in check_reports(tmp_path, config_for(real_broker, monitors["vocabularies"]))["vocabularies"]
    )
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, TWO_VOCABULARIES)))
    assert message in run_command(tmp_path, "evaluate", "events.jsonl", "--config", "streameval.yaml").stdout
