"""
Hashes the settings that counts depend on: every key that is not listed here as harmless.

The hash names the checkpoint, so counts made under other settings are never mixed in. A config must keep its
hash from release to release, or its files would be orphaned. So a key at its default is left out, and the
spelling of the others must never change.
"""

import hashlib
import json
from typing import Any

from streameval.config import MonitorConfig

Settings = dict[str, Any]

_HARMLESS = {"windows", "thresholds", "slices", "alerts", "limits"}
_HARMLESS_OF_LABELS = {"grace"}
# These count, and are written out below in a form that does not depend on how they were spelt.
_RESOLVED = {"threshold", "format", "protobuf", "labels"}
_RESOLVED_OF_LABELS = {"wait", "format", "protobuf"}

# A remembered event can be read anew under another value of these.
_OF_PAIRING = {"threshold", "classes", "negative", "positive"} | {
    f"labels.{key}" for key in ("wait_ms", "default", "time_by", "sample")
}


def settings_of(config: MonitorConfig) -> Settings:
    settings = config.model_dump(mode="json", exclude=_HARMLESS | _RESOLVED, exclude_defaults=True)
    if config.score_threshold != 0.5:
        settings["threshold"] = config.score_threshold
    for topic in config.topics:
        name, protobuf = config.encoding(topic)
        if name != "json":
            settings.setdefault("formats", {})[topic] = [name, protobuf and protobuf.message]
    if config.format == "protobuf" and "score" in config.fields.model_fields_set:
        settings["named_score"] = True  # which makes an unset proto3 score count as 0
    if labels := config.labels:
        left_out = _HARMLESS_OF_LABELS | _RESOLVED_OF_LABELS
        settings["labels"] = labels.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
        settings["labels"]["wait_ms"] = labels.wait_ms
    return settings


def digest(settings: Settings) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]


def settings_hash(config: MonitorConfig) -> str:
    return digest(settings_of(config))


def changed_keys(old: Settings, new: Settings) -> list[str]:
    before, after = _flat(old), _flat(new)
    return sorted(key for key in before | after if before.get(key) != after.get(key))


def _flat(settings: Settings) -> Settings:
    labels, formats = settings.get("labels", {}), settings.get("formats", {})
    flat = {key: value for key, value in settings.items() if key not in ("labels", "formats")}
    flat |= {f"labels.{key}": value for key, value in labels.items()}
    return flat | {
        "format": formats.get(settings["topic"]),
        "labels.format": formats.get(labels.get("topic")),
    }


def still_hold(old: Settings, new: Settings, learnt_classes: list[str]) -> tuple[bool, bool]:
    """Whether predictions, and whether labels, that were read under the old settings mean the same now."""
    changed = set(changed_keys(old, new)) - _OF_PAIRING
    same_classes = _same_sides(old, new, learnt_classes) and not _reordered(old, new)
    predictions = "labels" in new and same_classes and all(key.startswith("labels.") for key in changed)
    return predictions, predictions and not changed


def _same_sides(old: Settings, new: Settings, learnt_classes: list[str]) -> bool:
    """A binary task remembers only whether an event was positive, not how it was spelt."""
    before, after = (set(one.get("positive", ["1"])) for one in (old, new))
    implied = ["0", "-1"] if "1" in before else learnt_classes
    negative = set(old.get("negative") or old.get("classes") or implied) - before
    return before <= after and not {*map(str.casefold, after - before)} & {*map(str.casefold, negative)}


def _reordered(old: Settings, new: Settings) -> bool:
    """The same vector of probabilities then names another class."""
    before, after = (one.get("classes", []) for one in (old, new))
    return len(before) == len(after) and any(
        name != other and name in after for name, other in zip(before, after, strict=True)
    )
