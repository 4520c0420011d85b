"""Carries waiting predictions over to a new checkpoint when the settings hash has changed."""

from dataclasses import dataclass, field

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.join.inheritance import Inheritance, remembered_events
from streameval.core.join.joiner import Joiner, JoinSpec
from streameval.core.join.ledger import LABEL
from streameval.core.join.segments import Segments
from streameval.core.losses.bursts import Burst
from streameval.core.losses.record import Losses, LossKind
from streameval.core.monitor import Monitor
from streameval.core.tasks import task_of
from streameval.decode.batch import Side
from streameval.kernels.arrays import FOREVER, NEVER, Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import Doubt
from streameval.normalise.slices import Slice
from streameval.state import format_1
from streameval.state.archive import StoredArchive
from streameval.state.checkpoint import read_manifest
from streameval.state.settings_hash import Settings, changed_keys, settings_of, still_hold
from streameval.state.store import DamagedError, OtherShardCountError, Store


@dataclass
class Handover:
    origin: str  # the old checkpoint's name
    changed: list[str]  # config keys; none if they cannot be told
    kept: int = 0  # these two count waiting predictions
    dropped: int = 0
    dropped_labels: int = 0
    inheritances: list[Inheritance] = field(default_factory=list)
    deleted: list[tuple[Side, Burst]] = field(default_factory=list)  # what the old one had lost itself

    @property
    def loses(self) -> bool:
        return bool(self.dropped or self.dropped_labels)

    def describe(self) -> str:
        keys = ", ".join(f"`{key.removesuffix('_ms')}`" for key in self.changed) or "a setting"
        text = (
            f"{keys} changed since the checkpoint {self.origin}, so the windows refill from Kafka. "
            f"Of its waiting predictions, {self.kept:,} carry over and {self.dropped:,} are dropped"
        )
        if self.dropped_labels:
            text += f", as are {self.dropped_labels:,} labels"
        if self.loses:
            text += ". Those pair only if Kafka still has them, or if the change is undone"
        if self.loses and not self.changed:
            text += ". An older version wrote that checkpoint: run once on the old config, then change it"
        return text


class UnusableError(Exception):
    """The last checkpoint has other settings and cannot be read."""


def find_handover(store: Store, monitor: Monitor) -> Handover | None:
    """`monitor` holds what `store` has, and is not changed. None if nothing was waiting elsewhere."""
    try:
        if not (other := store.latest_other()):
            return None
        try:
            return _read(other, monitor)
        finally:
            other.close()
    except (DamagedError, OtherShardCountError) as error:
        raise UnusableError(f"no waiting prediction carries over from the last checkpoint: {error}") from None


def _read(store: Store, monitor: Monitor) -> Handover | None:
    archive, present = StoredArchive(store), settings_of(monitor.config)
    if not (saved := read_manifest(store, archive)) or not saved["join"]:
        return None
    old = saved.get("settings") or format_1.guess_settings(store.name, present)
    wait_ms = (old or present).get("labels", {}).get("wait_ms", 0)
    losses = Losses(None, None)
    if format_1.wrote(saved):
        names, join = format_1.upgraded_names(saved), format_1.upgraded_join(saved["join"], wait_ms)
        names["class_names"] = monitor.task.classes.names_under(
            (old or present).get("classes"), names["classes"]
        )
    else:
        names, join = saved["names"], saved["join"]
        losses.restore(saved["counts"][losses.name], archive)
    slices = [Slice(*one) for one in names["slices"]]
    joiner = Joiner(JoinSpec(wait_ms, 0, join["progress"]["end"] - join["progress"]["first"]))
    Segments(joiner, archive).restore(join, [one.column for one in slices])
    handover = Handover(store.name, changed_keys(old, present) if old else [])
    holds = still_hold(old, present, [*filter(None, names["classes"])]) if old else (False, False)
    own = Inheritance(
        remembered_events(joiner),
        [name and (name[0], name[1]) for name in names["models"]],
        names["class_names"],
        [name and (name[0], name[1]) for name in names["slice_values"]],
        _complete_since_ms(joiner, losses, "default" in (old or {}).get("labels", {})),
        int(joiner.state["settled_ms"]),
        saved["source"]["offsets"],
    )
    _name_slices(own, slices)
    # After two changes in quick succession, the first one's events may not all have joined yet.
    for inheritance in (*(Inheritance.restored(one, archive) for one in join["inheritances"]), own):
        _adapt(inheritance, handover, old or present, holds, monitor)
        if holds[Side.PREDICTION]:
            handover.inheritances.append(inheritance)
    # Where a change is undone, the monitor has read for itself what the other one found deleted.
    settled_ms = int(monitor.joiner.state["settled_ms"]) if monitor.joiner else NEVER
    handover.deleted = [
        (side, burst._replace(start_ms=max(burst.start_ms, settled_ms)))
        for side in Side
        for burst in losses.deleted[side]
        if holds[side] and burst.end_ms > settled_ms
    ]
    return handover


