"""Findings for the figures that the daemon would withhold, in its own words."""

from collections.abc import Iterator

from streameval.core.causes import SCORES
from streameval.inspection.findings import Finding, fault
from streameval.inspection.trial import Trial


def check_figures(trial: Trial) -> Iterator[Finding]:
    verdicts = trial.monitor.snapshot(trial.now_ms).withheld
    for one in dict.fromkeys(one for found in verdicts.values() for one in found):
        yield fault(one.figures != (SCORES,), one.sentence)
