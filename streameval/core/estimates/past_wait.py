"""
Estimates the share of each outcome's labels that come after `labels.wait`, and so are lost.

A delay curve ends at the wait. A log-normal tail is fitted to its last few octaves, and followed beyond.
"""

import math

import numpy as np

from streameval.core.cohorts.cells import BINS_AN_OCTAVE, PREDICTED
from streameval.core.cohorts.maturing import Maturing
from streameval.kernels.arrays import Array

FITTED_BINS = 3 * BINS_AN_OCTAVE
SCORES, SIGMAS = np.arange(-3, 4.01, 0.05), np.geomspace(0.2, 3, 24)  # the wait's normal score; the spread
PLAUSIBLE = 3.0  # how far under the best a fit's log-likelihood may be
_STEPS = np.arange(-40, 5, 0.01)
_LOG_NORMAL_SHARES = np.log([max(1e-300, math.erfc(-one / math.sqrt(2)) / 2) for one in _STEPS])


def lost_shares(maturing: Maturing) -> Array | None:
    """By outcome and class: the least that is plausible. None until a whole wait has been seen."""
    curves = maturing.curves
    if not maturing.whole_wait_seen or len(curves.edges_ms) <= FITTED_BINS + 1:
        return None
    shares, units = curves.shares[:, -FITTED_BINS - 1 :], maturing.units.reshape(-1, 1)
    added, so_far = (one[:, -FITTED_BINS:].clip(0) / units for one in (curves.added, curves.so_far))
    earlier = (so_far * (1 - shares[:, :1] / np.maximum(shares[:, 1:], 1e-9)) - added).clip(0)
    logs = np.log(curves.edges_ms[-FITTED_BINS - 1 :] / curves.edges_ms[-1])
    scores = (SCORES[:, None, None] + logs / SIGMAS[:, None]).reshape(-1, FITTED_BINS + 1)
    fitted = np.exp(np.interp(scores, _STEPS, _LOG_NORMAL_SHARES))
    within = np.maximum(fitted[:, 1:] - fitted[:, :1], 1e-300)
    hazards = (np.diff(fitted) / within).clip(1e-9, 1 - 1e-9)
    fits = added @ np.log(hazards).T + earlier @ np.log1p(-hazards).T
    beyond = np.where(
        fits >= fits.max(axis=1, keepdims=True) - PLAUSIBLE, (1 - fitted[:, -1]) / within[:, -1], np.inf
    )
    lost = (beyond.min(axis=1) * (1 - shares[:, 0])).reshape(maturing.implied.shape)
    # A label that comes too late finds no prediction, so there can be no more than such labels.
    old = maturing.read_ms - maturing.line.ends_ms > maturing.labelling.wait_ms
    labels = maturing.labelled[:, :, old].sum(axis=2) / maturing.units
    lost = np.minimum(lost, maturing.labelling.unmatched_labels / np.maximum(labels, 1))
    return np.asarray(np.where(maturing.implied | (labels == 0), np.nan, lost / (1 + lost))[:PREDICTED])
