"""Finds drops in recall and precision, for each model version and class."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streameval.core.drops.change_points import EVIDENCE, find_drop
from streameval.core.drops.lineage import beginnings
from streameval.core.figures.confusion import Figures, design_effect
from streameval.core.lifetimes import fell_silent
from streameval.core.snapshot import Snapshot
from streameval.core.sums import keys
from streameval.core.sums.kinds import Kind
from streameval.core.sums.lookup import plain_squares
from streameval.kernels.arrays import FOREVER, Array, runs
from streameval.kernels.jit import kernel
from streameval.normalise.codes import OTHER

RATES = ("recall", "precision")
TP, FN, FP = range(3)
SQUARES = 3  # added to an outcome: the squares of its weights
HEAD_START_MS = 60_000  # versions that run side by side started together, unless one was this much earlier


@dataclass(frozen=True)
class Drop:
    before: float
    since: float
    began_ms: int


@dataclass(frozen=True)
class DropStatus:
    """One class of one model version. `drops` has an entry for each of RATES that has been judged."""

    model: str
    version: str
    class_name: str
    drops: dict[str, Drop | None]

    def figures(self) -> Figures:
        figures: Figures = {}
        for rate, drop in self.drops.items():
            figures[f"{rate}_dropped"] = int(bool(drop))
            figures[f"{rate}_before_drop"] = drop.before if drop else None
            figures[f"{rate}_since_drop"] = drop.since if drop else None
            figures[f"{rate}_drop_start_timestamp_seconds"] = drop.began_ms / 1000 if drop else None
        return figures


@dataclass(frozen=True)
class _Outcomes:
    classes: Array  # sorted codes
    outcomes: Array  # by TP, FN or FP (and their squares, with weights); class; bucket


def drop_statuses(snapshot: Snapshot, only: int | None = None) -> Iterator[DropStatus]:
    """Of a version whose new pairs go unjudged, only the drops that stand are given."""
    by_version = {} if snapshot.refilling else _outcomes_by_version(snapshot)
    began_ms = (
        beginnings(snapshot)
        if len(by_version) > 1
        else {code: snapshot.spans_ms[code][0] for code in by_version}
    )
    # The more series there are, the more evidence each needs, so that false alarms do not add up.
    needed = EVIDENCE + math.log(max(1, sum(len(own.classes) for own in by_version.values())))
    versions = defaultdict(list)
    for code in by_version:
        versions[snapshot.models[code][0]].append(code)
    lineages = {model: _Lineage(codes, by_version, began_ms, snapshot) for model, codes in versions.items()}
    for code, own in by_version.items():
        model, version = snapshot.models[code]
        if only not in (None, code):
            continue
        found: dict[str, dict[int, Drop]] = {rate: {} for rate in RATES}
        if not lineages[model].replaced(code):
            inherited = lineages[model].inheritance(code)
            for rate, wrong in zip(RATES, (FN, FP), strict=True):
                found[rate] = _drops(own, inherited, wrong, needed, snapshot)
        for row, class_code in enumerate(own.classes.tolist()):
            judged = [rate for rate in RATES if row in found[rate] or code not in snapshot.unjudged]
            yield DropStatus(
                model, version, snapshot.classes[class_code], {rate: found[rate].get(row) for rate in judged}
            )


def _outcomes_by_version(snapshot: Snapshot) -> dict[int, _Outcomes]:
    tallies = list(snapshot.history.values())
    if not tallies:
        return {}
    cells, amounts = (np.concatenate([getattr(one, name) for one in tallies]) for name in ("keys", "amounts"))
    cells, amounts = plain_squares(cells, amounts)
    buckets = np.repeat(np.arange(len(tallies)), [len(tally) for tally in tallies])
    models, actual, predicted = keys.model_of(cells), keys.first_of(cells), keys.second_of(cells)
    amounts = amounts * snapshot.after_baseline(models, np.array(list(snapshot.history))[buckets])
    right = actual == predicted
    # A mistake counts against two classes, so each cell is entered twice.
    series = np.concatenate([models << 16 | actual, models << 16 | np.where(right, OTHER, predicted)])
    outcomes = np.concatenate([np.where(right, TP, FN), np.full(len(cells), FP)])
    outcomes += SQUARES * np.tile(keys.kind_of(cells) == Kind.SQUARES, 2)
    wanted = snapshot.task.reports(series & 0xFFFF)
    names, rows = np.unique(series[wanted], return_inverse=True)
    table = np.zeros((3 + SQUARES * snapshot.weighted, len(names), len(tallies)))
    np.add.at(table, (outcomes[wanted], rows, np.tile(buckets, 2)[wanted]), np.tile(amounts, 2)[wanted])
    return {
        model: _Outcomes(names[span] & 0xFFFF, table[:, span].clip(0))
        for model, span in runs(names >> 16)
        if model in snapshot.spans_ms
    }


class _Lineage:
    """The versions of one model."""

    def __init__(
        self, codes: list[int], by_version: dict[int, _Outcomes], began_ms: dict[int, int], snapshot: Snapshot
    ) -> None:
        self._codes, self._by_version = codes, by_version
        self._spans_ms = {code: (began_ms[code], snapshot.spans_ms[code][1]) for code in codes}
        self._starts = list(snapshot.history)
        self._first_pairs_ms = np.array([snapshot.spans_ms[code][0] for code in codes])
        self._began_ms, self._ended_ms = np.array(list(self._spans_ms.values())).T
        # For each version and bucket: its volume so far, and the last bucket so far in which it had any.
        volumes = np.array([by_version[code].outcomes.sum(axis=(0, 1)) for code in codes])
        self._volumes = volumes.cumsum(axis=1)
        self._last_active = np.maximum.accumulate(
            np.where(volumes > 0, np.arange(len(self._starts)), -1), axis=1
        )

    def replaced(self, code: int) -> bool:
        """Its pairs have stopped while another version's go on, so a rollback ends the page."""
        first_ms, last_ms = self._spans_ms[code]
        sums = self._by_version[code].outcomes.sum(axis=(1, 2))
        total = sums[:SQUARES].sum()
        pairs = total**2 / (sums[SQUARES:].sum() or total or 1)
        return fell_silent(max(first_ms, self._starts[0]), last_ms, float(pairs), int(self._ended_ms.max()))

    def inheritance(self, code: int) -> Array:
        """The outcomes, for this version's classes, of the one that was serving when it began."""
        own, first_ms = self._by_version[code], self._spans_ms[code][0]
        ends_after = np.append(np.array(self._starts[1:]) > first_ms, True)
        first_bucket = int((own.outcomes.any(axis=(0, 1)) & ends_after).argmax())
        # Once its beginning has left the history, the oldest bucket is no longer from before it.
        before = first_bucket + (self._starts[first_bucket] <= first_ms)
        succeeded = (self._began_ms < first_ms) & (self._ended_ms <= first_ms)
        earlier = self._began_ms <= first_ms - HEAD_START_MS
        # After a quiet night, the first pairs of one of two that started together can pass for strays.
        apart_ms = np.abs(self._first_pairs_ms - self._first_pairs_ms[self._codes.index(code)])
        for place in np.flatnonzero(earlier & (apart_ms < HEAD_START_MS)).tolist():
            earlier[place] = self.replaced(self._codes[place])
        earlier |= succeeded
        last_active = np.where(earlier, self._last_active[:, before - 1], -1)
        inherited = np.zeros_like(own.outcomes)
        if before and last_active.max() >= 0:
            busiest = np.where(last_active == last_active.max(), self._volumes[:, before - 1], -1).argmax()
            other = self._by_version[self._codes[busiest]]
            _, ours, theirs = np.intersect1d(own.classes, other.classes, return_indices=True)
            inherited[:, ours, :before] = other.outcomes[:, theirs, :before]
        return inherited


