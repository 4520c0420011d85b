"""Gathers what late labels mean for one model version, for the page's API."""

import math
from dataclasses import replace

import numpy as np

from streameval.core.cohorts.cells import PREDICTED
from streameval.core.cohorts.maturing import Maturing
from streameval.core.estimates.forecast import SIDES
from streameval.core.estimates.outlook import Outlook
from streameval.core.figures.confusion import Figures
from streameval.core.late import MAX_BIAS, past_wait_shares
from streameval.core.losses.causes import RATIOS
from streameval.core.saving import Json
from streameval.core.snapshot import Snapshot
from streameval.core.trend import Point
from streameval.kernels.arrays import Array

MOST_SPREAD = 0.25  # the most that a ratio moves, for each relative change in one of its counts


def estimates_waiting(snapshot: Snapshot, model: int) -> bool:
    """Whether the slowest labels are yet to be seen."""
    maturing = _maturing(snapshot, model)
    return bool(maturing and not _outlook(snapshot, maturing).settled)


def labels_past_wait(snapshot: Snapshot, model: int) -> list[Json]:
    """The largest share first."""
    shares = past_wait_shares(replace(snapshot, models={model: snapshot.models[model]}))
    rows: list[Json] = [
        {"class": name, "outcome": outcome, "share": share} for _, (name, outcome), share in shares
    ]
    return sorted(rows, key=lambda row: -row["share"])


def provisional_figures(snapshot: Snapshot, model: int, points: list[Point]) -> list[list[str]]:
    """For each point of a trend, those that missing labels may bias. A default leaves none missing."""
    maturing = _maturing(snapshot, model)
    if not maturing or maturing.labelling.defaults or not points:
        return [[] for _ in points]
    if not (outlook := _outlook(snapshot, maturing)).settled:
        return [list(RATIOS) for _ in points]
    _, by_selection = outlook.biases(maturing.labelling.wait_ms, snapshot.task.confusion({}))
    sampled = _moved(by_selection)
    biased = (sampled | _moved(_by_delay(snapshot, maturing, point)) for point in points)
    return [[name for name in RATIOS if name in names] for names in biased]


def _maturing(snapshot: Snapshot, model: int) -> Maturing | None:
    cohorts = snapshot.cohorts
    return cohorts.maturing(model) if cohorts.labelling and model in cohorts else None


def _outlook(snapshot: Snapshot, maturing: Maturing) -> Outlook:
    return Outlook(maturing, snapshot.task.headline_classes, snapshot.task.estimable, snapshot.weighted)


def _moved(biases: Figures) -> set[str]:
    moved = {name for name, bias in biases.items() if bias is None or bias > MAX_BIAS}
    # Macro averages are made from the same pairs, and cannot be judged on their own.
    return moved and moved | (set(RATIOS) - biases.keys())


def _by_delay(snapshot: Snapshot, maturing: Maturing, point: Point) -> Figures:
    """How far delay alone would move each figure, in a model that never changed. None is any distance."""
    line, headline = maturing.line, snapshot.task.headline_classes
    if maturing.labelling.by_prediction:
        shares = maturing.likely * ((line.ends_ms >= point.start_ms) & (line.starts_ms <= point.end_ms))
    else:
        unshifted = np.zeros(maturing.implied.size)
        shares = maturing.shares_at(point.end_ms, unshifted) - maturing.shares_at(point.start_ms, unshifted)
    usual = maturing.usual[SIDES][:, :, None] * maturing.predicted * line.own
    due = usual * shares[SIDES].clip(0)
    fair = usual * due.sum(axis=(0, 1)) / np.maximum(usual.sum(axis=(0, 1)), 1e-9)
    groups = np.array([*(line.classes == code for code in headline), ~np.isin(line.classes, headline)])

    def figures(pairs: Array) -> Figures:
        return snapshot.task.estimable(*pairs.sum(axis=2) @ groups.T)

    # By label time, the number of each class that was predicted just then adds noise, which is no bias.
    sizes = (fair.sum(axis=(0, 2)) / maturing.units[PREDICTED]) @ groups.T
    noise = 0 if maturing.labelling.by_prediction else MOST_SPREAD / math.sqrt(max(1, sizes.min()))
    late, unbiased = figures(due), figures(fair)
    return {
        name: None if (other := late[name]) is None else abs(value - other) - noise
        for name, value in unbiased.items()
        if value is not None
    }
