"""Findings about classes and scores that make the figures meaningless."""

from collections.abc import Iterator

import numpy as np

from streameval.commands.check.findings import Finding, commonest, fault
from streameval.commands.check.trial import Trial
from streameval.config.spelling import quoted
from streameval.normalise.codes import POSITIVE

ENOUGH = 20  # events of one kind, to tell a pattern from chance


def check_positive(trial: Trial) -> Iterator[Finding]:
    config = trial.config
    label = config.labels.fields.label if config.labels else config.fields.label
    seen = trial.values(config.topic, config.fields.prediction) + trial.values(config.topics[-1], label)
    if not config.positive_names or not seen or any(map(config.is_positive, seen)):
        return
    negative = trial.normaliser.classes.names()[1 - POSITIVE]
    others = {name.casefold() for name in seen} - {name.casefold() for name in config.negative or [negative]}
    advice = "Set `positive` to one of them" if others else "Correct `positive`, unless that class is so rare"
    positive = " or ".join(map(quoted, config.positive))
    text = f"the positive class {positive} never occurs in the sample, which has {commonest(seen)}. {advice}"
    yield fault(bool(others) and len(seen) > 1, text)


def check_labels(trial: Trial) -> Iterator[Finding]:
    config, labels, classes = trial.config, trial.config.labels, trial.classes(trial.labels)
    if len(classes) != 1 or classes.total() < 2:
        return
    [(name, count)] = classes.items()
    text = f"all {count:,} sampled labels are one class, {quoted(name)}"
    if labels and labels.default is not None:
        if labels.default.casefold() == name.casefold():
            yield Finding("warning", f"{text}, and so is `labels.default`. Should that be the other class?")
    elif labels and config.positive_names and config.is_positive(name):
        yield fault(
            count >= ENOUGH,
            f"{text}, so precision could only be 1. If only positives are reported, set `labels.default` "
            "to the negative class",
        )
    else:
        key = "labels.fields.label" if labels else "fields.label"
        yield Finding("warning", f"{text}, so the figures say little. Check that `{key}` is the ground truth")


def check_scores(trial: Trial) -> Iterator[Finding]:
    config, rows = trial.config, trial.predictions.rows
    if "score" not in rows:
        return
    scores = rows["score"][(rows["score"] != 0) | np.signbit(rows["score"])]  # 0.0 stands for none
    low, high = config.score_range
    if unusable := int(np.isnan(scores).sum()):
        text = f"{unusable:,} of {len(scores):,} scores are not numbers from {low:g} to {high:g}"
        yield Finding("warning", f"{text}, so their pairs count without them. Set `score_range`")
    scores = scores[~np.isnan(scores)]
    if trial.has(config.topic, config.fields.prediction) or not len(scores):
        return
    span = f"the {len(scores):,} sampled run from {scores.min() + 0:g} to {scores.max() + 0:g}"
    threshold, actual = config.score_threshold, trial.labels.rows["actual"]
    # In a join, labels may be about other predictions than those sampled.
    alike = not config.labels or trial.whole
    if scores.max() < threshold:
        yield fault(
            alike and (actual == POSITIVE).sum() >= ENOUGH,
            f"scores never reach the threshold {threshold:g}: {span}, so recall is 0. Lower `threshold`",
        )
    elif scores.min() >= threshold:
        yield fault(
            alike and (actual != POSITIVE).sum() >= ENOUGH,
            f"scores are never under the threshold {threshold:g}: {span}, so every event is called positive. "
            "Raise `threshold`, or name the predicted class in `fields.prediction`",
        )
