"""
Gives a monitor that was restored from checkpoint format 1 the cohorts that this format lacked.

A join's remembered predictions are counted again, exactly. For earlier times there is the old history, less
the pairs of those predictions. It goes by the time of the pair, so `format_1_history.py` must date it anew.
"""

from functools import partial

import numpy as np

from streameval.core.cohorts import cells
from streameval.core.cohorts.cells import FP, MEASURE_SHIFT, OUTCOME_SHIFT, PREDICTED, TP, UNTIMED, Measure
from streameval.core.cohorts.line import Rows
from streameval.core.cohorts.record import Cohorts
from streameval.core.join.joiner import Joiner
from streameval.core.join.rules import NO_DEFAULT
from streameval.core.monitor import Monitor
from streameval.core.sums import keys
from streameval.core.sums.kinds import IN_HISTORY
from streameval.core.sums.table import SumTable
from streameval.core.sums.tallier import Tallier
from streameval.core.windows.history import floored
from streameval.kernels.arrays import FOREVER, NEVER, Array
from streameval.normalise.columns import SLICE_PREFIX, Columns
from streameval.state import format_1_history as old_history
from streameval.state.archive import StoredArchive
from streameval.state.format_1_history import Spans

ROUNDING = 1e-15  # what may be left when equal sums are subtracted
MAX_UNSEEN_HITS = 0.03


def rebuild_cohorts(monitor: Monitor, archive: StoredArchive) -> None:
    counts, joiner, cohorts = monitor.counts, monitor.joiner, monitor.new_cohorts()
    if (now_ms := counts.now_ms) == NEVER:
        return
    # The windows may have changed since, and with them the length of the history but not its edges.
    edges = np.append(NEVER, cohorts.history.edges(now_ms))
    held = SumTable()
    for start_ms, tally in counts.timed.history.buckets.items():
        held.add(floored(np.array([start_ms]), edges).repeat(len(tally)), tally.keys.copy(), tally.amounts)
    labels = _as_labels(held)
    spans = _spans_of(labels, counts.lifetimes.spans())
    if joiner:
        rest = _without(labels, _count_again(joiner, cohorts, edges, monitor))
        rest = rest.take(~np.isin(keys.model_of(rest.keys), _with_unseen_hits(monitor, cohorts)))
        labels = old_history.by_cohort(labels, rest, spans, monitor, edges)
        spans = _joined_spans(cohorts.spans(), _spans_of(labels, old_history.prediction_spans(spans, joiner)))
        labels = _with_predictions(labels, joiner)
    table = SumTable()
    table.add(labels.buckets, labels.keys, labels.amounts)
    cohorts.history.update(table.drain(), now_ms)
    buckets = [(start, archive.lend(tally.table)) for start, tally in cohorts.history.buckets.items()]
    rows = [[model, *span] for model, span in spans.items()]
    counts.cohorts.restore({"now_ms": now_ms, "buckets": buckets, "spans": rows}, archive)
    if joiner and spans:
        # Late pairs make a replaced version look busy, and its successor idle.
        pairs = counts.lifetimes.pairs[list(spans)].tolist()
        counts.lifetimes.restore({"models": [*spans], "pairs": pairs, "events": [*spans.values()]}, archive)


def _rows_of(table: SumTable) -> Rows:
    """`buckets` has their times, here and below."""
    parts = [(tally.keys, tally.amounts, np.full(len(tally), time)) for time, tally in table.drain()]
    none = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64)
    return Rows(*map(np.concatenate, zip(none, *parts, strict=True)))


def _as_labels(pairs: SumTable) -> Rows:
    rows, table = _rows_of(pairs), SumTable()
    rows = rows.take(keys.of_kinds(rows.keys, *IN_HISTORY) & (rows.buckets > NEVER))
    if len(rows.keys):
        cells.add_confusion(table, rows.buckets, rows.keys, rows.amounts)
    return _rows_of(table)


