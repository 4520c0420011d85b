"""
The one place that decides whether a figure is withheld, and whether a version's drops go unjudged.

A figure is right, or it is absent and a `Withheld` says why. Counts are never withheld.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from streameval.config.durations import MINUTE_MS
from streameval.core.counts import Counts
from streameval.core.lifetimes import serving
from streameval.core.losses import causes
from streameval.core.losses.bursts import EVIDENCE, MAX_LOST_SHARE, Burst
from streameval.core.losses.causes import Cause, Withheld
from streameval.core.losses.intake_counts import IntakeCounts
from streameval.core.losses.record import CAUSES, OF_REJECTIONS, LossKind
from streameval.core.sums.lookup import pairs_by_model
from streameval.core.sums.tally import Tally
from streameval.core.withholding import evidence
from streameval.core.withholding.evidence import Evidence, Models, TaskEvidence
from streameval.core.withholding.views import View
from streameval.decode.reasons import ACCEPTED
from streameval.kernels.arrays import NEVER
from streameval.normalise.codes import NO_MODEL

MAX_HELD_MS = 5 * MINUTE_MS  # how far drop detection may trail the pairs before it counts as suspended
JOB_MS = MINUTE_MS  # an open burst is weighed against the events from this long before it on

Verdicts = dict[tuple[int, str], list[Withheld]]  # by model and window


class Withholding:
    def __init__(self) -> None:
        self._standing: set[tuple[int, str, Cause]] = set()  # with the model and the window

    def judge(
        self, counts: Counts, views: dict[str, View], models: Models, refilling: bool, task: TaskEvidence
    ) -> Verdicts:
        """With no model yet, NO_MODEL stands for any that there may be."""
        if refilling:
            return {(model, window): [causes.REFILLING] for model in models or [NO_MODEL] for window in views}
        losses, every = counts.losses, list(views.values())
        of_task = task(every, list(counts.timed.history.buckets.values()), models)
        filled_in, labelled_share = list(losses.filled_in()), losses.labelled_share
        verdicts: Verdicts = defaultdict(list)
        for model in models or [NO_MODEL]:
            for window, view in views.items():
                found = chain(
                    evidence.of_rejections(view, model),
                    evidence.of_backlog(view, model, counts.timed.backlog),
                    evidence.of_lost_labels(view, every, model, filled_in, labelled_share),
                    evidence.of_lost_predictions(view, model, filled_in),
                    evidence.of_reused_ids(view, every, model, losses.usual_class),
                    of_task(view, model),
                )
                for one in found:
                    if self._is_enough(one, model, window):
                        verdicts[model, window].append(one.withheld)
        self._standing = {(*place, one.cause) for place, found in verdicts.items() for one in found}
        return {place: one_of_each_cause(found) for place, found in verdicts.items()}

    def _is_enough(self, found: Evidence, model: int, window: str) -> bool:
        slack = found.release if (model, window, found.withheld.cause) in self._standing else 1
        return found.part > slack * found.limit * found.whole and found.events >= slack * EVIDENCE

    def save(self) -> list[tuple[int, str, Cause]]:
        return list(self._standing)

    def restore(self, saved: list[tuple[int, str, str]]) -> None:
        self._standing = {(model, window, Cause(cause)) for model, window, cause in saved}


def one_of_each_cause(found: Iterable[Withheld]) -> list[Withheld]:
    first: dict[Cause, Withheld] = {}
    for one in found:
        first.setdefault(one.cause, one)
    return list(first.values())


def _is_slight(counts: Counts, loss_kind: LossKind, burst: Burst) -> bool:
    """A few bad events at the end of a batch job leave a burst open until the next job."""
    if loss_kind in OF_REJECTIONS and burst.could_be_chance:
        return True
    weighted = counts.tallier.weighted
    if loss_kind not in OF_REJECTIONS or (
        weighted and not counts.losses.joined
    ):  # the history then has only weights
        return False
    buckets = (counts.timed.intake if counts.losses.joined else counts.timed.history).buckets
    edges = counts.timed.intake.edges(counts.now_ms)
    since_ms = edges[edges <= burst.start_ms - JOB_MS].max(initial=NEVER)
    recent = Tally.sum(tally for start_ms, tally in buckets.items() if start_ms >= since_ms)
    if loss_kind is LossKind.LABELS:
        return burst.lost <= MAX_LOST_SHARE * IntakeCounts.labels_of(recent)[ACCEPTED]
    accepted = (
        IntakeCounts(recent, True, False).accepted()
        if counts.losses.joined
        else pairs_by_model(recent, False)
    )
    beside = sum(events for model, events in accepted.items() if burst.model in (model, NO_MODEL))
    return burst.lost <= MAX_LOST_SHARE * beside


def unjudged(counts: Counts, models: Models, verdicts: Verdicts) -> dict[int, list[Cause]]:
    """The versions that are serving while their pairs are kept from drop detection, and why."""
    found: dict[int, set[Cause]] = defaultdict(set)
    backlog, blinding = counts.timed.backlog, {Cause.REFILLING, Cause.NO_SHARED_CLASS}
    if counts.now_ms - backlog.unread_since_ms > MAX_HELD_MS:
        blinding.add(Cause.BACKLOG)
    for (model, _), withheld in verdicts.items():
        found[model] |= {one.cause for one in withheld} & blinding
    if backlog.newest_ms - backlog.unread_since_ms > MAX_HELD_MS:
        found[NO_MODEL].add(Cause.BACKLOG)
    for loss_kind, cause in CAUSES.items():
        for burst in counts.losses.bursts[loss_kind].open:
            if not _is_slight(counts, loss_kind, burst):
                found[burst.model].add(cause)
    # A join's cohorts are judged again as soon as the loss has ended, wherever its pairs land.
    for model, cause in () if counts.losses.joined else counts.timed.history_filter.keeping_out.items():
        found[model].add(cause)
    if not any(found.values()):
        return {}
    codes = serving(models, counts.lifetimes.traffic(models)) or [NO_MODEL]
    return {code: sorted(why) for code in codes if (why := found[code] | found[NO_MODEL])}
