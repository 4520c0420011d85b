"""
Works out which labels a version's unlabelled predictions will still get.

A *kind* of prediction is a class and a band of the score. The line's labels so far give each kind's rate of
right and wrong labels, each weighed by how much of its outcome has had time to come. A prediction that is
still without a label is likelier to have the slower outcome.
"""

from typing import NamedTuple

import numpy as np

from streameval.config.durations import HOUR_MS
from streameval.core.cohorts.cells import DETAILS, PREDICTED, Measure
from streameval.core.cohorts.maturing import Maturing
from streameval.core.cohorts.spread import ROOM, learn_spread
from streameval.core.estimates.groups import RIGHT, SIDES, WRONG, Groups
from streameval.core.estimates.levels import Level, follow, luck_of_the_day, swing_variance
from streameval.core.losses.bursts import EVIDENCE
from streameval.kernels.arrays import Array

INHERITED_LABELS = 1000  # of the rarer side: the most that earlier versions count for in the rates
MATURE = 0.9  # a cohort with this share of each side tells how many labels never come
PRIOR_PREDICTIONS = 20  # of its class, that a kind's share of those starts from
BURST_MS = 6.0 * HOUR_MS  # what only longer blocks of cohorts show is a swing
MANY = 5  # true negatives for each miss
FEWER_LABELS = 0.85  # a group whose share of labels is under this may have lately fallen to it
LOOSE, TIGHT = 0.7, 0.95  # ratios of the least share of labels to the most


class Totals(NamedTuple):
    """Of the predictions of one window."""

    labelled: Array
    to_come: Array
    predicted: Array  # by group
    right_by_default: Array  # of those
    covariance: Array  # of what `labelled` and `to_come` will add up to, flattened


