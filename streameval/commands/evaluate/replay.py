"""
Works out when the daemon would have flagged a drop in a file's events.

The daemon's own detector looks at a timeline's cohorts at a number of moments, which a budget sets.
"""

from dataclasses import dataclass, replace

from streameval.commands.evaluate.steps import MIN_STEPS
from streameval.commands.evaluate.timelines import Timeline
from streameval.core.cohorts.view import CohortView
from streameval.core.drops.detection import drop_statuses
from streameval.core.snapshot import Snapshot
from streameval.core.standing import Drop, Standing

MAX_CHECKS = 1000
MAX_LATE_CHECKS = 200  # each must learn the delays anew
MAX_CHECKED_CELLS = 100  # with more cells in the confusion matrices, there are fewer checks


@dataclass
class Alert:
    model: str
    version: str
    class_name: str
    rate: str
    drop: Drop  # as it stood when it was first flagged
    fired_ms: int
    cleared_ms: int | None = None


@dataclass(frozen=True)
class Replay:
    alerts: list[Alert]
    checks: int
    step_ms: int
    history_ms: int
    late_labels: bool  # whether each label came at its own time, and not with its prediction


def replay(timeline: Timeline, final: Snapshot, cells: int, end_ms: int) -> Replay:
    """`cells` is the size of the confusion matrices."""
    late_labels = bool(timeline.cohorts.wait_ms)
    checks = (
        (MAX_LATE_CHECKS if late_labels else MAX_CHECKS) * MAX_CHECKED_CELLS // max(MAX_CHECKED_CELLS, cells)
    )
    moments = timeline.steps.moments(max(MIN_STEPS, checks), end_ms)
    final = replace(final, standing=(Standing(),))
    alerts: list[Alert] = []
    firing: dict[tuple[str, str, str, str], Alert] = {}
    for cohorts in timeline.play(moments):
        flagged = {
            (status.model, status.version, status.class_name, rate): drop
            for status in drop_statuses(_as_of(cohorts, final))
            for rate, drop in status.drops.items()
            if drop
        }
        for series in firing.keys() - flagged:
            firing.pop(series).cleared_ms = cohorts.now_ms
        for series in sorted(flagged.keys() - firing):
            firing[series] = Alert(*series, flagged[series], cohorts.now_ms)
            alerts.append(firing[series])
    return Replay(
        alerts, len(moments), timeline.steps.length_ms, timeline.cohorts.history.length_ms, late_labels
    )


def _as_of(cohorts: CohortView, final: Snapshot) -> Snapshot:
    """Only as far as drop detection reads it."""
    models = {code: name for code, name in final.models.items() if code in cohorts.spans}
    return replace(final, now_ms=cohorts.now_ms, cohorts=cohorts, models=models, traffic=cohorts.spans)
