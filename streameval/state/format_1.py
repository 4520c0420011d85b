"""
Turns a manifest of checkpoint format 1 into one of the present format.

Arrays that must change are lent to the archive, so the next checkpoint writes them anew.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from streameval.config import MonitorConfig
from streameval.config.durations import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from streameval.core.join.rules import DELAY_EDGES_MS
from streameval.core.saving import Json, Reference, load_buckets, load_chunk
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.tallier import Tallier
from streameval.core.sums.tally import KEY, Tally
from streameval.core.tasks.binary.classes import OUTVOTE
from streameval.core.timed_sums import INTAKE_MS
from streameval.core.windows.history import History
from streameval.decode.batch import Side
from streameval.decode.reasons import ACCEPTED, Reason
from streameval.kernels.arrays import FOREVER, NEVER
from streameval.normalise.codes import NO_MODEL
from streameval.state.archive import StoredArchive
from streameval.state.settings_hash import Settings, digest

_USUAL_WAITS_MS = {
    unit * count for unit in (SECOND_MS, MINUTE_MS, HOUR_MS, DAY_MS) for count in range(1, 366)
}


def wrote(manifest: Json) -> bool:
    return "settings" not in manifest


def upgraded(old: Json, archive: StoredArchive, config: MonitorConfig) -> Json:
    # A learnt class has the support of the pairs that were counted with it.
    history = Tally.sum(load_buckets(old["counts"]["history"], archive).values())
    pairs = int(history.amounts[keys.kind_of(history.keys) == Kind.CONFUSION].sum())
    detail, labels = old["detail"], config.labels
    return {
        **{name: old[name] for name in ("source", "events", "rejected", "last_pair_ms", "last_label_ms")},
        "names": upgraded_names(old) | {"class_lead": OUTVOTE * pairs},
        "task": {
            "thresholds": detail["thresholds"],
            "threshold_codes": detail["threshold_codes"],
            "shared_a_class": [],
        },
        "counts": _upgraded_counts(old["counts"], archive)
        | {"coverage": {"since_ms": old["history_since_ms"], "refilled": old["refilled"]}},
        "withheld": [],
        "standing": {"drops": [], "biased": []},
        "join": labels and upgraded_join(old["join"], labels.wait_ms + labels.grace_ms),
    }


def upgraded_names(old: Json) -> Json:
    slices = {name: old["detail"][name] for name in ("slices", "slice_values")}
    return slices | {"models": old["models"], "classes": old["classes"], "placement": old.get("placement")}


def upgraded_join(old: Json, keep_ms: int) -> Json:
    """It gave up at once on an event that came late, so its rows must be counted again."""
    progress = old["progress"]
    forgotten_ms = progress["settled_ms"] - keep_ms if progress["first"] > 1 else NEVER
    added = {
        "repeats": 0,
        "lead_ms": 0,
        "forgotten_prediction_ms": forgotten_ms,
        "forgotten_label_ms": forgotten_ms,
    }
    # Its histogram ended at 30 days. How far past that a delay went is not known, so it stays in +Inf.
    *bounded, overflow = old["delays"]
    delays = [*bounded, *[0] * (len(DELAY_EDGES_MS) - len(bounded)), overflow]
    return old | {"progress": added | progress, "delays": delays, "recount": True, "inheritances": []}


def _upgraded_counts(old: Json, archive: StoredArchive) -> Json:
    """It summed a join's labels as the pairs of a model of their own. They are intake now."""

    def lent(buckets: dict[int, Tally]) -> list[tuple[int, Reference]]:
        return [(start, archive.lend(tally.table)) for start, tally in buckets.items()]

    def history(buckets: list[tuple[int, Reference]]) -> Json:
        return {"buckets": buckets}

    def time_window(window: Json) -> Json:
        buckets = load_buckets(window["buckets"], archive)
        return window | {"buckets": lent({start: _as_intake(one) for start, one in buckets.items()})}

    now_ms, intake = old["now_ms"], History(INTAKE_MS, (Kind.INTAKE,))
    # Every count window has the same newest labels. All are read, so that their parts get deleted.
    labels = [_labels_in(window, archive) for window in old["by_count"]]
    intake.update(labels[-1] if labels else [], now_ms)
    spans = [span for _, span in old["spans_ms"]]
    return {
        "now_ms": now_ms,
        "lifetimes": {
            "models": [model for model, _ in old["spans_ms"]],
            "pairs": [[*span, 0] for span in spans],
            # How many is not known, so any minute without one is a silence.
            "events": [[*span, 1 << 40] for span in spans],
        },
        "timed_sums": {
            "now_ms": now_ms,
            "windows": [time_window(window) for window in old["by_time"]],
            "history": history(old["history"]),
            "intake": history(lent(intake.buckets)),
            "predicted": history([]) | {"since_ms": now_ms + 1},
            "backlog": {"held": history([]), "batches": [], "since_ms": FOREVER, "lag_ms": 0},
        },
        "count_windows": {"now_ms": now_ms, "windows": [_without_labels(one) for one in old["by_count"]]},
    }


