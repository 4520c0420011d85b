"""Adds up the snapshots of several shards. Each shard has its own codes, so sums are matched by name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from streameval.config.limits import MAX_CLASSES, MAX_MODELS
from streameval.core.cohorts.maturing import Labelling
from streameval.core.cohorts.view import CohortView
from streameval.core.lifetimes import NO_SPAN
from streameval.core.losses.causes import Cause, Withheld
from streameval.core.snapshot import Snapshot
from streameval.core.sums import keys
from streameval.core.sums.kinds import BY_THRESHOLD, FIRST_IS_CLASS, SECOND_IS_CLASS
from streameval.core.sums.tally import KEY, Tally
from streameval.core.withholding.judge import one_of_each_cause
from streameval.kernels.arrays import Array
from streameval.normalise.codes import MAX_SLICE_CODES, NO_MODEL, OTHER

Named = TypeVar("Named")
TallyName = TypeVar("TallyName", str, int)


def _translations(
    names: Sequence[Mapping[int, Named]], size: int, first: int = 0
) -> tuple[dict[int, Named], Array]:
    """Common codes; and for each shard, the common code of each of its own, or -1."""
    common: dict[Named, int] = {}
    tables = np.full((len(names), size), -1)
    for table, own in zip(tables, names, strict=True):
        for code, name in own.items():
            table[code] = common.setdefault(name, first + len(common))
    return {code: name for name, code in common.items()}, tables


def pool(snapshots: Sequence[Snapshot]) -> Snapshot:
    if len(snapshots) == 1:
        return snapshots[0]
    fixed_classes = snapshots[0].task.fixed_class_codes
    every_model, model_codes = _translations([one.cohorts.names for one in snapshots], NO_MODEL + 1)
    classes, class_codes = _translations([one.classes for one in snapshots], OTHER + 1)
    slices, slice_codes = _translations([one.slices for one in snapshots], MAX_SLICE_CODES + 1, first=1)
    own_thresholds = [
        {code: value for value, code in one.thresholds.items() if code is not None} for one in snapshots
    ]
    thresholds, threshold_codes = _translations(own_thresholds, OTHER + 1)
    model_codes[:, NO_MODEL], class_codes[:, OTHER], slice_codes[:, 0] = (
        NO_MODEL,
        OTHER,
        0,
    )
    # Shards each keep to the limits, but together they could pass what a key has room for.
    model_codes[:, :NO_MODEL][model_codes[:, :NO_MODEL] >= MAX_MODELS] = -1
    class_codes[class_codes >= MAX_CLASSES], slice_codes[slice_codes > MAX_SLICE_CODES] = (
        OTHER,
        -1,
    )

    def translated(shard: int, tally: Tally) -> Array:
        old, table = tally.keys, tally.table.copy()
        kind, first, second = keys.kind_of(old), keys.first_of(old), keys.second_of(old)
        first = np.where(keys.of_kinds(old, *BY_THRESHOLD), threshold_codes[shard, first], first)
        if not fixed_classes:
            first = np.where(keys.of_kinds(old, *FIRST_IS_CLASS), class_codes[shard, first], first)
            second = np.where(keys.of_kinds(old, *SECOND_IS_CLASS), class_codes[shard, second], second)
        table[:, KEY] = (
            model_codes[shard, keys.model_of(old)] << keys.MODEL_SHIFT
            | kind << keys.KIND_SHIFT
            | slice_codes[shard, keys.slice_of(old)] << keys.SLICE_SHIFT
            | first << keys.FIRST_SHIFT
            | second
        )
        return table.compress(table[:, KEY] >= 0, axis=0)

    def summed(tallies: Iterable[Mapping[TallyName, Tally]]) -> dict[TallyName, Tally]:
        tables = defaultdict(list)
        for shard, own in enumerate(tallies):
            for place, tally in own.items():
                tables[place].append(translated(shard, tally))
        return {place: Tally.of(np.concatenate(parts)) for place, parts in tables.items()}

    def spans(by_shard: Iterable[Mapping[int, tuple[int, ...]]]) -> dict[int, tuple[int, int, int]]:
        """Each has a first time, a last time, and perhaps a count."""
        found: dict[int, tuple[int, int, int]] = {}
        for codes, own in zip(model_codes, by_shard, strict=True):
            for model, (first_ms, last_ms, *count) in own.items():
                earliest, latest, others = found.get(codes.item(model), NO_SPAN)
                found[codes.item(model)] = min(earliest, first_ms), max(latest, last_ms), others + sum(count)
        return found

    every_model = {code: name for code, name in every_model.items() if code < MAX_MODELS}
    shown = {name for one in snapshots for name in one.models.values()}
    models = {code: name for code, name in every_model.items() if name in shown}
    views = [one.cohorts for one in snapshots]
    cohorts = replace(
        max(views, key=lambda view: view.now_ms),
        buckets=dict(sorted(summed(view.buckets for view in views).items())),
        names=every_model,
        spans=spans(view.spans for view in views),
        labelling=_labelling(views, model_codes),
    )

    def meant(shard: int, model: int) -> Iterable[int]:
        """A shard that knows no model speaks of all."""
        return models if model == NO_MODEL and models else [model_codes.item(shard, model)]

    withheld: dict[tuple[int, str], list[Withheld]] = defaultdict(list)
    unjudged: dict[int, set[Cause]] = defaultdict(set)
    for shard, one in enumerate(snapshots):
        for (model, window), found in one.withheld.items():
            for code in models if one.refilling and models else meant(shard, model):
                withheld[code, window] += found
        for model, why in one.unjudged.items():
            for code in meant(shard, model):
                unjudged[code] |= set(why)
    return replace(
        snapshots[0],
        models=models,
        classes=snapshots[0].classes if fixed_classes else classes,
        slices=slices,
        thresholds=snapshots[0].thresholds | {value: code for code, value in thresholds.items()},
        windows=summed(one.windows for one in snapshots),
        coverage=_least([one.coverage for one in snapshots]),
        slice_coverage={
            name: _least([one.slice_coverage[name] for one in snapshots])
            for name in snapshots[0].slice_coverage
        },
        history=dict(sorted(summed(one.history for one in snapshots).items())),
        predicted_history=dict(sorted(summed(one.predicted_history for one in snapshots).items())),
        predicted_windows={
            name: window
            for name, window in snapshots[0].predicted_windows.items()
            if all(name in one.predicted_windows for one in snapshots)
        },
        baselines_ms={name: time_ms for one in snapshots for name, time_ms in one.baselines_ms.items()},
        unread_ms=max(one.unread_ms for one in snapshots),
        spans_ms={code: span[:2] for code, span in spans(one.spans_ms for one in snapshots).items()},
        traffic=spans(one.traffic for one in snapshots),
        cohorts=cohorts,
        standing=tuple(standing for one in snapshots for standing in one.standing),
        withheld={place: one_of_each_cause(found) for place, found in withheld.items()},
        unjudged={model: sorted(why) for model, why in unjudged.items()},
        refilling=any(one.refilling for one in snapshots),
    )


def _labelling(views: list[CohortView], model_codes: Array) -> Labelling | None:
    if not (every := [view.labelling for view in views if view.labelling]):
        return None
    return every[0]._replace(
        read_until_ms=min(one.read_until_ms for one in every),
        uneven_since_ms=min(one.uneven_since_ms for one in every),
        lost_predictions=[
            burst._replace(model=codes.item(burst.model))
            for codes, one in zip(model_codes, every, strict=True)
            for burst in one.lost_predictions
        ],
        lost_labels=[burst for one in every for burst in one.lost_labels],
        unmatched_labels=sum(one.unmatched_labels for one in every),
    )


def _least(coverages: list[dict[str, float]]) -> dict[str, float]:
    return {window: min(one[window] for one in coverages) for window in coverages[0]}