def _complete_since_ms(joiner: Joiner, losses: Losses, defaulted: bool) -> list[int]:
    """For each side, the time of the last event that it forgot, or rejected in a burst without a trace."""
    since_ms = [int(joiner.state[name]) for name in ("forgotten_prediction_ms", "forgotten_label_ms")]
    loss_kinds = LossKind.PREDICTIONS, LossKind.UNPLACED_LABELS if defaulted else LossKind.LABELS
    for side, loss_kind in zip(Side, loss_kinds, strict=True):
        since_ms[side] = max([since_ms[side], *(one.end_ms for one in losses.bursts[loss_kind].all)])
    return since_ms


def _name_slices(inheritance: Inheritance, slices: list[Slice]) -> None:
    """By what makes a slice the same one in another config."""
    for chunk in inheritance.chunks:
        chunk.update({one.identity: chunk.pop(one.column) for one in slices if one.column in chunk})


def _adapt(
    inheritance: Inheritance, handover: Handover, old: Settings, holds: tuple[bool, bool], monitor: Monitor
) -> None:
    """Leave in `inheritance` what the monitor can use, and add up in `handover` what it cannot."""
    config, labels = monitor.config, monitor.config.labels
    old_labels, sample = old.get("labels", {}), labels.sample if labels else 0
    if sample > old_labels.get("sample", 1):  # it lacks the ids that were not sampled
        inheritance.complete_since_ms = [FOREVER, FOREVER]
    if not holds[Side.LABEL]:
        inheritance.complete_since_ms[Side.LABEL] = FOREVER
    if holds[Side.PREDICTION]:
        monitor.task.adapt_remembered(inheritance.chunks, old)
    known = _known_classes(inheritance, config)
    chunks = []
    for chunk in inheritance.chunks:
        is_label = chunk["model"] == LABEL
        keep = np.where(is_label, holds[Side.LABEL], holds[Side.PREDICTION]) & (
            chunk["id_more"] < sample * 2**32
        )
        age_ms = inheritance.read_until_ms - chunk["time"]
        unpaired = ~chunk["matched"] | ("default" in old_labels)
        waiting = (
            ~is_label & unpaired & (chunk["value"] != OTHER) & (age_ms <= old_labels.get("wait_ms", FOREVER))
        )
        waits_on = keep & known[chunk["value"]] & (age_ms <= (labels.wait_ms if labels else 0))
        handover.kept += int((waiting & waits_on).sum())
        handover.dropped += int((waiting & ~waits_on).sum())
        handover.dropped_labels += int((is_label & ~keep).sum())
        if labels and labels.wait_ms < old_labels.get("wait_ms", 0):  # which is the cure for reused ids
            chunk["doubt"] = np.where(chunk["doubt"] == Doubt.CONTESTED, np.uint8(0), chunk["doubt"])
        if not holds[Side.LABEL]:
            chunk["doubt"] = np.where(chunk["doubt"] == Doubt.CONTESTED, chunk["doubt"], np.uint8(0))
        if joiner := monitor.joiner:  # where a change is undone, these have been counted and forgotten
            keep &= chunk["written"] + joiner.state["keep_ms"] >= joiner.state["settled_ms"]
        if keep.any():
            chunks.append(chunk.where(keep))
    inheritance.chunks = chunks


def _known_classes(inheritance: Inheritance, config: MonitorConfig) -> Array:
    """By old code."""
    known, coder = np.zeros(OTHER + 1, np.bool_), task_of(config).classes
    for code, name in enumerate(inheritance.classes):
        known[code] = name is not None and coder.code_of_remembered(name, code) >= 0
    return known
