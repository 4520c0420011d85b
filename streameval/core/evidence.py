"""
The evidence for each cause of withholding, in one window of one model version.

Nothing here looks at how good a figure is: a failing model must show.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streameval.core import causes
from streameval.core.backlog import Backlog
from streameval.core.causes import Withheld
from streameval.core.columns import Doubt
from streameval.core.confusion import Confusion
from streameval.core.intake import ByReason
from streameval.core.keys import DOUBTED_PAIRS, DOUBTED_WEIGHT, NO_MODEL, Kind
from streameval.core.reasons import ACCEPTED, Reason, Role
from streameval.core.score_bins import ScoreBins
from streameval.core.spells import EVIDENCE, MAX_LOST_SHARE, Spell
from streameval.core.views import View

MAX_UNUSABLE_SHARE = 0.01
# Of all couples of a negative and a positive decision. Rules and thresholds by segment invert some.
MAX_INVERTED_SHARE = 0.25
# An event is rejected for these because of what it is, so a few are enough. So is a prediction for its class,
# but that stays as a marker, in the window where its pair would be.
_NEVER_CHANCE = {
    Role.PREDICTION: [Reason.WRONG_PARTITION],
    Role.LABEL: [Reason.WRONG_PARTITION, Reason.UNKNOWN_CLASS, Reason.CLASS_LIMIT],
}

FilledIn = list[tuple[Role, Withheld, list[Spell]]]  # as `Losses.filled_in` gives them


class Evidence(NamedTuple):
    """It is enough when `part` is over `limit` of `whole`, and there are 20 `events` behind it."""

    withheld: Withheld
    part: float
    whole: float
    events: float = EVIDENCE  # left out where the loss is certain to bias
    limit: float = MAX_LOST_SHARE
    release: float = 0.8  # once enough, it stands until it is down to this much of that, or it would flicker


def of_rejections(view: View, model: int) -> Iterator[Evidence]:
    intake = view.intake(model)
    yield from _rejections(Role.PREDICTION, *intake.predictions(model))
    yield from _rejections(Role.LABEL, intake.labels, sum(intake.labels.values()) - intake.labels[ACCEPTED])
    if Kind.REJECTED in view.kinds:
        cells = view.sums.cells(model, Kind.REJECTED)
        if rejected := cells.get((0, 0)):
            yield Evidence(causes.CLASSES_REJECTED, rejected, rejected + _confusion(view, model).total)
        if lost := cells.get((0, 1)):
            yield Evidence(causes.PAIRS_REJECTED, lost, lost + view.pairs.get(model, 0), lost)


def _rejections(role: Role, counts: ByReason, events: float) -> Iterator[Evidence]:
    if events:
        withheld = causes.rejected(role, Reason.of(max(counts.keys() - {ACCEPTED}, key=counts.__getitem__)))
        total = sum(counts.values())
        yield Evidence(withheld, total - counts[ACCEPTED], total, events)
        yield Evidence(withheld, sum(counts.get(reason.code, 0) for reason in _NEVER_CHANCE[role]), total)


def _confusion(view: View, model: int) -> Confusion:
    return Confusion(view.sums.margins(model), binary=False)


def of_backlog(view: View, model: int, backlog: Backlog) -> Iterator[Evidence]:
    if (ahead := backlog.pairs_ahead) and view.pairs.get(model):
        yield Evidence(causes.BACKLOG, ahead, sum(view.pairs.values()), ahead)
        if view.length_ms:
            uneven_ms = backlog.newest_ms - max(backlog.unread_since_ms, view.span(model)[0])
            yield Evidence(causes.BACKLOG, uneven_ms, view.length_ms, ahead)


def _doubted(view: View, model: int, doubt: Doubt, measure: int = DOUBTED_PAIRS) -> float:
    return view.sums.cells(model, Kind.DOUBTED).get((doubt, measure), 0) if Kind.DOUBTED in view.kinds else 0


def _most_doubted(views: list[View], model: int, doubt: Doubt) -> float:
    """A cause that one window has 20 pairs for is as real in a window with fewer."""
    return max(_doubted(view, model, doubt) for view in views)


def of_reused_ids(view: View, every: list[View], model: int, usual_class: int | None) -> Iterator[Evidence]:
    if contested := _doubted(view, model, Doubt.CONTESTED, DOUBTED_WEIGHT):
        # With 1% positives, a tenth of a percent of the pairs can be a tenth of what recall is made of.
        confusion = _confusion(view, model)
        usual = confusion.classes[usual_class].tp if usual_class in confusion.classes else 0
        events = _most_doubted(every, model, Doubt.CONTESTED)
        yield Evidence(causes.REUSED_IDS, contested, confusion.total - usual, events)


def of_lost_labels(
    view: View, every: list[View], model: int, lost: FilledIn, labelled_share: float
) -> Iterator[Evidence]:
    """The ways of losing them add up, under the message of the largest."""
    if not (pairs := view.pairs.get(model)):
        return
    found = []
    for doubt, withheld in (
        (Doubt.LABEL_REJECTED, causes.LABELS_REJECTED),
        (Doubt.LABEL_FORGOTTEN, causes.READ_APART),
    ):
        if marked := _doubted(view, model, doubt):
            # A pair is marked for a forgotten label whether or not it had one.
            whole = marked + labelled_share * pairs if doubt is Doubt.LABEL_REJECTED else pairs
            found.append(Evidence(withheld, marked / whole, 1, _most_doubted(every, model, doubt)))
    # No pair is marked with these, so they count as far as they could have touched the window.
    for withheld, spells in _within(view, model, lost, Role.LABEL):
        most = sum(one.lost for one in spells) / max(view.pairs.values())
        share = min(view.pairs_within(model, spells) / pairs, most / (most + labelled_share))
        found += [Evidence(withheld, share, 1, release=0)] * (share > 0)
    if found:
        largest = max(found, key=lambda one: one.part)
        yield largest._replace(part=sum(one.part for one in found), events=sum(one.events for one in found))


def of_lost_predictions(view: View, model: int, lost: FilledIn) -> Iterator[Evidence]:
    if not (pairs := view.pairs.get(model)):
        return
    for withheld, spells in _within(view, model, lost, Role.PREDICTION):
        # Against the window's pairs, which are the busiest version's where a loss names none.
        sizes = [one.lost / (pairs if one.model == model else max(view.pairs.values())) for one in spells]
        likely = sum(
            size * one.share_within(*view.span(model)) for one, size in zip(spells, sizes, strict=True)
        )
        # Before a refill nothing tells how many went at which time, only which part of the window lacks some.
        filled = Spell(model, *view.filled_span(model), 0, 0)
        touched = max(
            view.pairs_within(model, spells) / pairs, sum(filled.share_within(*one[1:3]) for one in spells)
        )
        share = max(likely / (likely + 1), min(touched, sum(sizes) / (sum(sizes) + 1)))
        yield Evidence(withheld, share, 1, sum(one.lost for one in spells))


def _within(view: View, model: int, lost: FilledIn, role: Role) -> Iterator[tuple[Withheld, list[Spell]]]:
    for of_role, withheld, every in lost:
        span = view.span(model)
        if of_role is role and (
            spells := [one for one in every if one.model in (model, NO_MODEL) and one.share_within(*span)]
        ):
            yield withheld, spells


def of_scores(view: View, model: int, bins: ScoreBins) -> Iterator[Evidence]:
    if not view.kinds & {Kind.BINS, Kind.UNUSABLE_SCORES}:
        return
    scored, unusable = view.sums.total(model, Kind.BINS), view.sums.total(model, Kind.UNUSABLE_SCORES)
    yield Evidence(causes.UNUSABLE_SCORES, unusable, scored + unusable, limit=MAX_UNUSABLE_SHARE)
    negatives, positives = by_decision = view.sums.decisions(model)
    if inverted := float(negatives[1:] @ positives.cumsum()[:-1]):
        # A confidence in the predicted class of two is never under a half.
        upper_half = bins.edges[np.flatnonzero(by_decision.any(axis=0))[0]] >= (bins.low + bins.high) / 2
        sizes = by_decision.sum(axis=1)
        events = sizes.min() * view.pairs.get(model, 0) / view.sums.total(model, Kind.CONFUSION)
        limit = MAX_LOST_SHARE if upper_half else MAX_INVERTED_SHARE
        yield Evidence(causes.CONTRADICTING_SCORES, inverted, sizes.prod(), events, limit)
