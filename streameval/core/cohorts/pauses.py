"""Measures how unevenly each outcome's labels come: in jobs, or with pauses for nights and weekends."""

import numpy as np

from streameval.config.durations import DAY_MS
from streameval.core.cohorts.line import Sparse
from streameval.kernels.arrays import Array

RECENT_MS = 35 * DAY_MS  # long enough to hold a monthly job
JOB_RATE = 3  # times the usual rate
CHANCE = 4  # standard deviations
DUE_IN_A_PAUSE = 12  # labels. With fewer, a silence may be chance


def unevenness_ms(arrivals: Sparse, series: int, edges_ms: Array, since_ms: int) -> Array:
    """For each series, its longest recent pause, or the most time's worth of labels that came in one job."""
    size = len(edges_ms) - 1
    counts = np.bincount(arrivals.series * size + arrivals.cohorts, arrivals.amounts, series * size)
    widths_ms = np.diff(edges_ms.clip(since_ms)) * (edges_ms[1:] > edges_ms[-1] - RECENT_MS)
    counts = counts.reshape(series, size).clip(0) * (widths_ms > 0)
    gaps_ms = widths_ms.sum() / np.maximum(counts.sum(axis=1), 1)
    due = widths_ms / np.maximum(gaps_ms[:, None], 1e-9)
    jobs = _largest_run(counts, counts > JOB_RATE * due + CHANCE * (np.sqrt(due) + 1))
    pauses = _largest_run(due, (counts == 0) & (counts.cumsum(axis=1) > 0))
    return np.asarray(gaps_ms * np.maximum(jobs, pauses * (pauses >= DUE_IN_A_PAUSE)))


def _largest_run(amounts: Array, wanted: Array) -> Array:
    """For each row, the largest sum over wanted neighbours."""
    so_far = (amounts * wanted).cumsum(axis=1)
    return np.asarray((so_far - np.maximum.accumulate(np.where(wanted, 0, so_far), axis=1)).max(axis=1))
