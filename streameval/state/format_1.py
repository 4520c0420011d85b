"""From checkpoint format 1 to the present one."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from streameval.core import keys
from streameval.core.counts import Counts
from streameval.core.join.joiner import Joiner
from streameval.core.keys import NO_MODEL, Kind
from streameval.core.reasons import ACCEPTED, Reason, Role
from streameval.core.tally import KEY, Tally
from streameval.durations import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from streameval.events.classes import OUTVOTE
from streameval.monitor import Monitor
from streameval.state.meaning import Settings, digest

_USUAL_WAITS_MS = {
    unit * count for unit in (SECOND_MS, MINUTE_MS, HOUR_MS, DAY_MS) for count in range(1, 366)
}


def migrate(monitor: Monitor) -> None:
    """For a monitor that has just been filled from such a checkpoint."""
    counts = monitor.counts
    _label_counts_to_intake(counts)
    counts.traffic[:] = counts.spans_ms
    counts.traffic[:, 2] = 1 << 40  # how many is not known, so any minute without one is a silence
    # A learnt negative class has the support of the pairs that were counted with it.
    history = Tally.sum(counts.history.buckets.values())
    monitor.normaliser.classes.negative_lead = OUTVOTE * int(
        history.amounts[keys.kind_of(history.keys) == 0].sum()
    )
    if monitor.joiner:
        migrate_join(monitor.joiner)


def migrate_join(joiner: Joiner) -> None:
    state = joiner.state
    if joiner.ledger.first > 1:
        state["forgotten_prediction_ms"] = state["forgotten_label_ms"] = (
            state["settled_ms"] - state["keep_ms"]
        )
    joiner.recount_pending()


def _label_counts_to_intake(counts: Counts) -> None:
    """Format 1 tallied a join's labels as the pairs of a model of their own."""
    for window in counts.by_time.values():
        window.buckets = {start: _as_intake(tally) for start, tally in window.buckets.items()}
        window.total = Tally.sum(window.buckets.values())
    arrivals = []
    for counted in counts.by_count.values():
        held = (counted.pairs.get(NO_MODEL), counted.rejected.get(NO_MODEL))
        chunks = [chunk for newest in held if newest for chunk in newest.chunks]
        arrivals = [(int(one["time"][-1]), _as_intake(counts.tallier.tally([one]))) for one in chunks]
        counted.forget([NO_MODEL])
    counts.intake.update(arrivals, counts.now_ms)


def _as_intake(tally: Tally) -> Tally:
    of_labels = keys.model_of(tally.keys) == NO_MODEL
    if not of_labels.any():
        return tally
    table = tally.table[of_labels & keys.of_kinds(tally.keys, Kind.CONFUSION, Kind.REJECTED)]
    reasons = np.where(keys.kind_of(table[:, KEY]) == Kind.REJECTED, Reason.UNKNOWN_CLASS.code, ACCEPTED)
    prefix = NO_MODEL << keys.MODEL_SHIFT | Kind.INTAKE << keys.KIND_SHIFT | Role.LABEL << keys.FIRST_SHIFT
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
