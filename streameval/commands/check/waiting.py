"""Whether `labels.wait` is long enough for every outcome. Losing one outcome's labels biases every ratio."""

import math
from collections.abc import Iterator

from streameval.commands.check.findings import Finding, fault
from streameval.commands.check.trial import Trial
from streameval.commands.sampling.delays import Delays
from streameval.config.durations import describe_duration

MAX_LOST = 0.05
SURE_Z = 2.33  # 99%, one-sided


def check_wait(trial: Trial) -> Iterator[Finding]:
    # If no label found its prediction, the check of ids has said so.
    if trial.config.labels and trial.delays and trial.delays.outcomes:
        yield from judge(trial.delays, trial.config.labels.wait, trial.config.labels.wait_ms)


def judge(delays: Delays, wait: str, wait_ms: int) -> Iterator[Finding]:
    doubts, sound = delays.doubts(wait_ms), True
    for one in delays.outcomes:
        lost, size = one.lost(wait_ms), len(one.delays_ms)
        if one.enough and lost > MAX_LOST * size:
            sound = False
            # Doubts hide only slow labels, so they do not excuse a loss that was seen.
            yield fault(
                lost > MAX_LOST * size + SURE_Z * math.sqrt(size * MAX_LOST * (1 - MAX_LOST)),
                f"`labels.wait`, {wait}, loses {lost / size:.0%} of the labels of {one.name} ({lost:,} of "
                f"{size:,}; their median delay is {describe_duration(one.median_ms)}), which biases the "
                f"figures. Set it to {delays.wait}{' or more' if doubts else ''}",
            )
    if doubts:
        yield Finding("warning", f"{delays.summary()}. The wait needed is not sure: {'; '.join(doubts)}")
    elif sound:
        needed = delays.wait_at_least(wait)
        advice = f"{wait}, covers that" if needed == wait else f"{wait}, loses few; {needed} would cover that"
        yield Finding("ok", f"{delays.summary()}. `labels.wait`, {advice}")
