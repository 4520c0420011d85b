"""
Makes room under `limits.models`, by folding the cohorts of idle versions into those of their successors.
"""

from streameval.core.cohorts.record import Cohorts
from streameval.core.cohorts.view import CohortView


def keep_histories(cohorts: Cohorts, view: CohortView, in_use: set[int], room: int) -> set[int]:
    """
    Returns the idle versions that keep their codes: the latest, while no more than `room` are then taken.
    """
    idle = sorted(view.spans.keys() - in_use, key=lambda code: view.spans[code][1], reverse=True)
    kept = in_use | set(idle[: max(0, room - len(in_use))])
    if gone := view.spans.keys() - kept:
        for code in kept:
            ancestors = view.lineage(code).ancestors(code) if code in view else {}
            if ancestors and next(reversed(ancestors)) in gone:
                cohorts.fold(code, ancestors)
    cohorts.keep_models(kept)
    return kept - in_use
