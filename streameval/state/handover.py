"""What passes from a monitor's last checkpoint to its new one when a setting of its meaning has changed."""

from dataclasses import dataclass, field

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.columns import FOREVER, NEVER, Array, Columns, Doubt
from streameval.core.join.inheritance import Inheritance, remembered_events
from streameval.core.join.joiner import BY_MODEL, BY_SCORE, DECIDED, Joiner, JoinSpec
from streameval.core.join.ledger import LABEL
from streameval.core.keys import OTHER
from streameval.core.losses import Stream
from streameval.core.reasons import Role
from streameval.core.spells import Spell
from streameval.events.slices import Slice
from streameval.monitor import Monitor
from streameval.state import format_1
from streameval.state.checkpoint import read_manifest
from streameval.state.counts import Json
from streameval.state.inheritances import load_inheritances
from streameval.state.join import JoinState
from streameval.state.losses import load_spells
from streameval.state.meaning import Settings, changed_keys, settings_of, still_hold
from streameval.state.parts import Parts
from streameval.state.store import DamagedError, OtherShardCountError, Store


@dataclass
class Handover:
    origin: str  # the old checkpoint's name
    changed: list[str]  # config keys; none if they cannot be told
    kept: int = 0  # these two count waiting predictions
    dropped: int = 0
    dropped_labels: int = 0
    inheritances: list[Inheritance] = field(default_factory=list)
    deleted: list[tuple[Role, Spell]] = field(default_factory=list)  # what the old one had lost itself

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

    def pass_to(self, monitor: Monitor) -> None:
        monitor.inheritances += self.inheritances
        for role, spell in self.deleted:
            monitor.counts.losses.add_deleted(role, spell.start_ms, spell.end_ms, spell.lost)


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
    parts, present = Parts(store), settings_of(monitor.config)
    if not (saved := read_manifest(store, parts)) or not saved["join"]:
        return None
    old = saved.get("settings") or format_1.guess_settings(store.name, present)
    joiner = _joiner(saved, old or present, parts)
    handover = Handover(store.name, changed_keys(old, present) if old else [])
    holds = still_hold(old, present, [*filter(None, saved["classes"])]) if old else (False, False)
    own = Inheritance(
        remembered_events(joiner),
        [name and (name[0], name[1]) for name in saved["models"]],
        saved.get("class_names") or _class_names(old or present, saved, monitor),
        [name and (name[0], name[1]) for name in saved["detail"]["slice_values"]],
        _complete_since_ms(joiner, saved, parts),
        int(joiner.state["settled_ms"]),
        saved["source"]["offsets"],
    )
    _name_slices(own, [Slice(*one) for one in saved["detail"]["slices"]])
    # After two changes in quick succession, the first one's events may not all have joined yet.
    for inheritance in (*load_inheritances(saved.get("inheritances", []), parts), own):
        _adapt(inheritance, handover, old or present, holds, monitor)
        if holds[Role.PREDICTION]:
            handover.inheritances.append(inheritance)
    deleted = saved.get("losses", {}).get("deleted", [[], []])
    # Where a change is undone, the monitor has read for itself what the other one found deleted.
    settled_ms = int(monitor.joiner.state["settled_ms"]) if monitor.joiner else NEVER
    handover.deleted = [
        (role, spell._replace(start_ms=max(spell.start_ms, settled_ms)))
        for role in Role
        for spell in map(Spell._make, deleted[role])
        if holds[role] and spell.end_ms > settled_ms
    ]
    return handover


def _joiner(saved: Json, settings: Settings, parts: Parts) -> Joiner:
    progress = saved["join"]["progress"]
    joiner = Joiner(
        JoinSpec(settings.get("labels", {}).get("wait_ms", 0), 0, progress["end"] - progress["first"])
    )
    JoinState(joiner, parts).load(saved["join"], [Slice(*one).column for one in saved["detail"]["slices"]])
    if "settings" not in saved:
        format_1.migrate_join(joiner)
    return joiner


def _complete_since_ms(joiner: Joiner, saved: Json, parts: Parts) -> list[int]:
    """For each role, the time of the last event that it forgot, or rejected in a spell without a trace."""
    since_ms = [int(joiner.state[name]) for name in ("forgotten_prediction_ms", "forgotten_label_ms")]
    defaulted = "default" in saved.get("settings", {}).get("labels", {})
    streams = Stream.PREDICTIONS, Stream.UNPLACED_LABELS if defaulted else Stream.LABELS
    for role, stream in zip(Role, streams, strict=True):
        if spells := saved.get("losses", {}).get("spells", {}).get(stream):
            since_ms[role] = max([since_ms[role], *(one.end_ms for one in load_spells(spells, parts).all)])
    return since_ms


def _class_names(settings: Settings, saved: Json, monitor: Monitor) -> list[str | None]:
    """For format 1, which has only those that it learnt."""
    if settings.get("task", "binary") == "binary":
        return [*(saved["classes"] or [monitor.normaliser.classes.names()[0]]), monitor.config.positive[0]]
    return list(settings.get("classes") or saved["classes"])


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
    if not holds[Role.LABEL]:
        inheritance.complete_since_ms[Role.LABEL] = FOREVER
    if holds[Role.PREDICTION] and "threshold" in handover.changed:
        _decide_again(inheritance.chunks, old.get("threshold", 0.5), config)
    known = _known_classes(inheritance, config)
    chunks = []
    for chunk in inheritance.chunks:
        is_label = chunk["model"] == LABEL
        keep = np.where(is_label, holds[Role.LABEL], holds[Role.PREDICTION]) & (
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
        if not holds[Role.LABEL]:
            chunk["doubt"] = np.where(chunk["doubt"] == Doubt.CONTESTED, chunk["doubt"], np.uint8(0))
        if joiner := monitor.joiner:  # where a change is undone, these have been counted and forgotten
            keep &= chunk["written"] + joiner.state["keep_ms"] >= joiner.state["settled_ms"]
        if keep.any():
            chunks.append(chunk.where(keep))
    inheritance.chunks = chunks


def _known_classes(inheritance: Inheritance, config: MonitorConfig) -> Array:
    """By old code."""
    known, coder = np.zeros(OTHER + 1, np.bool_), Monitor(config).normaliser.classes
    for code, name in enumerate(inheritance.classes):
        known[code] = name is not None and coder.code_of_remembered(name, code) >= 0
    return known


def _decide_again(chunks: list[Columns], old_threshold: float, config: MonitorConfig) -> None:
    """Format 1 does not say which came from their score. Those do whose version shows no sign of deciding."""
    scored = [
        (one, (one[DECIDED] if DECIDED in one else np.zeros(one.size))) for one in chunks if "score" in one
    ]
    deciding: set[int] = set()
    for chunk, decided in scored:
        differs = _has_score(chunk) & (chunk["value"] != (chunk["score"] >= old_threshold))
        deciding.update(chunk["model"][differs | (decided == BY_MODEL)].tolist())
    for chunk, decided in scored:
        by_score = (decided == BY_SCORE) | (decided == 0) & ~np.isin(chunk["model"], list(deciding))
        again = chunk["score"] >= config.score_threshold
        chunk["value"] = np.where(by_score & _has_score(chunk), again, chunk["value"])


def _has_score(events: Columns) -> Array:
    scores = events["score"]
    usable: Array = (scores.view(np.int64) != 0) & ~np.isnan(scores)
    usable &= (events["model"] != LABEL) & (events["value"] != OTHER)
    return usable