def _labels_in(count_window: Json, archive: StoredArchive) -> list[tuple[int, Tally]]:
    held = [chunks for model, chunks in count_window["pairs"] + count_window["rejected"] if model == NO_MODEL]
    labels = [load_chunk(chunk, archive) for chunks in held for chunk in chunks]
    return [(int(one["time"][-1]), _as_intake(Tallier(weighted=False).tally([one]))) for one in labels]


def _without_labels(count_window: Json) -> Json:
    return count_window | {
        kind: [[model, chunks, NEVER] for model, chunks in count_window[kind] if model != NO_MODEL]
        for kind in ("pairs", "rejected")
    }


def _as_intake(tally: Tally) -> Tally:
    of_labels = keys.model_of(tally.keys) == NO_MODEL
    if not of_labels.any():
        return tally
    table = tally.table[of_labels & keys.of_kinds(tally.keys, Kind.CONFUSION, Kind.REJECTED)]
    reasons = np.where(keys.kind_of(table[:, KEY]) == Kind.REJECTED, Reason.UNKNOWN_CLASS.code, ACCEPTED)
    prefix = NO_MODEL << keys.MODEL_SHIFT | Kind.INTAKE << keys.KIND_SHIFT | Side.LABEL << keys.FIRST_SHIFT
    table[:, KEY] = prefix | reasons
    return Tally.sum([tally.where(~of_labels), Tally.of(table)])


def guess_settings(store_name: str, present: Settings) -> Settings | None:
    """Format 1 holds only the hash of its settings, in its name. Look for it one usual change away."""
    saved = re.findall(r"\.([0-9a-f]{12})\.(?:db|state)", store_name)[-1:]
    return next((one for one in _neighbours(present) if [digest(one)] == saved), None)


def _neighbours(settings: Settings) -> Iterator[Settings]:
    classes, labels = settings.get("classes", []), settings.get("labels", {})
    of_monitor: dict[str, Iterable[object]] = {
        "threshold": [None, *(number / 1000 for number in range(1001))],
        "classes": [None, *([name for name in classes if name != new] for new in classes)],
        "negative": [None],
    }
    of_labels: dict[str, Iterable[object]] = {
        "wait_ms": _USUAL_WAITS_MS,
        "default": [None, "0", "1", "$prediction", *classes, *settings.get("negative", [])],
        "time_by": [None, "prediction"],
        "sample": [None],
        "where": [None],
    }
    for key, values in of_monitor.items():
        yield from (_with(settings, key, value) for value in values)
    for key, others in of_labels.items():
        yield from (settings | {"labels": _with(labels, key, value)} for value in others)


def _with(settings: Settings, key: str, value: object) -> Settings:
    return {name: one for name, one in (settings | {key: value}).items() if one is not None}
