import numpy as np
import pytest

from streameval.config.durations import DAY_MS
from streameval.core.windows.history import History
from tests.support.driver import NOW_MS


@pytest.mark.parametrize("days", [1, 3650])
def test_edges_span_the_history_and_only_ever_disappear(days):
    history, now_ms = History(days * DAY_MS), NOW_MS
    for step_ms in (10 ** np.random.default_rng(0).uniform(0, 8, 500)).astype(int).tolist():
        old, new = history.edges(now_ms), history.edges(now_ms + step_ms)
        assert old[0] <= now_ms - history.length_ms < old[1]
        assert np.isin(new[new <= now_ms], old).all()
        now_ms += step_ms
