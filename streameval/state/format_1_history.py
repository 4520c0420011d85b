"""
Dates the history of a join in checkpoint format 1 by its predictions. `Rows.buckets` has times here.

With `default` a pair's time is a wait after its prediction's, and with `time_by: prediction` it is the same.
Otherwise it is the label's, and only stretches much longer than the delays are a fair sample.
"""

import numpy as np

from streameval.core.cohorts.cells import FN, FP, Measure
from streameval.core.cohorts.line import Rows
from streameval.core.cohorts.view import CohortView
from streameval.core.drops.change_points import EVIDENCE, find_drop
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
STRETCH_DELAYS = 8  # so that about an eighth of a stretch's mistakes, at worst, belong to another
STRAGGLERS = 0.05  # labels that may be slower still, as a share of the mistakes


def are_pairs(labels: Rows) -> Array:
    """The rows that together count each pair once."""
    return np.asarray((labels.measures == Measure.DELAYS) & (labels.outcomes != FN))


def falls_ms(labels: Rows, spans: Spans, monitor: Monitor, edges: Array) -> dict[int, int]:
    """For each version in a drop that the old history shows, and its ancestors: when that began."""
    table, names = SumTable(), monitor.normaliser.models.by_code()
    table.add(labels.buckets, labels.keys, labels.amounts)
    view = CohortView(monitor.counts.now_ms, edges[1:], dict(table.drain()), names, spans, None)
    found: dict[int, int] = {}
    for line in map(view.line, filter(view.__contains__, spans)):
        reported = monitor.task.reports(line.classes)
        for readings in np.concatenate([by_class[reported] for by_class in exact_readings(line).values()]):
            if (fall := find_drop(readings, EVIDENCE, 0.0)[0]) >= 0:
                for code in set(line.versions.tolist()):
                    found[code] = min(found.get(code, FOREVER), int(line.starts_ms[fall]))
    return found


def prediction_spans(spans: Spans, joiner: Joiner) -> dict[int, tuple[int, int]]:
    """Of the forgotten predictions, from those of all pairs."""
    shift_ms, horizon_ms = _shift_ms(joiner), _horizon_ms(joiner)
    return {
        model: (min(first_ms - shift_ms, horizon_ms), min(last_ms - shift_ms, horizon_ms))
        for model, (first_ms, last_ms, _) in spans.items()
    }


def by_cohort(labels: Rows, spans: Spans, falls: dict[int, int], joiner: Joiner, edges: Array) -> Rows:
    """`labels` are those of forgotten predictions. What cannot be dated is left out."""
    if not len(labels.keys):
        return labels
    times = np.minimum(labels.buckets - _shift_ms(joiner), _horizon_ms(joiner))
    if joiner.spec.default == NO_DEFAULT and not joiner.spec.by_prediction:
        starts = _stretches(np.unique(times), _horizon_ms(joiner), STRETCH_DELAYS * _delay_ms(labels, joiner))
        if not starts:
            return labels.take(slice(0))
        times = floored(times, np.array(starts))
    firsts_ms, fell_ms = np.full((2, NO_MODEL), NEVER)
    for model, (first_ms, _) in prediction_spans(spans, joiner).items():
        firsts_ms[model], fell_ms[model] = first_ms, falls.get(model, NEVER)
    models = keys.model_of(labels.keys)
    times = np.maximum(times, firsts_ms[models])
    # A wait ago, one cohort may be wider than the whole old history. What came before a fall must stay apart.
    fallen_ms = floored(np.maximum(fell_ms[models] - _shift_ms(joiner), NEVER), edges)
    before = labels.buckets < floored(fell_ms[models], edges)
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


def _stretches(times: Array, end_ms: int, length_ms: int) -> list[int]:
    """Those of the sorted `times` that start stretches of at least that length. The first takes the rest."""
    starts = [end_ms]
    for time in times[::-1].tolist():
        if starts[-1] - time >= length_ms:
            starts.append(time)
    return [int(times[0]), *starts[-2:0:-1]] if len(starts) > 1 else []
