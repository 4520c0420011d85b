"""A monitor's cohorts at one moment. It works out each version's line when that is first asked for."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streameval.core.cohorts.cells import FN, FOLDED, PREDICTED, Measure
from streameval.core.cohorts.line import Line, Rows, split_by_measure
from streameval.core.cohorts.lineage import Lineage
from streameval.core.cohorts.maturing import Labelling, Maturing
from streameval.core.sums import keys
from streameval.core.sums.tally import Tally
from streameval.kernels.arrays import FOREVER, NEVER, Array, runs


@dataclass(frozen=True)
class CohortView:
    now_ms: int
    edges_ms: Array  # the start of every bucket, empty or not
    buckets: dict[int, Tally]
    names: dict[int, tuple[str, str]]  # of models, idle ones too
    spans: dict[int, tuple[int, int, int]]  # the times of their first and last prediction, and how many
    labelling: Labelling | None  # None without a join

    @cached_property
    def _edges_ms(self) -> Array:
        return np.append(self.edges_ms, self.now_ms + 1)

    @cached_property
    def _rows(self) -> dict[int, Rows]:
        """By model."""
        every = Tally(np.concatenate([Tally().table, *(one.table for one in self.buckets.values())]))
        places = (np.searchsorted(self.edges_ms, list(self.buckets), "right") - 1).clip(0)
        rows = Rows(every.keys, every.amounts, np.repeat(places, [len(one) for one in self.buckets.values()]))
        rows = rows.take(np.argsort(keys.model_of(rows.keys).astype(np.uint16), kind="stable"))
        known = self.spans.keys() & self.names.keys()
        return {model: rows.take(span) for model, span in runs(keys.model_of(rows.keys)) if model in known}

    @cached_property
    def _versions(self) -> dict[str, list[int]]:
        versions = defaultdict(list)
        for code in self._rows:
            versions[self.names[code][0]].append(code)
        return versions

    @cached_property
    def _lineages(self) -> dict[str, Lineage]:
        return {}

    @cached_property
    def _maturing(self) -> dict[int, Maturing]:
        return {}

    def __contains__(self, code: int) -> bool:
        return code in self._rows

    def lineage(self, code: int) -> Lineage:
        if (name := self.names[code][0]) not in self._lineages:
            codes = self._versions[name]
            volumes = np.array([self._volumes(self._rows[one]) for one in codes])
            heirs = {one for one in codes if (self._rows[one].keys & FOLDED).any()}
            self._lineages[name] = Lineage(
                {one: self.spans[one] for one in codes}, volumes, self._edges_ms, heirs
            )
        return self._lineages[name]

    def _volumes(self, rows: Rows) -> Array:
        if self.labelling:
            counted = (rows.measures == Measure.BANDS) & (rows.outcomes == PREDICTED)
        else:
            counted = (rows.measures == Measure.DELAYS) & (rows.outcomes != FN)
        return np.bincount(
            rows.buckets, rows.amounts * (counted & (rows.keys & FOLDED == 0)), len(self.edges_ms)
        )

    def recent_classes(self, code: int, length_ms: int) -> Array:
        """Those that the version had within that long of its last event."""
        rows = self._rows[code]
        ends_ms = self._edges_ms[rows.buckets + 1]
        return np.unique(keys.first_of(rows.keys[ends_ms > self._edges_ms[rows.buckets[-1]] - length_ms]))

    def line(self, code: int, alone: bool = False) -> Line:
        lineage, size = self.lineage(code), len(self.edges_ms)
        chain = ({} if alone else lineage.ancestors(code)) | {code: FOREVER}
        parts = [self._rows[one] for one in chain]
        rows = Rows(*map(np.concatenate, zip(*parts, strict=True)))
        ranks = np.repeat(np.arange(len(chain)), [len(part.keys) for part in parts])
        arrivals = rows.measures == Measure.ARRIVALS
        wanted = arrivals | (self.edges_ms[rows.buckets] <= np.array(list(chain.values()))[ranks])
        # What a version has taken over comes before its own.
        places = (2 * ranks + (rows.keys & FOLDED == 0)) * size + rows.buckets
        used = np.bincount(places, wanted & ~arrivals) > 0
        classes, measures = split_by_measure(rows.take(wanted), (used.cumsum() - 1)[places[wanted]])
        segments, buckets = np.divmod(np.flatnonzero(used), size)
        firsts_ms, lasts_ms, _ = np.array([self.spans[one] for one in chain])[segments // 2].T
        unfolded, versions = segments % 2 == 1, np.array(list(chain))[segments // 2]
        starts_ms, ends_ms = self._edges_ms[buckets], self._edges_ms[buckets + 1] - 1
        starts_ms = np.where(unfolded, firsts_ms, NEVER).clip(starts_ms, ends_ms)
        ends_ms = np.where(unfolded, lasts_ms, FOREVER).clip(starts_ms, ends_ms)
        return Line(
            lineage.began_ms(code),
            lineage.runs_beside_predecessor(code) and not alone,
            classes,
            self._edges_ms,
            starts_ms,
            ends_ms,
            versions,
            unfolded & (versions == code),
            measures,
        )

    def maturing(self, code: int) -> Maturing:
        """With a join."""
        assert self.labelling
        if code not in self._maturing:
            self._maturing[code] = Maturing(self.line(code), self.labelling)
        return self._maturing[code]
