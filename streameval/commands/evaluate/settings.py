"""Builds a monitor's config from a file and flags, and lists the columns that each file must have."""

from pathlib import Path
from typing import Any

from streameval.config import Config, MonitorConfig, validate
from streameval.config.loading import read_yaml
from streameval.config.paths import parse_path
from streameval.decode.files.request import Need, Request
from streameval.decode.rows import RowMaker
from streameval.errors import InputError

PREDICTIONS, LABELS = "predictions", "labels"


def configured_monitor(path: Path, name: str | None) -> dict[str, Any]:
    """The keys that the file sets for one monitor. Its `kafka` section is not needed, and not checked."""
    document = read_yaml(path) | {"kafka": {"brokers": "localhost:9092"}}
    monitors = {monitor.name: monitor for monitor in validate(Config, document, str(path)).monitors}
    if name is None and len(monitors) == 1:
        [name] = monitors
    if name not in monitors:
        raise InputError(
            f"choose one of the monitors of {path} with --monitor: {', '.join(map(repr, monitors))}"
        )
    return monitors[name].model_dump(exclude_unset=True)


def monitor_for(configured: dict[str, Any] | None, flags: dict[str, Any], two_files: bool) -> MonitorConfig:
    """Flags override the config. `labels.NAME` among their fields is for the file of labels."""
    monitor = configured or {"name": "evaluate", "topic": PREDICTIONS}
    named = {name: _as_path(column) for name, column in flags.get("fields", {}).items()}
    ours = {name: path for name, path in named.items() if not name.startswith("labels.")}
    theirs = {name.removeprefix("labels."): path for name, path in named.items() if name not in ours}
    fields = monitor.get("fields", {}) | ours
    slices = monitor.get("slices", {}) | {column: _as_path(column) for column in flags.get("slices", ())}
    document = monitor | flags | {"topic": PREDICTIONS, "fields": fields, "slices": slices}
    if "windows" in flags:
        document.pop("alerts", None)  # they name a configured window
    labels = monitor.get("labels")
    if labels and not two_files and labels["topic"] != monitor["topic"]:
        raise InputError("this monitor joins labels from another topic: give them with --labels FILE")
    if labels or two_files:
        labels = labels or {"fields": {name: fields[name] for name in ("id", "label") if name in fields}}
        theirs = (
            labels.get("fields", {}) | {name: ours[name] for name in ours.keys() & {"id", "label"}} | theirs
        )
        document["labels"] = labels | {"topic": LABELS if two_files else PREDICTIONS, "fields": theirs}
        fields.pop("label", None)
    elif theirs:
        raise InputError("--field labels.NAME goes with --labels FILE")
    return validate(MonitorConfig, document, "the command line")


def _as_path(column: str) -> str:
    """A column may have a name that is no path, such as `Prob.`."""
    try:
        parse_path(column)
    except ValueError:
        return column.replace(".", "\\.")
    return column


def request_for(config: MonitorConfig, topic: str, paths: list[str]) -> Request:
    fields, labels = config.fields, config.labels
    named: list[tuple[str, str | None]] = []  # the name that --field knows, and its path
    needs, others = [], list[str]()
    if topic == config.topic:
        keys = sorted(fields.model_fields_set | {"id" if labels else "label"})
        named += [(key, getattr(fields, key)) for key in keys]
        others += [*config.where, *config.slices.values()]
        predicting = (fields.prediction, config.score_path) if config.score_path else (fields.prediction,)
        scores = " or --field score=COLUMN" if config.score_path else ""
        needs.append(Need(predicting, f"Name it with --field prediction=COLUMN{scores}"))
    if labels and topic == labels.topic:
        named += [("label", labels.fields.label), ("labels.id", labels.fields.id)]
        named += [("labels.timestamp", labels.fields.timestamp)]
        others += labels.where
    for key, path in named:
        if path and path in paths:
            apart = ", or give --labels FILE" if key == "label" and not labels else ""
            needs.insert(0, Need((path,), f"Name it with --field {key}=COLUMN{apart}"))
    needs += [Need((path,), "A slice or `where` names it") for path in others]

    def paths_of(*keys: str) -> set[str]:
        return {path for key, path in named if key in keys and path and path in paths}

    numbers = {fields.prediction, fields.score} | paths_of("label", "weight")
    ids, times = paths_of("id", "labels.id"), paths_of("timestamp", "labels.timestamp")
    return Request(topic, paths, RowMaker(config, topic), needs, ids, numbers, times, paths_of("weight"))
