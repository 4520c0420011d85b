"""Which settings decide what a count means. Counts made under other such settings are never mixed in."""

import hashlib
import json

from streameval.config import MonitorConfig

_OF_MONITOR = {"name", "topic", "task", "positive", "negative", "classes", "where", "score_range", "fields"}
_OF_LABELS = {"topic", "where", "sample", "fields", "default", "time_by"}


def meaning(config: MonitorConfig) -> str:
    # Defaults are left out so that a key added by a later release changes no existing name.
    settings = config.model_dump(mode="json", include=_OF_MONITOR, exclude_defaults=True)
    if config.score_threshold != 0.5:
        settings["threshold"] = config.score_threshold
    for topic in config.topics:
        name, protobuf = config.encoding(topic)
        if name != "json":
            settings.setdefault("formats", {})[topic] = [name, protobuf and protobuf.message]
    if config.format == "protobuf" and "score" in config.fields.model_fields_set:
        settings["named_score"] = True  # which makes an unset proto3 score count as 0
    if labels := config.labels:
        settings["labels"] = labels.model_dump(mode="json", include=_OF_LABELS, exclude_defaults=True)
        settings["labels"]["wait_ms"] = labels.wait_ms
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]
