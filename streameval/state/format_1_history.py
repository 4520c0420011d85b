"""
Dates the history of a join in checkpoint format 1 by its predictions. `Rows.buckets` has times here.

With `default` a pair's time is a wait after its prediction's, and with `time_by: prediction` it is the same.
Otherwise it is the label's, and only stretches much longer than the delays are a fair sample.
"""

from typing import NamedTuple

import numpy as np

from streameval.core.cohorts.cells import FN, FP, Measure
from streameval.core.cohorts.line import Rows
from streameval.core.cohorts.view import CohortView
from streameval.core.drops.change_points import EVIDENCE, HITS, KIND, TRIALS, find_drop
from streameval.core.drops.readings import exact_readings
from streameval.core.join.joiner import Joiner
from streameval.core.join.rules import DELAY_EDGES_MS, NO_DEFAULT
from streameval.core.monitor import Monitor
from streameval.core.sums import keys
from streameval.core.sums.table import SumTable
from streameval.core.windows.history import floored
from streameval.kernels.arrays import FOREVER, NEVER, Array
from streameval.normalise.codes import NO_MODEL

Spans = dict[int, tuple[int, int, int]]
MAX_STRAYS = 1 / 8  # the share of a stretch's pairs that may belong to the one before or after
STRAGGLERS = 0.05  # labels that may be slower still, as a share of the mistakes


class Fall(NamedTuple):
    began_ms: int
    size: float


def are_pairs(labels: Rows) -> Array:
    """The rows that together count each pair once."""
    return np.asarray((labels.measures == Measure.DELAYS) & (labels.outcomes != FN))


def _first_fall(labels: Rows, spans: Spans, monitor: Monitor, edges: Array) -> Fall:
    """The earliest drop that the old history shows."""
    table, names = SumTable(), monitor.normaliser.models.by_code()
    table.add(labels.buckets, labels.keys, labels.amounts)
    view = CohortView(monitor.counts.now_ms, edges[1:], dict(table.drain()), names, spans, None)
    found = []
    for line in map(view.line, filter(view.__contains__, spans)):
        reported = monitor.task.reports(line.classes)
        for readings in np.concatenate([by_class[reported] for by_class in exact_readings(line).values()]):
            if (fall := find_drop(readings, EVIDENCE, 0.0)[0]) >= 0:
                before, since = (part.sum(axis=1) for part in np.split(readings[KIND], [fall], axis=1))
                size = before[HITS] / before[TRIALS] - since[HITS] / since[TRIALS]
                found.append(Fall(int(line.starts_ms[fall]), float(size)))
    return min(found, default=Fall(NEVER, 0))


def prediction_spans(spans: Spans, joiner: Joiner) -> dict[int, tuple[int, int]]:
    """Of the forgotten predictions, from those of all pairs."""
    shift_ms, horizon_ms = _shift_ms(joiner), _horizon_ms(joiner)
    return {
        model: (min(first_ms - shift_ms, horizon_ms), min(last_ms - shift_ms, horizon_ms))
        for model, (first_ms, last_ms, _) in spans.items()
    }


def by_cohort(every: Rows, forgotten: Rows, spans: Spans, monitor: Monitor, edges: Array) -> Rows:
    """Of `every` label, those of `forgotten` predictions. What cannot be dated is left out."""
    joiner, names, parts = monitor.joiner, monitor.normaliser.models.by_code(), [forgotten.take(slice(0))]
    assert joiner
    firsts_ms = np.full(NO_MODEL, NEVER)
    firsts_ms[list(spans)] = [first_ms for first_ms, _ in prediction_spans(spans, joiner).values()]
    for name in {names[code][0] for code in spans}:
        versions = [code for code in spans if names[code][0] == name]
        whole, labels = (one.take(np.isin(keys.model_of(one.keys), versions)) for one in (every, forgotten))
        if len(labels.keys):
            fall = _first_fall(whole, spans, monitor, edges)
            parts.append(_dated(labels, firsts_ms, fall, joiner, edges))
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _dated(labels: Rows, firsts_ms: Array, fall: Fall, joiner: Joiner, edges: Array) -> Rows:
    """Of the versions of one model. `firsts_ms` is by code."""
    times = np.minimum(labels.buckets - _shift_ms(joiner), _horizon_ms(joiner))
    fall_edge_ms, fallen_ms = floored(
        np.maximum(fall.began_ms - np.array([0, _shift_ms(joiner)]), NEVER), edges
    )
    if joiner.spec.default == NO_DEFAULT and not joiner.spec.by_prediction:
        delay_ms = _delay_ms(labels, joiner)
        starts = _stretches(labels._replace(buckets=times), edges, delay_ms, Fall(fall_edge_ms, fall.size))
        if not starts:
            return labels.take(slice(0))
        times = floored(times.clip(starts[0]), np.array(starts))
    times = np.maximum(times, firsts_ms[keys.model_of(labels.keys)])
    # A wait ago, one cohort may be wider than the whole old history. What came before a fall must stay apart.
    before = labels.buckets < fall_edge_ms
    return labels._replace(buckets=np.where(before, np.minimum(times, fallen_ms - 1), times))


def _shift_ms(joiner: Joiner) -> int:
    return 0 if joiner.spec.default == NO_DEFAULT else joiner.spec.wait_ms


def _horizon_ms(joiner: Joiner) -> int:
    """No forgotten prediction is later."""
    return int(joiner.state["settled_ms"] - joiner.state["keep_ms"])


def _delay_ms(labels: Rows, joiner: Joiner) -> int:
    """Within which nearly all labels came. Outcomes are not known, so the slowest may all be mistakes."""
    pairs = labels.take(are_pairs(labels))
    mistakes = pairs.amounts[pairs.outcomes == FP].sum() / max(pairs.amounts.sum(), 1e-9)
    slower = joiner.delays.sum() - joiner.delays.cumsum()
    bucket = int(np.argmax(slower <= STRAGGLERS * mistakes * joiner.delays.sum()))
    return min(joiner.spec.wait_ms, (*DELAY_EDGES_MS, FOREVER)[bucket])


def _stretches(labels: Rows, edges: Array, delay_ms: int, fall: Fall) -> list[int]:
    """
    The starts of stretches that each hold far more pairs than were on their way at either end.

    Length would not do, as a quiet night may hold little but the day's slow labels. The first takes the rest.
    """
    pairs = labels.take(are_pairs(labels))
    volumes = np.bincount(np.searchsorted(edges, pairs.buckets, "right") - 1, pairs.amounts, len(edges))[:-1]
    if not len(held := np.flatnonzero(volumes)):
        return []
    on_their_way = volumes / np.diff(edges.astype(float)) * delay_ms  # at the end of each bucket
    starts, end = [], held[-1]
    for start in range(held[-1], held[0] - 1, -1):
        # Pairs that stray across an end cannot feign a fall that is larger than their share.
        at_fall = fall.began_ms in (edges[start], edges[end + 1] if start == held[0] else None)
        share = max(MAX_STRAYS, fall.size * at_fall)
        if share * volumes[start : end + 1].sum() > on_their_way[[start - 1, end]].max():
            starts.append(int(edges[start]))
            end = start - 1
    return [int(edges[held[0]]), *starts[-2::-1]] if starts else []
