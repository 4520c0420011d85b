"""Defines a line: the cohorts of one version, after those of the versions that it descends from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streameval.core.cohorts.cells import DETAILS, FOLDED, MEASURE_SHIFT, OUTCOME_SHIFT, PREDICTED, Measure
from streameval.core.sums import keys
from streameval.kernels.arrays import Array

OUTCOMES = PREDICTED + 1
NEIGHBOURS = 3  # on each side


class Rows(NamedTuple):
    """Sums, with an element for each in every array."""

    keys: Array
    amounts: Array
    buckets: Array

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(*(column[rows] for column in self))

    @property
    def measures(self) -> Array:
        return (self.keys & FOLDED - 1) >> MEASURE_SHIFT

    @property
    def outcomes(self) -> Array:
        return self.keys >> OUTCOME_SHIFT & OUTCOMES - 1


class Sparse(NamedTuple):
    """One measure's sums. A series is an outcome of a class: outcome * classes + the class's place."""

    series: Array
    cohorts: Array  # for ARRIVALS, the buckets
    details: Array
    amounts: Array

    def where(self, keep: Array) -> "Sparse":
        return Sparse(*(column[keep] for column in self))


@dataclass(frozen=True)
class Line:
    """Where two versions served within one bucket, it makes a cohort of each."""

    began_ms: int
    beside_predecessor: bool  # which still serves
    classes: Array  # sorted codes
    edges_ms: Array  # of all buckets, and the present
    # For each cohort, oldest version first:
    starts_ms: Array
    ends_ms: Array
    versions: Array  # the code that holds it
    own: Array
    measures: dict[Measure, Sparse]

    @property
    def shape(self) -> tuple[int, int, int]:
        return OUTCOMES, len(self.classes), len(self.starts_ms)

    @property
    def widths_ms(self) -> Array:
        return np.asarray(self.ends_ms - self.starts_ms + 1.0)

    @property
    def neighbours(self) -> Array:
        """By cohort and cohort: whether they are close enough to smooth each other's counts."""
        places = np.arange(len(self.starts_ms))
        return np.asarray(np.abs(places - places[:, None]) <= NEIGHBOURS, np.float64)

    def summed(self, sums: Sparse) -> Array:
        """By outcome, class and cohort."""
        places = sums.series * len(self.starts_ms) + sums.cohorts
        return (
            np.bincount(places, sums.amounts, np.prod(self.shape)).reshape(self.shape).clip(0).astype(float)
        )

    def total(self, measure: Measure) -> Array:
        return self.summed(self.measures[measure])


def split_by_measure(rows: Rows, cohorts: Array) -> tuple[Array, dict[Measure, Sparse]]:
    """Also returns the classes."""
    present = np.bincount(keys.first_of(rows.keys)) > 0
    classes, places = np.flatnonzero(present), present.cumsum() - 1
    series = rows.outcomes * len(classes) + places[keys.first_of(rows.keys)]
    measures = rows.measures
    cohorts = np.where(measures == Measure.ARRIVALS, rows.buckets, cohorts)
    every = Sparse(series, cohorts, rows.keys & DETAILS - 1, rows.amounts)
    return classes, {measure: every.where(measures == measure) for measure in Measure}
