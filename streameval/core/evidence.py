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
from streameval.core.losses import Losses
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


class Evidence(NamedTuple):
    """It is enough when `part` is over `limit` of `whole`, and there are 20 `events` behind it."""

    withheld: Withheld
    part: float
    whole: float
    events: float = EVIDENCE  # left out where the loss is certain to bias
    limit: float = MAX_LOST_SHARE
    release: float = 0.8  # once enough, it stands until it is down to this much of that, or it would flicker


def of_rejections(view: View, model: int, binary: bool) -> Iterator[Evidence]:
    intake = view.intake(model)
    yield from _rejections(Role.PREDICTION, *intake.predictions(model))
    yield from _rejections(Role.LABEL, intake.labels, sum(intake.labels.values()) - intake.labels[ACCEPTED])
    if Kind.REJECTED in view.kinds and (rejected := view.sums.total(model, Kind.REJECTED)):
        yield Evidence(causes.CLASSES_REJECTED, rejected, rejected + _confusion(view, model, binary).total)


def _rejections(role: Role, counts: ByReason, events: float) -> Iterator[Evidence]:
    if events:
        withheld = causes.rejected(role, Reason.of(max(counts.keys() - {ACCEPTED}, key=counts.__getitem__)))
        total = sum(counts.values())
        yield Evidence(withheld, total - counts[ACCEPTED], total, events)
        yield Evidence(withheld, sum(counts.get(reason.code, 0) for reason in _NEVER_CHANCE[role]), total)


def _confusion(view: View, model: int, binary: bool) -> Confusion:
    return Confusion(view.sums.margins(model), binary)


def of_backlog(view: View, model: int, backlog: Backlog) -> Iterator[Evidence]:
    if (ahead := backlog.pairs_ahead) and view.pairs.get(model):
        yield Evidence(causes.BACKLOG, ahead, sum(view.pairs.values()), ahead)
        if view.length_ms:
            uneven_ms = backlog.newest_ms - max(backlog.unread_since_ms, view.span(model)[0])
            yield Evidence(causes.BACKLOG, uneven_ms, view.length_ms, ahead)


def doubted_pairs(view: View, model: int) -> dict[tuple[int, int], float]:
    return view.sums.cells(model, Kind.DOUBTED) if Kind.DOUBTED in view.kinds else {}


def of_doubts(view: View, others: list[View], model: int, binary: bool, losses: Losses) -> Iterator[Evidence]:
    """A cause that any of the `others` has 20 pairs for is as real in a window with fewer."""
    if not (doubted := doubted_pairs(view, model)):
        return
    pairs, confusion = view.pairs.get(model, 0), _confusion(view, model, binary)
    usual = confusion.classes[losses.usual_class].tp if losses.usual_class in confusion.classes else 0
    rejected = doubted.get((Doubt.LABEL_REJECTED, DOUBTED_PAIRS), 0)
    # With 1% positives, a tenth of a percent of the pairs can be a tenth of what recall is made of.
    shares = {
        Doubt.CONTESTED: (causes.REUSED_IDS, DOUBTED_WEIGHT, confusion.total - usual),
        Doubt.LABEL_REJECTED: (
            causes.LABELS_REJECTED,
            DOUBTED_PAIRS,
            rejected + losses.labelled_share * pairs,
        ),
        Doubt.LABEL_FORGOTTEN: (causes.READ_APART, DOUBTED_PAIRS, pairs),
    }
    for doubt, (withheld, measure, whole) in shares.items():
        if part := doubted.get((doubt, measure)):
            events = max(doubted_pairs(other, model).get((doubt, DOUBTED_PAIRS), 0) for other in others)
            yield Evidence(withheld, part, whole, events)


def of_filled_in(
    view: View, model: int, lost: list[tuple[Role, Withheld, list[Spell]]], labelled_share: float
) -> Iterator[Evidence]:
    """No pair is marked, so a loss counts as far as it could have touched the window."""
    if not lost or not (pairs := view.pairs.get(model)):
        return
    span, busiest = view.span(model), max(view.pairs.values())
    for role, withheld, all_spells in lost:
        spells = [one for one in all_spells if one.model in (model, NO_MODEL) and one.share_within(*span)]
        if not spells:
            continue
        # Shares of the window's pairs, whose traffic is the busiest version's where a loss names none.
        sizes = [pairs if one.model == model else busiest for one in spells]
        most = sum(one.lost / size for one, size in zip(spells, sizes, strict=True))
        touched = view.pairs_within(model, spells) / pairs
        if role is Role.LABEL:
            yield Evidence(withheld, min(touched, most / (most + labelled_share)), 1, release=0)
        else:
            likely = sum(
                one.lost * one.share_within(*span) / size for one, size in zip(spells, sizes, strict=True)
            )
            events = sum(one.lost for one in spells)
            yield Evidence(withheld, max(likely / (likely + 1), min(touched, most / (most + 1))), 1, events)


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
