"""Measures how unevenly each outcome's labels come: in jobs, or with pauses for nights and weekends."""

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.cohorts.line import Sparse
from streameval.kernels.arrays import Array

RECENT_MS = 35 * DAY_MS  # long enough to hold a monthly job
JOB_RATE = 3  # a job has this many times the usual rate, and the lull before it as many times less
CHANCE = 4  # standard deviations
DUE_IN_A_PAUSE = 12  # labels. With fewer, a silence may be chance


def unevenness_ms(arrivals: Sparse, series: int, edges_ms: Array, traffic: Array) -> tuple[Array, Array]:
    """
    For each series, its longest recent pause, or the most time's worth of labels that came in one job.
    Also how long ago a pause began that ended lately, since its labels may still be catching up.

    `traffic` has the predictions of each bucket. Quick labels follow that, and slow ones the clock, so a
    bucket stands out only if it does by both.
    """
    size, recent = len(traffic), edges_ms[1:] > edges_ms[-1] - RECENT_MS
    widths_ms = np.diff(edges_ms) * recent * (traffic.cumsum() > 0)
    counts = np.bincount(arrivals.series * size + arrivals.cohorts, arrivals.amounts, series * size)
    counts = counts.reshape(series, size).clip(0) * (widths_ms > 0)
    totals = counts.sum(axis=1, keepdims=True)
    by_clock, by_traffic = (totals * one / max(one.sum(), 1e-9) for one in (widths_ms, traffic * recent))
    least, most = np.minimum(by_clock, by_traffic), np.maximum(by_clock, by_traffic)
    busy = counts > JOB_RATE * most + CHANCE * (np.sqrt(most) + 1)
    # A surge of mistakes is busy too, but follows no lull.
    before = np.maximum.accumulate(np.where(busy, 0, np.arange(size)), axis=1)
    jobs = _run_sums(counts, busy & np.take_along_axis(JOB_RATE * counts <= least, before, axis=1))
    silent = (counts == 0) & (counts.cumsum(axis=1) > 0)
    pauses = _run_sums(by_clock, silent) * (_run_sums(by_traffic, silent) >= DUE_IN_A_PAUSE)
    gaps_ms = widths_ms.sum() / np.maximum(totals, 1)
    jobs_ms, pauses_ms = jobs * gaps_ms, pauses * (pauses >= DUE_IN_A_PAUSE) * gaps_ms
    ago_ms = edges_ms[-1] - edges_ms[1:]
    return np.maximum(jobs_ms, pauses_ms).max(axis=1), ((pauses_ms + ago_ms) * (pauses_ms > ago_ms)).max(
        axis=1
    )


def _run_sums(amounts: Array, wanted: Array) -> Array:
    """In each row, the sums over wanted neighbours so far."""
    so_far = (amounts * wanted).cumsum(axis=1)
    return np.asarray(so_far - np.maximum.accumulate(np.where(wanted, 0, so_far), axis=1))
