"""Configs whose state must go on being found: each key of a monitor, set and at its default."""

from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streameval.config import Config
from streameval.state.local import StateDirectory
from streameval.state.settings_hash import settings_hash
from tests.support.fleet import state_topics

DESCRIPTOR = {"descriptor_file": "one.desc", "message": "shop.Event"}
PROTOBUF = {"format": "protobuf"}
FIELDS = ("id", "prediction", "label", "score", "model", "version")

_OF_MONITOR = [
    {},
    *({"name": name} for name in ("fraud.v2", "a/b c", "é" * 20, "x" * 249)),
    {"topic": "other"},
    *({"task": task} for task in ("binary", "multiclass")),
    *({"positive": names} for names in (1, "1", True, "spam", ["spam", "junk"], ["junk", "spam"])),
    *({"negative": names} for names in (None, 0, ["0", "-1"])),
    *({"classes": names} for names in (None, [0, 1], [1, 0])),
    {"task": "multiclass", "classes": ["cat", "dog", "émeu"]},
    *({"where": where} for where in ({}, {"a": "b"}, {"a": ["b"]}, {"z": 1, "$header.a": ["c", "b"]})),
    *({"threshold": threshold} for threshold in (None, 0.5, 0.9, 0, 1)),
    *({"score_range": bounds} for bounds in ([0, 1], [0, 100], [-1, 2], [-5, 5])),
    *({"score_range": [0, 100], "threshold": threshold} for threshold in (50, 0.5, 80)),
    {"fields": {}},
    {"fields": {name: name for name in FIELDS} | {"timestamp": None, "weight": None}},
    *({"fields": {name: "some.path"}} for name in (*FIELDS, "timestamp", "weight")),
    *({"format": name} for name in ("json", "avro", "protobuf")),
    {"protobuf": None},
    PROTOBUF | {"protobuf": DESCRIPTOR},
    PROTOBUF | {"protobuf": DESCRIPTOR | {"descriptor_file": "two.desc"}},
    PROTOBUF | {"protobuf": DESCRIPTOR | {"message": "shop.Other"}},
    *(PROTOBUF | {"fields": {"score": path}} for path in ("score", "p")),
    {"format": "avro", "fields": {"score": "score"}},
    {"labels": None},
    {"windows": ["2h", 100]},
    {"thresholds": [0.123]},
    {"slices": {"region": "region"}},
    {"alerts": {"min_recall": 0.8, "max_silence": "1h", "window": "1h"}},
    {"limits": {"models": 5, "classes": 5, "slice_values": 5, "ids": 5, "series": 5}},
]
_OF_LABELS = [
    {},
    *({"topic": topic} for topic in ("other", "predictions")),
    *({"wait": wait} for wait in ("7d", "168h", "10m")),
    {"grace": "2h"},
    *({"sample": share} for share in (1, 0.1)),
    *({"where": where} for where in ({}, {"type": "verdict"})),
    {"fields": {"id": "id", "label": "label", "timestamp": None}},
    *({"fields": {name: "some.path"}} for name in ("id", "label", "timestamp")),
    *({"default": default} for default in (None, 0, 1, "$prediction")),
    {"time_by": "later"},
    {"time_by": "prediction", "wait": "1m"},
    *({"format": name} for name in (None, "json", "avro", "protobuf")),
    PROTOBUF | {"protobuf": DESCRIPTOR},
]
_OF_BOTH = [
    ({"format": "avro"}, {}),
    ({"format": "avro"}, {"format": "json"}),
    ({"format": "avro"}, {"topic": "predictions"}),
    (PROTOBUF | {"protobuf": DESCRIPTOR}, {}),
    (PROTOBUF | {"protobuf": DESCRIPTOR}, {"protobuf": DESCRIPTOR | {"message": "shop.Label"}}),
    ({"fields": {"score": "score"}}, PROTOBUF),
    ({"positive": "spam", "threshold": 0.7, "fields": {"id": "$key"}}, {"default": "ham", "sample": 0.5}),
]
SETTINGS = [
    *_OF_MONITOR,
    *({"labels": {"topic": "chargebacks"} | labels} for labels in _OF_LABELS),
    *(monitor | {"labels": {"topic": "chargebacks"} | labels} for monitor, labels in _OF_BOTH),
]


def names_of(settings: dict[str, Any]) -> dict[str, str]:
    """The meaning, the file and the state topic of a monitor with these settings."""
    document = {
        "kafka": {"brokers": "127.0.0.1:9092"},
        "schema_registry": {"url": "http://127.0.0.1:8081"},
        "monitors": [{"name": "fraud", "topic": "predictions"} | settings],
    }
    with TemporaryDirectory() as scratch, chdir(scratch), closing(StateDirectory(Path())) as directory:
        for name in ("one.desc", "two.desc"):
            Path(name).touch()
        [monitor] = Config.model_validate(document).monitors
        file = directory.store(monitor.name, settings_hash(monitor)).name
        return {
            "meaning": settings_hash(monitor),
            "file": file,
            "topic": state_topics(document)[monitor.name],
        }
