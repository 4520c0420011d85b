"""
The one place that decides whether a figure is withheld, and whether a version's drops go unjudged.

A figure is right, or it is absent and a `Withheld` says why. Counts are never withheld.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from streameval.core import causes, evidence, keys
from streameval.core.causes import Cause, Withheld
from streameval.core.columns import NEVER
from streameval.core.counts import Counts
from streameval.core.evidence import Evidence
from streameval.core.intake import IntakeCounts
from streameval.core.keys import NO_MODEL, Kind
from streameval.core.lineage import fell_silent
from streameval.core.losses import CAUSES, OF_REJECTIONS, Stream
from streameval.core.reasons import ACCEPTED
from streameval.core.spells import EVIDENCE, MAX_LOST_SHARE, Spell
from streameval.core.sums import pairs_by_model
from streameval.core.tally import Tally
from streameval.core.views import View
from streameval.durations import MINUTE_MS

MAX_HELD_MS = 5 * MINUTE_MS  # how far drop detection may trail the pairs before it counts as suspended
JOB_MS = MINUTE_MS  # an open spell is weighed against the events from this long before it on

Models = dict[int, tuple[str, str]]  # name and version, by code
Verdicts = dict[tuple[int, str], list[Withheld]]  # by model and window


class Withholding:
    def __init__(self, binary: bool, model_limit: int) -> None:
        self._binary, self._model_limit = binary, model_limit
        self.standing: set[tuple[int, str, Cause]] = set()  # with the model and the window
        self.shared_a_class: list[str] = []  # the names of models, oldest first

    def judge(self, counts: Counts, views: dict[str, View], models: Models, refilling: bool) -> Verdicts:
        """With no model yet, NO_MODEL stands for any that there may be."""
        if refilling:
            return {(model, window): [causes.REFILLING] for model in models or [NO_MODEL] for window in views}
        strangers = self._sharing_no_class(counts, views.values(), models)
        losses, every = counts.losses, list(views.values())
        filled_in, labelled_share = list(losses.filled_in()), losses.labelled_share
        verdicts: Verdicts = defaultdict(list)
        for model in models or [NO_MODEL]:
            for window, view in views.items():
                found = chain(
                    evidence.of_rejections(view, model),
                    evidence.of_backlog(view, model, counts.backlog),
                    evidence.of_lost_labels(view, every, model, filled_in, labelled_share),
                    evidence.of_lost_predictions(view, model, filled_in),
                    evidence.of_reused_ids(view, every, model, losses.usual_class),
                    _no_shared_class(view, every, model) if model in strangers else (),
                    evidence.of_scores(view, model, counts.tallier.bins),
                )
                for one in found:
                    if self._is_enough(one, model, window):
                        verdicts[model, window].append(one.withheld)
        self.standing = {(*place, one.cause) for place, found in verdicts.items() for one in found}
        return {place: one_of_each_cause(found) for place, found in verdicts.items()}

    def _is_enough(self, found: Evidence, model: int, window: str) -> bool:
        slack = found.release if (model, window, found.withheld.cause) in self.standing else 1
        return found.part > slack * found.limit * found.whole and found.events >= slack * EVIDENCE

    def _sharing_no_class(self, counts: Counts, views: Iterable[View], models: Models) -> set[int]:
        """In a binary task, a class that the other side lacks is rejected."""
        known = set(self.shared_a_class)
        if self._binary or not (
            unproven := {code for code, (name, _) in models.items() if name not in known}
        ):
            return set()
        tallies = [*(view.total for view in views), *counts.history.buckets.values()]
        new = {models[code][0] for code in _sharing_a_class(tallies) & unproven}
        self.shared_a_class = [*self.shared_a_class, *sorted(new)][-2 * self._model_limit :]
        return {code for code in unproven if models[code][0] not in new}


def _sharing_a_class(tallies: list[Tally]) -> set[int]:
    held = np.concatenate([tally.keys for tally in tallies])
    cells = held[keys.kind_of(held) == Kind.CONFUSION]
    actual, predicted = (keys.model_of(cells) << 16 | side(cells) for side in (keys.first_of, keys.second_of))
    both = np.intersect1d(actual, predicted)
    return set((both[both & 0xFFFF != keys.OTHER] >> 16).tolist())


def _no_shared_class(view: View, every: list[View], model: int) -> Iterator[Evidence]:
    pairs = view.pairs.get(model, 0)
    yield Evidence(causes.NO_SHARED_CLASS, pairs, pairs, max(other.pairs.get(model, 0) for other in every))


def one_of_each_cause(found: Iterable[Withheld]) -> list[Withheld]:
    first: dict[Cause, Withheld] = {}
    for one in found:
        first.setdefault(one.cause, one)
    return list(first.values())


def _is_slight(counts: Counts, stream: Stream, spell: Spell) -> bool:
    """A few bad events at the end of a batch job leave a spell open until the next job."""
    if stream in OF_REJECTIONS and spell.could_be_chance:
        return True
    weighted = counts.tallier.weighted
    if stream not in OF_REJECTIONS or (weighted and not counts.joined):  # the history then has only weights
        return False
    buckets = (counts.intake if counts.joined else counts.history).buckets
    edges = counts.intake.edges(counts.now_ms)
    since_ms = edges[edges <= spell.start_ms - JOB_MS].max(initial=NEVER)
    recent = Tally.sum(tally for start_ms, tally in buckets.items() if start_ms >= since_ms)
    if stream is Stream.LABELS:
        return spell.lost <= MAX_LOST_SHARE * IntakeCounts.labels_of(recent)[ACCEPTED]
    accepted = (
        IntakeCounts(recent, True, False).accepted() if counts.joined else pairs_by_model(recent, False)
    )
    beside = sum(events for model, events in accepted.items() if spell.model in (model, NO_MODEL))
    return spell.lost <= MAX_LOST_SHARE * beside


def unjudged(counts: Counts, models: Models, verdicts: Verdicts) -> dict[int, list[Cause]]:
    """The versions that are serving while their pairs are kept from drop detection, and why."""
    found: dict[int, set[Cause]] = defaultdict(set)
    backlog, blinding = counts.backlog, {Cause.REFILLING, Cause.NO_SHARED_CLASS}
    if counts.now_ms - backlog.unread_since_ms > MAX_HELD_MS:
        blinding.add(Cause.BACKLOG)
    for (model, _), withheld in verdicts.items():
        found[model] |= {one.cause for one in withheld} & blinding
    if backlog.newest_ms - backlog.unread_since_ms > MAX_HELD_MS:
        found[NO_MODEL].add(Cause.BACKLOG)
    for stream, cause in CAUSES.items():
        for spell in counts.losses.spells[stream].open:
            if not _is_slight(counts, stream, spell):
                found[spell.model].add(cause)
    for model, cause in counts.screen.keeping_out.items():
        found[model].add(cause)
    if not any(found.values()):
        return {}
    newest_ms: dict[str, int] = defaultdict(lambda: NEVER)
    for code, (name, _) in models.items():
        newest_ms[name] = max(newest_ms[name], counts.traffic.item(code, 1))
    serving = [
        code
        for code, (name, _) in models.items()
        if not fell_silent(*[*counts.traffic[code].tolist(), newest_ms[name]])
    ]
    return {code: sorted(why) for code in serving or [NO_MODEL] if (why := found[code] | found[NO_MODEL])}
