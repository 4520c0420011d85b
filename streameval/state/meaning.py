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
    if labels := config.labels:
        settings["labels"] = labels.model_dump(mode="json", include=_OF_LABELS, exclude_defaults=True)
        settings["labels"]["wait_ms"] = labels.wait_ms
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]
