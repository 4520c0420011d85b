"""A monitor's settings, guessed from samples. Each guess carries its reason, which becomes a comment."""

from collections import Counter
from typing import Any

from streameval.commands.check.fields import listed_paths
from streameval.commands.check.findings import commonest
from streameval.commands.init.draft import Noted
from streameval.commands.init.guessing_classes import guess_classes, guess_default, guess_scale
from streameval.commands.sampling.ids import alike_ids, shared_ids
from streameval.commands.sampling.roles import FEW_VALUES, candidates, event_times, holds_classes, numbers
from streameval.commands.sampling.survey import SampledField, Survey
from streameval.config.durations import DAY_MS, describe_duration, duration_above
from streameval.config.limits import MAX_AHEAD_MS
from streameval.config.spelling import plain_name
from streameval.errors import InputError
from streameval.sources.clock import now_ms

MAX_SLICES = 3
_SLICE_WORDS = {"region", "country", "channel", "segment", "device", "platform", "language", "tier", "market"}


class Picks:
    """The fields of one topic that have been given a role."""

    def __init__(self, survey: Survey, named: dict[str, str]) -> None:
        self.survey, self._named = survey, named
        self.fields: dict[str, SampledField] = {}
        self.settings: dict[str, Noted] = {}

    @property
    def free(self) -> list[SampledField]:
        taken = {*self._named.values(), *(field.path for field in self.fields.values())}
        return [field for field in self.survey.fields.values() if field.path not in taken]

    def pick(self, role: str, likely: list[SampledField] | None = None, why: str = "") -> SampledField | None:
        if path := self._named.get(role):
            field, why = self.survey.fields.get(path, SampledField(path)), "from --field"
        else:
            free = self.free
            likely = candidates(role, self.survey) if likely is None else likely
            likely = [one for one in likely if one in free]
            if not likely:
                return None
            field, others = likely[0], ", ".join(one.path for one in likely[1:3])
            why = (why or _describe(role, field)) + (f"; or {others}" if others else "")
        self.fields[role], self.settings[role] = field, Noted(field.path, why)
        return field

    def lack(self, role: str, advice: str = "") -> InputError:
        return InputError(
            f"no field of {self.survey.topic} looks like the {role}. Name it with --field {role}=PATH"
            f"{advice}. The fields are {listed_paths(self.survey)!r}"
        )


def _describe(role: str, field: SampledField) -> str:
    if role == "score":
        return f"from {min(numbers(field)):g} to {max(numbers(field)):g}"
    if role == "timestamp":
        return "remove this to use Kafka's timestamps"
    if role == "id":
        return "by its name alone"
    return commonest(Counter(filter(None, map(plain_name, field.values.values()))), 3)


def guess_monitor(
    predictions: Survey, labels: Survey | None, named: dict[str, str], newest_ms: int
) -> dict[str, Any]:
    """`named` has the paths that the user gave, and `newest_ms` the newest Kafka timestamp."""
    ours = Picks(predictions, named)
    theirs = Picks(labels, named) if labels and labels is not predictions else ours
    label = theirs.pick("label")
    prediction, score = ours.pick("prediction"), ours.pick("score")
    if theirs is not ours:
        # With a topic for each side, a field may be called `label` in both, or anything at all.
        prediction = prediction or (
            None if score else ours.pick("prediction", candidates("label", predictions))
        )
        few = [one for one in theirs.free if holds_classes(one) and not one.unique]
        label = label or theirs.pick("label", _sharing_classes(few, prediction))
    if not (answer := prediction or score):
        raise ours.lack("prediction", " or --field score=PATH")
    if not label:
        raise theirs.lack("label", "" if labels else ", or give --labels-topic if it arrives separately")
    monitor: dict[str, Any] = {"name": predictions.topic, "topic": predictions.topic}
    monitor |= guess_classes(label, prediction)
    if "positive" not in monitor:
        ours.settings.pop("score", None)
        if not prediction:
            raise ours.lack("prediction", ": the labels have more than two classes, so a score is not enough")
    elif score:
        monitor |= guess_scale(score, prediction)
    joined = labels or (label.values and answer.values and not label.values.keys() & answer.values.keys())
    join = _guess_join(ours, theirs, label) | guess_default(monitor, label) if joined else None
    for role in ("version", "model"):
        ours.pick(role)
    ours.pick("weight", [])  # only if named: a weight in the data is as often a parcel's
    if timestamp := _pick_timestamp(ours, answer):
        newest_ms = max(event_times(timestamp), default=newest_ms)
    monitor |= {"windows": _windows(now_ms() - newest_ms), "fields": ours.settings}
    return monitor | _guess_slices(ours, answer) | ({"labels": join} if join else {})


def _sharing_classes(fields: list[SampledField], prediction: SampledField | None) -> list[SampledField]:
    classes = prediction.names.keys() if prediction else {"0", "1"}
    return [one for one in fields if one.names.keys() & classes]


def _guess_join(ours: Picks, theirs: Picks, label: SampledField) -> dict[str, Any]:
    ids, why = None, ""
    if theirs is ours:
        fields = {"label": ours.settings.pop("label")}
    else:
        fields, ids = theirs.settings, shared_ids(ours.survey, theirs.survey)
        why = "its values occur in both topics" if ids else "by its name and shape alone"
        ids = ids or alike_ids(ours.survey, theirs.survey)
    for side, picks in enumerate(dict.fromkeys([ours, theirs])):
        if not picks.pick("id", [ids[side]] if ids else None, why):
            raise picks.lack("id")
    if _pick_timestamp(theirs, label):
        fields["timestamp"] = theirs.settings["timestamp"]
        if theirs is ours:  # the predictions choose their own
            del ours.fields["timestamp"], ours.settings["timestamp"]
    return {
        "topic": theirs.survey.topic,
        "fields": fields | {"id": theirs.settings["id"]},
    }


def _pick_timestamp(picks: Picks, beside: SampledField) -> SampledField | None:
    """A time that would have events rejected is worse than Kafka's own."""
    sound = [
        one
        for one in candidates("timestamp", picks.survey)
        if beside.values.keys() <= one.values.keys() and max(event_times(one)) <= now_ms() + MAX_AHEAD_MS
    ]
    return picks.pick("timestamp", sound)


def _windows(age_ms: int) -> Noted:
    if age_ms < DAY_MS:
        return Noted(["5m", "1h", "24h"], "a bare number would be the last N pairs")
    note = f"the newest event is {describe_duration(age_ms)} old, which only the last window holds"
    return Noted(["5m", "1h", "24h", duration_above(age_ms + DAY_MS)], note)


def _guess_slices(picks: Picks, beside: SampledField) -> dict[str, Any]:
    taken = [field.values for field in picks.fields.values()]
    likely = [
        one
        for one in picks.free
        if 2 <= len(one.names) <= min(FEW_VALUES, len(one.values) / 3)
        and len(one.values.keys() & beside.values.keys()) >= 0.9 * len(beside.values)
        and all(isinstance(value, str) for value in one.values.values())
        and one.words
        and one.values not in taken
        and not numbers(one)
        and not event_times(one)
    ]
    likely.sort(key=lambda one: not _SLICE_WORDS & set(one.words))
    slices: dict[str, Noted] = {}
    for one in likely[:MAX_SLICES]:
        name = one.words[-1] if one.words[-1] in _SLICE_WORDS - slices.keys() else "_".join(one.words)
        slices[name] = Noted(one.path, commonest(one.names, 3))
    return {"slices": Noted(slices, "figures are also given by these; remove any")} if slices else {}