class Forecast:
    def __init__(self, maturing: Maturing, groups: Groups) -> None:
        self.maturing, self._groups, line = maturing, groups, maturing.line
        self._widths_ms = line.widths_ms
        self._count_by_kind()
        self._shares, self._tightness = (one[:, self._classes] for one in _shares_now(maturing))
        self._rates = self._learn_rates()
        self._levels: dict[tuple[int, int], Level] = {}
        self._spreads = np.zeros((2, 2, len(self._groups)))  # the factor and the relative swing
        levels = self._follow_levels()[:, self._members.argmax(axis=0)]
        self._chances = self._chances_of_labels(self._rates[:, :, None] * levels)

    def _count_by_kind(self) -> None:
        line, bands = self.maturing.line, self.maturing.line.measures[Measure.BANDS]
        outcomes, classes = np.divmod(bands.series, len(line.classes))
        kinds, rows = np.unique(classes * DETAILS + bands.details, return_inverse=True)
        shape = PREDICTED + 1, len(kinds), len(line.own)
        places = np.ravel_multi_index((outcomes, rows, bands.cohorts), shape)
        counts = np.bincount(places, bands.amounts, np.prod(shape)).reshape(shape).clip(0)
        self._classes, self._predicted = kinds // DETAILS, counts[PREDICTED]
        self._units = self.maturing.units[SIDES][:, self._classes, None]
        self._members = self._groups.members[:, self._classes]
        # A label that only repeats the default tells nothing of how many others will come.
        self._awaited = ~self.maturing.implied[SIDES][:, self._classes, None]
        self._labelled = counts[SIDES] * self._awaited
        self._unlabelled = (self._predicted - self._labelled.sum(axis=0)).clip(0)
        self._unanswered = (self._predicted - counts[SIDES].sum(axis=0)).clip(0)

    def _by_class(self, amounts: Array) -> Array:
        """For each kind, the sum over its class."""
        return np.asarray(np.bincount(self._classes, amounts)[self._classes])

    def _learn_rates(self) -> Array:
        """By side and kind."""
        own, weights = self.maturing.line.own, self.maturing.sound * 1.0
        inherited = (self._labelled * weights * ~own).sum(axis=(1, 2)) / self.maturing.units[SIDES].mean(
            axis=1
        )
        weights[~own] *= min(1, INHERITED_LABELS / max(1, inherited[inherited > 0].min(initial=np.inf))) or 1
        seen, exposed = (one @ weights for one in (self._labelled, self._predicted * self._shares))
        units = self._units[:, :, 0]
        usual = np.array([*map(self._by_class, seen)]) + units / 2
        usual /= np.array([*map(self._by_class, exposed)]) + units
        # A kind starts from its class, by half a label's worth shared among the class's kinds.
        start = units / 2 / self._by_class(np.ones(len(self._classes))) ** 0.5
        return np.asarray((seen + start) / (exposed + start / usual) * self._awaited[:, :, 0])

    def _follow_levels(self) -> Array:
        """By side, group and cohort."""
        line, weights = self.maturing.line, self._tightness * self.maturing.sound
        weights = weights / self._units
        exposed = self._predicted * self._shares * weights
        seen, due, trials = (
            self._members @ one
            for one in (self._labelled * weights, exposed * self._rates[:, :, None], exposed)
        )
        levels, self._unknown = np.ones(seen.shape), np.ones(seen.shape)  # the share of a swing's variance
        for place in zip(*np.nonzero(due.sum(axis=2)), strict=True):
            rate = min(0.999, due[place].sum() / trials[place].sum())
            factor, swing = learn_spread(
                seen[place], due[place] / rate, self._widths_ms, BURST_MS, np.empty(ROOM)
            )
            self._spreads[:, *place] = factor, swing / rate
            deploy = int(line.own.argmax())
            self._levels[place] = follow(
                seen[place], due[place], self._widths_ms, deploy, factor, swing / rate
            )
            mean = self._levels[place].mean
            if place == (RIGHT, len(self._groups) - 1) and self._has_many_negatives(seen):
                # They hardly depend on the model, so they show what share of the rest is being labelled.
                due[WRONG, -1] *= mean
                levels[WRONG, -1] = mean
            luck, self._unknown[place] = luck_of_the_day(seen[place], due[place] * mean, line, swing / rate)
            levels[place] *= mean * luck
        return levels

    def _has_many_negatives(self, seen: Array) -> bool:
        return len(self._groups) > 1 and bool(seen[RIGHT, -1].sum() >= MANY * seen[WRONG, -1].sum())

    def _chances_of_labels(self, rates: Array) -> Array:
        """By side, kind and cohort: for a prediction that has none yet."""
        line, labelling = self.maturing.line, self.maturing.labelling
        waiting = self.maturing.read_ms - line.ends_ms <= labelling.wait_ms
        coming = rates * (1 - self._shares).clip(1e-6) * waiting
        if self._awaited.all():
            mature = (self._shares >= MATURE).all(axis=0) * self.maturing.sound
            never = ((self._unlabelled - self._predicted * coming.sum(axis=0)) * mature).sum(axis=1)
            predicted = (self._predicted * mature).sum(axis=1)
            usual = self._by_class(never).clip(0) / np.maximum(self._by_class(predicted), 1e-9)
            start = PRIOR_PREDICTIONS * self.maturing.units[PREDICTED, self._classes]
            never = ((never + start * usual) / (predicted + start)).clip(usual / 2)[:, None]
            labels, predicted = (self._members @ (one * self._predicted) for one in (rates.sum(axis=0), 1))
            coverage = (labels / np.maximum(predicted, 1e-9))[self._members.argmax(axis=0)]
            never = np.maximum(never, (1 - coverage) * (coverage < FEWER_LABELS))
        else:
            never = (1 - rates.sum(axis=0)).clip(1e-3)
        chances: Array = coming / np.maximum(coming.sum(axis=0) + never, 1e-300)
        # Labels that repeat the default leave fewer to wait for, but not fewer to come.
        return np.asarray(np.minimum(chances, self._unanswered / np.maximum(self._unlabelled, 1e-300)))

    def totals(self, since_ms: int) -> Totals:
        """Of the version's own predictions from that time on."""
        maturing, line = self.maturing, self.maturing.line
        inside = ((line.ends_ms + 1 - since_ms) / self._widths_ms).clip(0, 1) * line.own
        predicted, labelled, to_come, by_default = (
            self._members @ one
            for one in (
                self._predicted,
                self._labelled,
                self._unlabelled * self._chances,
                self._predicted * ~self._awaited[RIGHT],
            )
        )
        # Until a whole wait has been seen, a few labels may be slower than any so far.
        sizes = maturing.predicted.sum(axis=1)
        tails = self._groups.summed(maturing.tails[SIDES] * sizes) / np.maximum(
            self._groups.summed(sizes), 1e-9
        )
        covariance = np.diag((tails * ((labelled + to_come) @ inside)).ravel() ** 2) / 4
        covariance += _edge_covariance(labelled + to_come, predicted, inside, self._units.mean())
        # Labels that have stopped as never before may be held up, or may not be coming at all.
        overdue = (maturing.least_if_flowing - maturing.least)[SIDES][:, self._classes] * maturing.unreached[
            SIDES
        ][:, self._classes]
        overdue = self._members @ (self._unlabelled * self._chances * overdue) @ inside
        covariance += np.diag((overdue * (overdue >= EVIDENCE * self._units.mean())).ravel() ** 2) / 4
        covariance += self._covariance_to_come(inside).reshape(covariance.shape)
        return Totals(
            labelled @ inside, to_come @ inside, predicted @ inside, by_default @ inside, covariance
        )

    def _covariance_to_come(self, inside: Array) -> Array:
        """By side, group, side and group. `inside` has the share of each cohort that counts."""
        coming, units = self._unlabelled * self._chances * inside, self._units
        # By side, side, kind and cohort: how those labels vary by chance, and so with each side's level.
        slopes = np.eye(2)[:, :, None, None] * coming - coming[:, None] * self._chances
        by_chance = (self._members @ (slopes * np.sqrt(units * units[:, None]))).sum(axis=3)
        factors = self._spreads[0].max(axis=0).clip(1)
        covariance: Array = np.einsum("stg,g,gh->sgth", by_chance, factors, np.eye(len(self._groups)))
        # Where labels may be held up, their number so far says little, and the usual number stands in.
        unsure = self._members @ np.minimum(self._labelled * (1 - self._tightness), self._unanswered) * inside
        slopes = self._members @ slopes
        for (side, group), level in self._levels.items():
            weights, (factor, swing) = slopes[side, side, group], self._spreads[:, side, group]
            slope, held_up = slopes[:, side, group].sum(axis=1), unsure[side, group]
            covariance[:, group, :, group] += level.relative_variance(weights) * np.outer(slope, slope)
            swinging = weights * np.sqrt(self._unknown[side, group]) + held_up
            covariance[side, group, side, group] += swing**2 * swing_variance(swinging, self._widths_ms)
            covariance[side, group, side, group] += factor * held_up.sum() * units[side].mean()
        return covariance


