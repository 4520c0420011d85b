"""Decides a join's waiting predictions again from their scores, after `threshold` has changed."""

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.join.ledger import LABEL
from streameval.core.tasks.binary.scores import usable_scores
from streameval.kernels.arrays import Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import BY_MODEL, BY_SCORE, DECIDED, Columns


def decide_again(chunks: list[Columns], old_threshold: float, config: MonitorConfig) -> None:
    """Format 1 does not say which came from their score. Those do whose version shows no sign of deciding."""
    scored = [
        (one, (one[DECIDED] if DECIDED in one else np.zeros(one.size))) for one in chunks if "score" in one
    ]
    deciding: set[int] = set()
    for chunk, decided in scored:
        differs = _has_score(chunk) & (chunk["value"] != (chunk["score"] >= old_threshold))
        deciding.update(chunk["model"][differs | (decided == BY_MODEL)].tolist())
    for chunk, decided in scored:
        by_score = (decided == BY_SCORE) | (decided == 0) & ~np.isin(chunk["model"], list(deciding))
        again = chunk["score"] >= config.score_threshold
        chunk["value"] = np.where(by_score & _has_score(chunk), again, chunk["value"])


def _has_score(events: Columns) -> Array:
    usable = usable_scores(events["score"])
    usable &= (events["model"] != LABEL) & (events["value"] != OTHER)
    return usable
