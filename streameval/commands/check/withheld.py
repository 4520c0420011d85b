"""Findings for the figures that the daemon would withhold, in its own words."""

from collections.abc import Iterator

from streameval.commands.check.findings import Finding, fault
from streameval.commands.check.trial import Trial
from streameval.core.losses.causes import SCORES


def check_figures(trial: Trial) -> Iterator[Finding]:
    verdicts = trial.monitor.snapshot(trial.now_ms).withheld
    for one in dict.fromkeys(one for found in verdicts.values() for one in found):
        yield fault(one.figures != (SCORES,), one.sentence)
