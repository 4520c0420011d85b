"""
Keeps pairs that a loss has biased out of the history, and so, without a join, away from drop detection.

A pair is judged once, on its way into the history. So what was lost later cannot clear a drop that stands,
and biased pairs cannot raise one after they have left the windows.
"""

from collections.abc import Iterator

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.losses.bursts import MAX_LOST_SHARE, Burst
from streameval.core.losses.causes import Cause, Withheld
from streameval.core.losses.intake_counts import IntakeCounts
from streameval.core.losses.record import Losses
from streameval.core.sums.lookup import pairs_by_model
from streameval.core.sums.tally import Tally
from streameval.core.windows.history import History
from streameval.decode.batch import Side
from streameval.decode.reasons import ACCEPTED
from streameval.kernels.arrays import FOREVER, Array
from streameval.normalise.codes import NO_MODEL

Arrivals = list[tuple[int, Tally]]


class HistoryFilter:
    def __init__(self, losses: Losses, intake: History, weighted: bool) -> None:
        self._losses, self._intake, self._weighted = losses, intake, weighted
        self.keeping_out: dict[int, Cause] = {}  # the models whose latest pairs did not pass

    def _lost_labels(self) -> Iterator[tuple[Withheld, Burst]]:
        """Unplaced losses of labels that are large beside a day's labels, as they land."""
        for side, withheld, bursts in self._losses.filled_in():
            if side is Side.LABEL:
                enough = MAX_LOST_SHARE * self._labels_a_day()
                yield from ((withheld, one) for one in bursts if one.lost > enough)

    def _labels_a_day(self) -> float:
        """Over the last day in which there were any."""
        buckets = self._intake.buckets
        counted = {start: IntakeCounts.labels_of(tally)[ACCEPTED] for start, tally in buckets.items()}
        last_ms = max((start for start, count in counted.items() if count), default=0)
        return sum(count for start, count in counted.items() if start > last_ms - DAY_MS)

    def passed(self, arrivals: Arrivals, edges: Array) -> Arrivals:
        """An arrival's pairs lie between its time and the next of `edges`. They come oldest first."""
        stretches = list(self._losses.biased_stretches()) if arrivals else []
        # These say nothing of how many pairs they spoil, so they take all.
        total = self._lost_labels() if arrivals else ()
        stretches += [(withheld.cause, burst._replace(events=FOREVER)) for withheld, burst in total]
        if not stretches and not self.keeping_out:
            return arrivals
        causes = [cause for cause, _ in stretches]
        bursts = np.array([burst for _, burst in stretches], np.float64).reshape(-1, len(Burst._fields))
        ends = np.append(edges, FOREVER)[np.searchsorted(edges, [time for time, _ in arrivals], "right")]
        starts = np.array([time for time, _ in arrivals])
        volumes = [pairs_by_model(tally, self._weighted) for _, tally in arrivals]
        densities, passed = _densities(bursts, volumes, starts, ends), []
        for (start_ms, tally), end_ms, pairs in zip(arrivals, ends.tolist(), volumes, strict=True):
            blamed = _biased(pairs, bursts, densities, start_ms, end_ms)
            biased = {model: causes[at] for model, at in blamed.items()}
            self.keeping_out = {
                model: why for model, why in self.keeping_out.items() if model not in pairs
            } | biased
            passed.append((start_ms, tally.without_models(list(biased))))
        return passed


def _densities(bursts: Array, volumes: list[dict[int, float]], starts: Array, ends: Array) -> Array:
    """Each burst's events for one pair that arrives in its time. Jobs fill that time unevenly."""
    densities = np.zeros(len(bursts))
    firsts, lasts = (
        np.searchsorted(ends, bursts[:, 1], "right"),
        np.searchsorted(starts, bursts[:, 2], "right"),
    )
    for row in np.flatnonzero(firsts < lasts).tolist():
        burst, first, last = Burst(*bursts[row].tolist()), firsts[row], lasts[row]
        pairs = sum(
            sum(one.values()) if burst.model == NO_MODEL else one.get(burst.model, 0)
            for one in volumes[first:last]
        )
        share = 1 if burst.end_ms >= FOREVER else burst.share_within(starts[first], ends[last - 1] - 1)
        densities[row] = np.inf if burst.events >= FOREVER else burst.events * share / max(1, pairs)
    return densities


def _biased(
    pairs: dict[int, float], bursts: Array, densities: Array, start_ms: int, end_ms: int
) -> dict[int, int]:
    """The models whose `pairs` of that time are biased, each with the row of a burst that is to blame."""
    models, starts, ends, _, events = bursts.T
    shares = (np.minimum(ends + 1, end_ms) - np.maximum(starts, start_ms)) / (ends + 1 - starts)
    covered = np.where(ends >= FOREVER, 0, events * shares)
    biased: dict[int, int] = {}
    for model in np.unique(models[shares > 0]).astype(np.int64).tolist():
        rows = np.flatnonzero((models == model) & (shares > 0))
        hit = [one for one in pairs if model in (one, NO_MODEL)]
        # A burst of a few bad events must not cost a busy model the whole bucket.
        by_time = covered[rows].sum() > MAX_LOST_SHARE * sum(pairs[one] for one in hit)
        if by_time or densities[rows].sum() > MAX_LOST_SHARE:
            biased |= dict.fromkeys(hit, int(rows[0]))
    return biased