def _count_again(joiner: Joiner, cohorts: Cohorts, edges: Array, monitor: Monitor) -> Rows:
    """Adds the remembered predictions to the cohorts. Returns what their pairs added to the old history."""
    now_ms, tallier, table = monitor.counts.now_ms, Tallier(monitor.counts.tallier.weighted), SumTable()

    def paired(pairs: Columns) -> None:
        times = floored(pairs["time"], edges)
        unsliced = {name: pairs[name] for name in pairs if not name.startswith(SLICE_PREFIX)}
        tallier.add(table, times, times, Columns(unsliced))

    joiner.publish_again(
        partial(cohorts.add_predictions, now_ms=now_ms), paired, partial(cohorts.add_answers, now_ms=now_ms)
    )
    cohorts.bring_up_to(now_ms)
    return _as_labels(table)


def _without(labels: Rows, others: Rows) -> Rows:
    """Those of `others` that the history no longer held take nothing away."""
    table = SumTable()
    table.add(labels.buckets, labels.keys, labels.amounts)
    table.add(others.buckets, others.keys, -others.amounts)
    rest = _rows_of(table)
    return rest.take(rest.amounts > ROUNDING)


def _with_unseen_hits(monitor: Monitor, cohorts: Cohorts) -> list[int]:
    """
    The versions whose hits come later than the remembered predictions can teach.

    Drop detection leaves out such labels, but cannot where delays are unknown. That would look like a fall.
    """
    view, versions = monitor.cohort_view(cohorts), []
    for code in filter(view.__contains__, view.spans):
        maturing = view.maturing(code)
        line, telling = maturing.line, monitor.task.reports(maturing.line.classes) & ~maturing.implied[TP]
        hits = maturing.labelled[TP, telling].sum(axis=0)
        unseen = hits - maturing.seen[TP, telling].sum(axis=0)
        old = view.now_ms - line.starts_ms > maturing.curves.edges_ms[-1]
        if unseen.sum() > MAX_UNSEEN_HITS * hits[old].sum():
            name = view.names[code][0]
            versions += [other for other, (model, _) in view.names.items() if model == name]
    return versions


def _with_predictions(labels: Rows, joiner: Joiner) -> Rows:
    """Those that never got a label are known only as a share of all."""
    counters, rows = joiner.counters(), labels.take(np.isin(labels.outcomes, (TP, FP)))
    unlabelled = counters["expired"] / max(1, counters["labelled"]) * (joiner.spec.default == NO_DEFAULT)
    counted = rows.measures == Measure.DELAYS
    banded = np.where(counted, rows.keys & ~UNTIMED | Measure.BANDS << MEASURE_SHIFT, rows.keys)
    predictions = Rows(banded | PREDICTED << OUTCOME_SHIFT, rows.amounts * (1 + unlabelled), rows.buckets)
    parts = labels, rows._replace(keys=banded).take(counted), predictions
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _spans_of(labels: Rows, times_ms: dict[int, tuple[int, int]]) -> Spans:
    """Of the models that have any. One older than the history is taken to have been as busy before."""
    pairs, spans = labels.take(old_history.are_pairs(labels)), {}
    for model, (first_ms, last_ms) in times_ms.items():
        if len((own := pairs.take(keys.model_of(pairs.keys) == model)).keys):
            held_ms = last_ms - max(first_ms, int(own.buckets.min()))
            count = own.amounts.sum() * ((last_ms - first_ms) / held_ms if held_ms > 0 else 1)
            spans[model] = first_ms, last_ms, max(1, round(count))
    return spans


def _joined_spans(remembered: Spans, earlier: Spans) -> Spans:
    spans = dict(remembered)
    for model, (first_ms, last_ms, count) in earlier.items():
        later = spans.get(model, (FOREVER, NEVER, 0))
        spans[model] = min(first_ms, later[0]), max(last_ms, later[1]), count + later[2]
    return spans
