"""Decides, for a join's windows, what is estimated and which measured figures are withheld or provisional."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streameval.core.cohorts.cells import OUTCOME_NAMES
from streameval.core.estimates.outlook import Outlook
from streameval.core.estimates.past_wait import lost_shares
from streameval.core.figures.confusion import Confusion, Figures
from streameval.core.lifetimes import serving
from streameval.core.losses import causes
from streameval.core.losses.causes import RATIOS, SCORES, Withheld
from streameval.core.snapshot import Snapshot

MAX_BIAS = 0.03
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
        if not recent and (cohorts.labelling.defaults or not measured.total):
            return Lateness({}, [], ())
        outlook = self._outlook(code)
        estimates = outlook.estimates(length_ms) if recent else {}
        if outlook.defaults or not measured.total:
            return Lateness(estimates, [], ())
        biases = outlook.biases(length_ms, measured)
        delayed, sampled = self._biased(code, window, *biases)
        # A replaced version has no alert to lose, and nor has a figure that its labels could never lower.
        has_stand_in = {name for name in RATIOS if f"estimated_{name}" in estimates}
        retired = code not in self._serving and not recent
        withheld = {causes.LABEL_DELAY: delayed if retired else delayed & has_stand_in}
        if outlook.settled and outlook.selection.fair:
            unknown = {name for name, bias in biases[1].items() if bias is None}
            withheld[causes.SELECTIVE_LABELS] = sampled & (has_stand_in | unknown)
        biased = delayed | sampled if outlook.settled else set(RATIOS)
        if biased:  # so is whatever else is made from the same pairs, and has no estimate
            biased |= {SCORES, *RATIOS - biases[0].keys()}
        shown = biased.difference(*withheld.values())
        return Lateness(
            estimates,
            [one._replace(figures=_in_order(names)) for one, names in withheld.items() if names],
            _in_order(shown),
        )

    def _outlook(self, code: int) -> Outlook:
        if code not in self._outlooks:
            snapshot, task = self._snapshot, self._snapshot.task
            maturing = snapshot.cohorts.maturing(code)
            self._outlooks[code] = Outlook(maturing, task.headline_classes, task.estimable, snapshot.weighted)
        return self._outlooks[code]

    def _biased(self, code: int, window: str, *biases: Figures) -> list[set[str]]:
        """For each set of biases, the figures that are moved too far."""
        place, standings = (*self._snapshot.models[code], window), self._snapshot.standing
        before = {name for standing in standings for name in standing.biased.get(place, ())}
        found = [
            {
                name
                for name, bias in one.items()
                if bias is None or bias > MAX_BIAS * RELEASE ** (name in before)
            }
            for one in biases
        ]
        for standing in standings:
            standing.note_biased(place, sorted(set().union(*found)))
        return found


def past_wait_shares(snapshot: Snapshot) -> Iterator[tuple[int, tuple[str, str], float]]:
    """For each serving version, and each class and outcome: the share of labels that `labels.wait` loses."""
    cohorts = snapshot.cohorts
    for code in (
        serving(snapshot.models, snapshot.traffic) if cohorts.labelling and not snapshot.refilling else ()
    ):
        if code in cohorts and (shares := lost_shares(maturing := cohorts.maturing(code))) is not None:
            wanted = ~np.isnan(shares) & snapshot.task.reports(maturing.line.classes)
            for outcome, row in np.argwhere(wanted).tolist():
                names = snapshot.classes[maturing.line.classes[row]], OUTCOME_NAMES[outcome]
                yield code, names, shares.item(outcome, row)


def _in_order(figures: set[str]) -> tuple[str, ...]:
    return tuple(name for name in (*RATIOS, SCORES) if name in figures)
