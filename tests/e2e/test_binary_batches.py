"""Batches in Avro and Protobuf, joined to JSON labels, through `check` and the daemon."""

import pytest

from tests.support.daemon import Daemon, config_for, run_command, write_config
from tests.support.serializers import (
    avro_record,
    avro_writer,
    compile_protos,
    message_classes,
    protobuf_writer,
)

BATCHES = {"a": [1, 0, 1], "b": [], "c": [0, 0, 0, 1]}
LABELS = {"a:0": 1, "a:1": 1, "a:2": 0, "c:0": 0, "c:1": 0, "c:2": 1, "c:3": 1}


def avro(url, _):
    rows = {"type": "array", "items": avro_record("Row", guess="int")}
    return avro_writer(url, avro_record(id="string", rows=rows))


def protobuf(url, directory):
    source = "message Batch { string id = 1; repeated Row rows = 2; } message Row { int32 guess = 1; }"
    return protobuf_writer(url, message_classes(compile_protos(directory, batch=source))["shop.Batch"])


@pytest.mark.parametrize("writer", [avro, protobuf])
def test_each_element_is_a_row(real_broker, registry, tmp_path, writer):
    write = writer(registry.url, tmp_path)
    topic, truth = real_broker.create_topic(partitions=1), real_broker.create_topic(partitions=1)
    batches = [{"id": key, "rows": [{"guess": one} for one in rows]} for key, rows in BATCHES.items()]
    real_broker.produce(topic, list(map(write, batches)))
    real_broker.produce(truth, [{"id": key, "label": label} for key, label in LABELS.items()])
    monitor = {
        "name": "fraud",
        "topic": topic,
        "format": writer.__name__,
        "windows": ["1h"],
        "fields": {"prediction": "rows.*.guess"},
        "labels": {"topic": truth, "format": "json", "wait": "1h"},
    }
    config = config_for(real_broker, monitor) | {"schema_registry": {"url": registry.url}}
    checked = run_command(tmp_path, "check", "--config", write_config(tmp_path, config))
    assert checked.returncode == 0, checked.stdout
    assert "1h 7 0.571 0.667 0.500 0.571" in " ".join(checked.stdout.split())
    with Daemon.with_config(tmp_path, config) as daemon:
        metrics = daemon.scrape_after(len(BATCHES) + len(LABELS), "fraud")
    assert (metrics.counts(), metrics.total("rejected_events_total")) == ((2, 1, 2, 2), 0)
