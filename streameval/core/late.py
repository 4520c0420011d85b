"""Decides, for a join's windows, what is estimated and which measured figures are withheld or provisional."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from streameval.config.durations import SECOND_MS
from streameval.core.cohorts.cells import OUTCOME_NAMES
from streameval.core.cohorts.maturing import Maturing
from streameval.core.estimates.outlook import Outlook
from streameval.core.estimates.past_wait import lost_shares
from streameval.core.estimates.selection import DELAY_RATIO
from streameval.core.figures.confusion import Confusion, Figures
from streameval.core.lifetimes import serving
from streameval.core.losses import causes
from streameval.core.losses.causes import RATIOS, SCORES, Withheld
from streameval.core.snapshot import Snapshot

MAX_BIAS = 0.03
MIN_HELD = 0.5  # a version's predictions in the cohorts, for each of its pairs in a window
RELEASE = 0.8  # a figure stays biased until it is down to this share of that


class Lateness(NamedTuple):
    estimates: Figures
    withheld: list[Withheld]
    provisional: tuple[str, ...]


class LateLabels:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._outlooks: dict[int, Outlook] = {}
        self._serving = set(serving(snapshot.models, snapshot.traffic))

    def judge(self, code: int, window: str, measured: Confusion) -> Lateness:
        snapshot, cohorts = self._snapshot, self._snapshot.cohorts
        length_ms = snapshot.lengths_ms.get(window)
        if not cohorts.labelling or code not in cohorts or length_ms is None:
            return Lateness({}, [], ())
        recent = bool(length_ms) and cohorts.spans[code][1] >= snapshot.now_ms - length_ms
        estimable = recent and self._holds_most_of(code, measured)
        estimates = self._outlook(code).estimates(length_ms) if estimable else {}
        if cohorts.labelling.defaults or not measured.total:
            return Lateness(estimates, [], ())
        outlook, place = self._outlook(code), (*snapshot.models[code], window)
        before = {name for standing in snapshot.standing for name in standing.biased.get(place, ())}
        by_selection = outlook.bias.by_selection(outlook.selection.weights)
        delayed, sampled = (
            _moved(outlook.bias.in_window(length_ms, measured), before),
            _moved(by_selection, before),
        )
        for standing in snapshot.standing:
            standing.note_biased(place, sorted(delayed | sampled))
        # A replaced version has no alert to lose, and nor has a figure that its labels could never lower.
        has_stand_in = {name for name in RATIOS if f"estimated_{name}" in estimates}
        retired = code not in self._serving and not recent
        withheld = {causes.LABEL_DELAY: delayed if retired else delayed & has_stand_in}
        if outlook.settled and outlook.selection.fair:
            unknown = {name for name, bias in by_selection.items() if bias is None}
            withheld[causes.SELECTIVE_LABELS] = sampled & (has_stand_in | unknown)
        return Lateness(
            estimates,
            [one._replace(figures=_in_order(names)) for one, names in withheld.items() if names],
            _in_order(_doubtful(outlook, delayed | sampled).difference(*withheld.values())),
        )

    def provisional_between(self, code: int, start_ms: int, end_ms: int) -> tuple[str, ...]:
        """Of the figures of the pairs with these times."""
        cohorts = self._snapshot.cohorts
        if not cohorts.labelling or cohorts.labelling.defaults or code not in cohorts:
            return ()
        outlook = self._outlook(code)
        biases = outlook.bias.between(start_ms, end_ms), outlook.bias.by_selection(outlook.selection.weights)
        return _in_order(_doubtful(outlook, _moved(biases[0]) | _moved(biases[1])) - {SCORES})

    def waits_for_slow_labels(self, code: int) -> bool:
        cohorts = self._snapshot.cohorts
        return bool(cohorts.labelling and code in cohorts and not self._outlook(code).settled)

    def past_wait(self, code: int) -> dict[tuple[str, str], float]:
        """By class and outcome, for a version that serves: the share of labels that `labels.wait` loses."""
        snapshot, cohorts = self._snapshot, self._snapshot.cohorts
        if not cohorts.labelling or snapshot.refilling or code not in self._serving or code not in cohorts:
            return {}
        if (shares := lost_shares(maturing := cohorts.maturing(code))) is None:
            return {}
        wanted = np.argwhere(~np.isnan(shares) & snapshot.task.reports(maturing.line.classes)).tolist()
        return {
            (snapshot.classes[maturing.line.classes[row]], OUTCOME_NAMES[outcome]): shares.item(outcome, row)
            for outcome, row in wanted
        }

    def _holds_most_of(self, code: int, measured: Confusion) -> bool:
        """Cohorts rebuilt from checkpoint format 1 may have only the last few of a version's predictions."""
        maturing = self._snapshot.cohorts.maturing(code)
        return bool(maturing.predicted.sum(axis=0) @ maturing.line.own >= MIN_HELD * measured.total)

    def _outlook(self, code: int) -> Outlook:
        if code not in self._outlooks:
            snapshot, task = self._snapshot, self._snapshot.task
            maturing = snapshot.cohorts.maturing(code)
            delays_ms = maturing.median_delays_ms[~np.isnan(maturing.median_delays_ms)].clip(SECOND_MS)
            # It may be a shadow, whose labels come as the other version's decisions make them.
            if (
                maturing.line.beside_predecessor
                and (delays_ms > DELAY_RATIO * delays_ms.min(initial=np.inf)).any()
            ):
                maturing = Maturing(snapshot.cohorts.line(code, alone=True), maturing.labelling)
            self._outlooks[code] = Outlook(maturing, task.headline_classes, task.estimable, snapshot.weighted)
        return self._outlooks[code]


def _doubtful(outlook: Outlook, biased: set[str]) -> set[str]:
    """What is made from the same pairs as a biased figure, and cannot be judged on its own, is too."""
    if not outlook.settled:
        return {*RATIOS, SCORES}
    return biased and biased | {*RATIOS, SCORES} - outlook.estimable


def _moved(biases: Figures, before: Container[str] = ()) -> set[str]:
    limits = {name: MAX_BIAS * (RELEASE if name in before else 1) for name in biases}
    return {name for name, bias in biases.items() if bias is None or bias > limits[name]}


def _in_order(figures: set[str]) -> tuple[str, ...]:
    return tuple(name for name in (*RATIOS, SCORES) if name in figures)