def _drops(
    own: _Outcomes, inherited: Array, wrong: int, needed: float, snapshot: Snapshot
) -> dict[int, Drop]:
    starts = list(snapshot.history)
    hits, trials = (np.zeros((len(own.classes), 1 + len(starts))) for _ in range(2))
    hits[:, 1:], trials[:, 1:] = own.outcomes[TP], own.outcomes[TP] + own.outcomes[wrong]
    old_hits, old_trials = inherited[TP].copy(), inherited[TP] + inherited[wrong]
    if len(inherited) > SQUARES:  # weights count only as far as the effective sample size goes
        sums = (own.outcomes + inherited).sum(axis=2)[[TP, wrong, SQUARES + TP, SQUARES + wrong]]
        effects = np.array([[design_effect(*one)] for one in sums.T.tolist()])
        hits, trials, old_hits, old_trials = (one / effects for one in (hits, trials, old_hits, old_trials))
    began = np.empty(len(hits), np.int64)
    _find_drops(hits, trials, old_hits, old_trials, needed, began)
    drops = {}
    for row in np.flatnonzero(began > 0).tolist():
        at = int(began[row])
        before, since = (
            float(hits[row, part].sum() / trials[row, part].sum()) for part in (slice(at), slice(at, None))
        )
        # Labels that were lost where it began could be the whole of it. Twice, for the noise in both levels.
        first_bucket = starts[at - 1], starts[at] if at < len(starts) else FOREVER
        lost = sum(burst.lost for burst in snapshot.lost_labels if burst.share_within(*first_bucket))
        if (before - since) * trials[row, at:].sum() > 2 * lost:
            drops[row] = Drop(before, since, starts[at - 1])
    return drops


@kernel
def _find_drops(
    hits: Array, trials: Array, old_hits: Array, old_trials: Array, needed: float, began: Array
) -> None:
    """Each row's first bucket takes the predecessor's counts, less any drop that it ended in."""
    for row in range(len(began)):
        ended = find_drop(old_hits[row], old_trials[row], needed)
        for bucket in range(old_hits.shape[1] if ended < 0 else ended):
            hits[row, 0] += old_hits[row, bucket]
            trials[row, 0] += old_trials[row, bucket]
        began[row] = find_drop(hits[row], trials[row], needed)
