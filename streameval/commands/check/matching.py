"""
Whether ids match. Labels that come days late have no partner among the newest predictions, so that alone
proves nothing: older records are searched, and the ids' shapes compared.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streameval.commands.check.findings import Finding, fault
from streameval.commands.check.trial import SampledSide, Trial
from streameval.commands.sampling.ids import difference, shared_ids
from streameval.commands.sampling.topics import SAMPLE_RECORDS, newest
from streameval.config.durations import describe_duration, duration_above
from streameval.kernels.arrays import FOREVER
from streameval.normalise.columns import Columns
from streameval.sources.records import Records

SEARCH_SECONDS = 3.0  # for each side


@dataclass
class Search:
    """Of one side's topic, for the ids that were sampled from the other."""

    records: int = 0
    finished: bool = False
    oldest_ms: int = FOREVER
    gap_ms: int = FOREVER  # the shortest between two events with one id

    def look(self, rows: Columns, wanted: Columns) -> None:
        """`wanted` is sorted by id."""
        self.oldest_ms = int(rows["time"].min(initial=self.oldest_ms))
        places = np.searchsorted(wanted["id"], rows["id"]).clip(max=wanted.size - 1)
        gaps = np.abs(wanted["time"][places] - rows["time"])[wanted["id"][places] == rows["id"]]
        self.gap_ms = int(gaps.min(initial=self.gap_ms))


def check_ids(trial: Trial) -> Iterator[Finding]:
    labels, joiner = trial.config.labels, trial.monitor.joiner
    if not (labels and joiner and trial.predictions.rows.size and trial.labels.rows.size):
        return
    if matched := joiner.counters()["matched_labels"]:
        yield Finding("ok", f"ids match: {matched:,} sampled labels found their prediction in the sample")
        return
    searches = []
    for side, other in ((trial.predictions, trial.labels), (trial.labels, trial.predictions)):
        searches.append(search := _search(trial, side, other.rows, labels.wait_ms))
        if search.gap_ms <= labels.wait_ms:
            gap = describe_duration(search.gap_ms)
            yield Finding("ok", f"ids match: older {side.name} have sampled ids, from {gap} apart")
            return
    if (gap_ms := min(search.gap_ms for search in searches)) < FOREVER:
        yield fault(
            searches[0].finished,
            f"ids match, but the closest two events found are {describe_duration(gap_ms)} apart, and "
            f"`labels.wait` is {labels.wait}. Raise it to {duration_above(gap_ms)} or more",
        )
    else:
        yield _never_matched(trial, searches[0])


def _search(trial: Trial, side: SampledSide, wanted: Columns, wait_ms: int) -> Search:
    """Backwards from the sample, in ever longer steps."""
    wanted, sample = wanted.take(np.argsort(wanted["id"])), side.topic.sample
    search, deadline = Search(len(sample)), time.monotonic() + SEARCH_SECONDS
    search.look(side.rows, wanted)
    spans, step = sample.spans, SAMPLE_RECORDS
    while any((left := {n: range(held.start, spans[n].start) for n, held in sample.held.items()}).values()):
        spans = newest(left, step := 4 * step)
        try:
            for records in side.topic.read(spans, deadline):
                if isinstance(records, Records):
                    batch = trial.decoders[records.topic].decode(records)
                    search.records += len(records)
                    if rows := side.pick(trial.normaliser.normalise(batch, trial.now_ms)):
                        search.look(rows, wanted)
                if search.gap_ms <= wait_ms:
                    return search
        except TimeoutError:
            return search
    search.finished = not sample.cut_short
    return search


def _never_matched(trial: Trial, search: Search) -> Finding:
    config, labels = trial.config, trial.config.labels
    assert labels
    extent = "all" if search.finished else "the newest"
    fact = (
        f"none of {trial.labels.rows.size:,} sampled labels has its id in {extent} {search.records:,} "
        f"records of {config.topic}"
    )
    paths = config.fields.id, labels.fields.id
    fix = f"`fields.id` ({paths[0]}) and `labels.fields.id` ({paths[1]}) must hold the same id, spelt alike"
    better = shared_ids(trial.surveys[config.topic], trial.surveys[labels.topic])
    if better and len(trial.topics) > 1 and (better[0].path, better[1].path) != paths:
        fix += f". {better[0].path} and {better[1].path} have values in common"
    if unlike := difference(trial.values(config.topic, paths[0]), trial.values(labels.topic, paths[1])):
        return Finding("error", f"the ids never match: {fact}, and {unlike}. {fix}")
    if search.finished and search.oldest_ms <= trial.labels.rows["time"].max() - labels.wait_ms:
        return Finding(
            "error", f"the ids never match: {fact}, which go back further than `labels.wait`. {fix}"
        )
    reach = describe_duration(trial.now_ms - search.oldest_ms)
    return Finding(
        "warning",
        f"{fact}, which go back {reach}. Either the ids never match, or these labels are for older "
        f"predictions: the ids look alike, so this cannot be told yet. {fix}",
    )
