"""
Gathers the evidence for each cause of withholding, in one window of one model version.

Nothing here looks at how good a figure is: a failing model must show.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from streameval.core.figures.confusion import Confusion
from streameval.core.losses import causes
from streameval.core.losses.backlog import Backlog
from streameval.core.losses.bursts import EVIDENCE, MAX_LOST_SHARE, Burst
from streameval.core.losses.causes import Withheld
from streameval.core.losses.intake_counts import ByReason
from streameval.core.sums.keys import DOUBTED_PAIRS, DOUBTED_WEIGHT
from streameval.core.sums.kinds import Kind
from streameval.core.sums.tally import Tally
from streameval.core.withholding.views import View
from streameval.decode.batch import Side
from streameval.decode.reasons import ACCEPTED, Reason
from streameval.normalise.codes import NO_MODEL
from streameval.normalise.columns import Doubt

# An event is rejected for these because of what it is, so a few are enough. So is a prediction for its class,
# but that stays as a marker, in the window where its pair would be.
_NEVER_CHANCE = {
    Side.PREDICTION: [Reason.WRONG_PARTITION],
    Side.LABEL: [Reason.WRONG_PARTITION, Reason.UNKNOWN_CLASS, Reason.CLASS_LIMIT],
}

FilledIn = list[tuple[Side, Withheld, list[Burst]]]  # as `Losses.filled_in` gives them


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
    yield from _rejections(Side.PREDICTION, *intake.predictions(model))
    yield from _rejections(Side.LABEL, intake.labels, sum(intake.labels.values()) - intake.labels[ACCEPTED])
    if Kind.REJECTED in view.kinds:
        cells = view.sums.cells(model, Kind.REJECTED)
        if rejected := cells.get((0, 0)):
            yield Evidence(causes.CLASSES_REJECTED, rejected, rejected + _confusion(view, model).total)
        if lost := cells.get((0, 1)):
            yield Evidence(causes.PAIRS_REJECTED, lost, lost + view.pairs.get(model, 0), lost)


def _rejections(side: Side, counts: ByReason, events: float) -> Iterator[Evidence]:
    if events:
        withheld = causes.rejected(side, Reason.of(max(counts.keys() - {ACCEPTED}, key=counts.__getitem__)))
        total = sum(counts.values())
        yield Evidence(withheld, total - counts[ACCEPTED], total, events)
        yield Evidence(withheld, sum(counts.get(reason.code, 0) for reason in _NEVER_CHANCE[side]), total)


def _confusion(view: View, model: int) -> Confusion:
    return Confusion(view.sums.margins(model))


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
    for withheld, bursts in _within(view, model, lost, Side.LABEL):
        most = sum(one.lost for one in bursts) / max(view.pairs.values())
        share = min(view.pairs_within(model, bursts) / pairs, most / (most + labelled_share))
        found += [Evidence(withheld, share, 1, release=0)] * (share > 0)
    if found:
        largest = max(found, key=lambda one: one.part)
        yield largest._replace(part=sum(one.part for one in found), events=sum(one.events for one in found))


def of_lost_predictions(view: View, model: int, lost: FilledIn) -> Iterator[Evidence]:
    if not (pairs := view.pairs.get(model)):
        return
    for withheld, bursts in _within(view, model, lost, Side.PREDICTION):
        # Against the window's pairs, which are the busiest version's where a loss names none.
        sizes = [one.lost / (pairs if one.model == model else max(view.pairs.values())) for one in bursts]
        likely = sum(
            size * one.share_within(*view.span(model)) for one, size in zip(bursts, sizes, strict=True)
        )
        # Before a refill nothing tells how many went at which time, only which part of the window lacks some.
        filled = Burst(model, *view.filled_span(model), 0, 0)
        touched = max(
            view.pairs_within(model, bursts) / pairs, sum(filled.share_within(*one[1:3]) for one in bursts)
        )
        share = max(likely / (likely + 1), min(touched, sum(sizes) / (sum(sizes) + 1)))
        yield Evidence(withheld, share, 1, sum(one.lost for one in bursts))


def _within(view: View, model: int, lost: FilledIn, side: Side) -> Iterator[tuple[Withheld, list[Burst]]]:
    for of_side, withheld, every in lost:
        span = view.span(model)
        if of_side is side and (
            bursts := [one for one in every if one.model in (model, NO_MODEL) and one.share_within(*span)]
        ):
            yield withheld, bursts


Models = dict[int, tuple[str, str]]  # name and version, by code
# A task's own evidence: given every window, the history and the models, what it finds for one of each.
TaskEvidence = Callable[[list[View], list[Tally], Models], Callable[[View, int], Iterable[Evidence]]]