def _shares_now(maturing: Maturing) -> tuple[Array, Array]:
    """
    By side, class and cohort: the share of the labels that has come, and how sure that is, from 0 to 1.

    Between its bounds, the share is set so that a cohort and its neighbours have their usual number of
    labels.
    """
    least, most = maturing.least[SIDES], maturing.most[SIDES]
    likely, due = (
        maturing.likely[SIDES].clip(least, most),
        maturing.usual[SIDES][:, :, None] * maturing.predicted,
    )
    tightness = (np.divide(least, most, out=np.ones(most.shape), where=most > 0) - LOOSE) / (TIGHT - LOOSE)
    tightness, labelled = tightness.clip(0, 1), maturing.labelled[SIDES]
    skipped, near = maturing.unreached[SIDES], maturing.line.neighbours
    unit = maturing.units[SIDES][:, :, None]
    found = (labelled @ near + unit * likely) / ((due * ~skipped) @ near + unit)
    found = np.where(skipped, least, found.clip(least, most))
    return likely * tightness + found * (1 - tightness), tightness


def _edge_covariance(final: Array, predicted: Array, inside: Array, unit: float) -> Array:
    """The oldest cohort lies partly outside the window, and which of its labels are inside is not known."""
    split = inside * (1 - inside)
    usual = (final @ inside / np.maximum(predicted @ inside, 1e-9))[:, :, None] * predicted
    odd = ((final - usual) @ np.sqrt(split)).ravel()
    return np.asarray(np.diag(unit * (final @ split).ravel()) + np.outer(odd, odd))
