"""Compares two distributions of scores, each counted in bands of equal width."""

import numpy as np

from streameval.kernels.arrays import Array

SCORE_BANDS = 10
MIN_SCORES = 200  # on each side. With fewer, chance alone often passes 0.1


def population_stability_index(now: Array, before: Array) -> float | None:
    """
    Half a score is added to each band, so that an empty one has a logarithm.

    >>> round(population_stability_index(np.array([800, 200]), np.array([500, 500])), 3)
    0.415
    """
    if min(now.sum(), before.sum()) < MIN_SCORES:
        return None
    new, old = ((counts + 0.5) / (counts + 0.5).sum() for counts in (now, before))
    return float((new - old) @ np.log(new / old))
