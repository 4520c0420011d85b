"""A join whose labels have been compacted."""

from streameval.config.durations import HOUR_MS
from streameval.sources.clock import now_ms
from tests.support.broker import Record
from tests.support.daemon import Daemon, config_for
from tests.support.events import labelled, predicted
from tests.support.processes import wait_until
from tests.support.reading import Reading

PAIRS = 30_000
PADDING = {"padding": "x" * 600}  # so that each topic takes several fetches
COMPACTED = {
    "cleanup.policy": "compact",
    "segment.ms": str(HOUR_MS),
    "min.cleanable.dirty.ratio": "0",
    "delete.retention.ms": "240000",  # the cleaner dates a batch with tombstones this far ahead
}


def test_a_refill_pairs_all_though_tombstones_have_redated_their_batches(real_broker, tmp_path):
    predictions, truth = real_broker.create_topic(), real_broker.create_topic(settings=COMPACTED)
    times_ms = list(enumerate(range(now_ms() - 21 * HOUR_MS, now_ms(), 20 * HOUR_MS // PAIRS)[:PAIRS]))
    real_broker.produce(
        predictions, [Record(predicted(n, 1) | PADDING, timestamp_ms=at) for n, at in times_ms]
    )
    labels = []
    for number, time_ms in times_ms:
        labels.append(
            Record(labelled(number, 1) | PADDING | {"more": "x" * 300}, str(number), timestamp_ms=time_ms)
        )
        if number % 50 == 0:
            labels += [Record(value, f"gone-{number}", timestamp_ms=time_ms) for value in (b"{}", None)]
    real_broker.produce(truth, labels, {"batch.num.messages": 100})
    real_broker.produce(truth, [Record(None, "last")])  # begins a segment, so that all before it is cleaned

    def is_compacted() -> bool:
        with Reading(real_broker, truth) as reader:
            reader.catch_up()
        return reader.count == len(labels) + 1 - PAIRS // 50

    wait_until(is_compacted, "compaction")
    join = {"topic": truth, "wait": "10m", "grace": "1m"}
    monitor = {"name": "fraud", "topic": predictions, "windows": ["24h"], "labels": join}
    with Daemon.with_config(tmp_path, config_for(real_broker, monitor)) as daemon:
        daemon.wait_until_ready()
        metrics = daemon.scrape()
    assert metrics.counts() == (PAIRS, 0, 0, 0)
    assert metrics.value("expired_predictions_total") == 0
    with Reading(real_broker, truth) as reader:
        assert reader.catch_up().partitions.take_gaps() == []
