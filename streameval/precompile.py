"""
`python -m streameval.precompile` fills Numba's cache, so that later starts compile nothing.

A kernel is compiled for the exact types that it is called with, so this runs the real daemon on the embedded
broker. A feature that brings a kernel needs a monitor or an event here that reaches it.
"""

import logging
import signal
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from confluent_kafka import Producer

from streameval.config import Config, validate
from streameval.config.durations import SECOND_MS
from streameval.config.shard_id import ShardId
from streameval.core.drops.change_points import evidence_of_fall
from streameval.core.join.joiner import Joiner, JoinSpec
from streameval.daemon.process import Daemon
from streameval.decode.headers import headers_of
from streameval.decode.json.format import LEARN_EVERY_ROWS
from streameval.decode.packing import cells_of
from streameval.log import log
from streameval.normalise.columns import SLICE_PREFIX, Columns
from streameval.normalise.placement import Placement
from streameval.sources.clock import now_ms
from streameval.sources.kafka.embedded import EmbeddedBroker
from streameval.sources.records import Records

EVENTS, LABELS = "events", "labels"
COUNT = 8 * LEARN_EVERY_ROWS
UNUSUAL = (None, b"not JSON", b'{"score": NaN}', rb'{"label": "\u0031", "score": "5e-1"}')
_COMMON = {"topic": EVENTS, "windows": ["1h", "100"]}
MONITORS = [
    _COMMON | {"name": "pairs"},
    _COMMON | {"name": "classes", "task": "multiclass", "fields": {"model": "$header.model"}},
    _COMMON | {"name": "scores", "fields": {"prediction": "absent", "timestamp": "time"}},
    _COMMON
    | {"name": "detail", "fields": {"weight": "score"}, "slices": {"kind": "label"}, "thresholds": 0.123},
    _COMMON
    | {
        "name": "join",
        "slices": {"kind": "version"},
        "labels": {"topic": LABELS, "wait": "2s", "grace": "1s"},
    },
    _COMMON | {"name": "defaults", "fields": {"id": "$key"}, "labels": {"topic": LABELS, "default": "0"}},
]


def _messages(start_ms: int) -> Iterator[tuple[str, int, dict[str, Any]]]:
    for number in range(COUNT):
        time_ms, label = start_ms + 5 * number, number % 2
        name = time_ms if number % 3 else f"id-{time_ms}"
        predicted = label if number < COUNT // 2 else 0  # a drop in recall
        event = {"id": name, "label": label, "prediction": predicted, "score": number / COUNT}
        version = "main" if number % 4 < 2 else str(number % 499)  # enough of them to make tables grow
        yield EVENTS, time_ms, event | {"time": time_ms, "version": version}
        if number % 7:
            yield LABELS, time_ms, {"id": name, "label": label}


def _send(brokers: str, codec: str, start_ms: int) -> None:
    producer = Producer({"bootstrap.servers": brokers, "compression.type": codec, "log_level": 0})
    for topic, time_ms, event in _messages(start_ms):
        value, key = msgspec.json.encode(event), str(event["id"])
        producer.produce(topic, value, key, timestamp=time_ms, headers={"model": "sample"})
    for unusual in UNUSUAL:
        producer.produce(EVENTS, unusual, timestamp=start_ms)
    producer.flush()


def _catch_up(config: Config) -> None:
    daemon = Daemon(config)

    def scrape_and_stop() -> None:
        if daemon.ready:
            daemon.server.routes.get("/metrics")
            signal.raise_signal(signal.SIGTERM)

    if daemon.run(scrape_and_stop) or not daemon.ready:
        sys.exit("error: the daemon stopped early, so the cache is incomplete")


def _check_placement() -> None:
    """Only replicas in a group do this, and the embedded broker cannot host one."""
    for ids in (cells_of(["a"]), cells_of([1])):
        Placement(ShardId(0, 2)).misplaced(ids, ids.present)


def _hold_a_drop() -> None:
    """Only a drop whose evidence has weakened needs this."""
    evidence_of_fall(np.ones(2), np.ones(2), 0.0)


def _list_headers() -> None:
    """Only `check` and `init` do this."""
    headers_of(Records(EVENTS, np.zeros(1, np.uint8), *np.zeros((8, 1), np.int64)), 0)


def _search_join() -> None:
    """Only a checkpoint of format 1 needs this, and names that have outlived the windows."""
    joiner = Joiner(JoinSpec(wait_ms=SECOND_MS, grace_ms=0, limit=COUNT))
    names = ("id", "id_more", "time", "order", "written", "model", "predicted")
    predictions = Columns(dict.fromkeys(names, np.arange(2)) | {SLICE_PREFIX: np.ones(2, np.uint16)})
    joiner.add(predictions, lambda _: None, lambda _: None)
    joiner.recount_pending()
    joiner.publish_again(lambda _: None, lambda _: None, lambda _: None)
    joiner.codes_in_use("rows", "model")
    joiner.codes_in_use(SLICE_PREFIX)


def main() -> None:
    log.setLevel(logging.ERROR)  # some events are rejected on purpose
    _check_placement()
    _hold_a_drop()
    _list_headers()
    _search_join()
    with EmbeddedBroker() as broker, tempfile.TemporaryDirectory() as state_dir:
        kafka = {"brokers": broker.address, "options": {"api_version": broker.API_VERSION}}
        document = {"kafka": kafka, "listen": "127.0.0.1:0", "state_dir": state_dir, "monitors": MONITORS}
        config = validate(Config, document, "the sample config")
        # The second daemon starts from the checkpoints of the first.
        for codec, age_seconds in (("none", 60), ("zstd", 30)):
            _send(broker.address, codec, now_ms() - age_seconds * SECOND_MS)
            _catch_up(config)


if __name__ == "__main__":
    main()
