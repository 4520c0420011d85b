"""
Whether ids match. Labels that come days late have no partner among the newest predictions, so that alone
proves nothing: older records are searched, and the ids' shapes compared.
"""

from collections.abc import Iterator

from streameval.commands.check.findings import Finding, fault
from streameval.commands.check.trial import Trial
from streameval.commands.sampling.ids import difference, shared_ids
from streameval.commands.sampling.search import Search
from streameval.config.durations import describe_duration, duration_above
from streameval.kernels.arrays import FOREVER

SEARCH_SECONDS = 3.0  # for each side


def check_ids(trial: Trial) -> Iterator[Finding]:
    labels, joiner = trial.config.labels, trial.monitor.joiner
    if not (labels and joiner and trial.predictions.rows.size and trial.labels.rows.size):
        return
    if matched := joiner.counters()["matched_labels"]:
        yield Finding("ok", f"ids match: {matched:,} sampled labels found their prediction in the sample")
        return
    searches = []
    for side, other in ((trial.predictions, trial.labels), (trial.labels, trial.predictions)):
        search = trial.search(side, other.rows, SEARCH_SECONDS, lambda one: one.gap_ms <= labels.wait_ms)
        searches.append(search)
        if search.gap_ms <= labels.wait_ms:
            gap = describe_duration(search.gap_ms)
            yield Finding("ok", f"ids match: older {side.name} have sampled ids, from {gap} apart")
            return
    if (gap_ms := min(search.gap_ms for search in searches)) < FOREVER:
        needed = (trial.delays and trial.delays.wait) or duration_above(gap_ms)
        yield fault(
            searches[0].finished,
            f"ids match, but the closest two events found are {describe_duration(gap_ms)} apart, and "
            f"`labels.wait` is {labels.wait}. Raise it to {needed} or more",
        )
    else:
        yield _never_matched(trial, searches[0])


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
