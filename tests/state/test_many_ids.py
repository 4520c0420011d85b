"""Enough ids to wrap the ring, grow the index and fill many segments, with restarts on the way."""

import numpy as np

from streameval.config import MonitorConfig
from streameval.core.join.segments import SEGMENT_ROWS
from streameval.core.monitor import Monitor
from streameval.core.results import results
from streameval.decode.batch import RawBatch
from streameval.decode.cells import INTEGER, Cells
from streameval.state.checkpoint import Checkpoints
from streameval.state.local import SqliteStore
from tests.support.driver import COUNTS, NOW_MS

STEP, STEPS = 70_001, 36  # ids a second, and seconds
CONFIG = MonitorConfig.model_validate(
    {
        "name": "many",
        "topic": "events",
        "windows": ["1h"],
        "labels": {"topic": "labels", "wait": "3s", "grace": "1s"},
        "limits": {"ids": 1_000_000},
    }
)


def feed(monitor, topic, now_ms, **columns):
    size = len(columns["id"])
    zeros = np.zeros(size, np.int64)
    cells = {path: Cells.missing(size) for path in monitor.normaliser.paths(topic)}
    for path, values in columns.items():
        cells[path] = Cells(np.full(size, INTEGER, np.uint8), values, zeros, np.zeros(0, np.uint8))
    assert not monitor.add(RawBatch(topic, zeros, np.arange(size), zeros + now_ms, cells, zeros == 0), now_ms)


def test_millions_of_ids_match_exactly(tmp_path):
    rng, store = np.random.default_rng(0), SqliteStore(tmp_path / "many.db")
    predicted, actual = rng.integers(2, size=(2, STEPS * STEP))
    lag = rng.choice([1, 2, 3, 4], len(actual))  # 4 is past the wait
    corrected = (lag == 1) & (rng.random(len(actual)) < 0.3)  # two seconds after its first label
    monitor = Monitor(CONFIG)
    checkpoints = Checkpoints(monitor, store)
    for second in range(STEPS + 4):
        now_ms = NOW_MS + 1000 * second
        ids = np.arange(max(0, second - 4) * STEP, min(second + 1, STEPS) * STEP)
        age = second - ids // STEP
        if len(new := ids[age == 0]):
            feed(monitor, "events", now_ms, id=new, prediction=predicted[new])
        if len(due := ids[(age == lag[ids]) | (age == 3) & corrected[ids]]):
            wrong = corrected[due] & (second - due // STEP == 1)
            feed(monitor, "labels", now_ms, id=due, label=actual[due] ^ wrong)
        monitor.advance(now_ms, now_ms)
        if second % 2:
            checkpoints.write(checkpoints.prepare({"second": second}))
        if second in (13, 29, 31):  # the ring wraps just before the last of these
            assert len(monitor.joiner.ledger) > 2 * SEGMENT_ROWS
            monitor = Monitor(CONFIG)
            checkpoints = Checkpoints(monitor, store)
            assert checkpoints.load() == {"second": second}

    now_ms += 10_000
    monitor.advance(now_ms, now_ms)
    ledger, counters, paired = monitor.joiner.ledger, monitor.joiner.counters(), lag <= 3
    assert ledger.first == ledger.end > len(ledger.rows)
    (result,) = results(monitor.snapshot(now_ms))
    tn, fp, fn, tp = np.bincount((2 * actual + predicted)[paired])
    assert [result.classes["1"][name] for name in COUNTS] == [tp, fp, fn, tn]
    assert counters["expired"] == counters["unmatched_labels"] == (~paired).sum()
    assert (counters["labelled"], counters["pending"], counters["waiting_labels"]) == (paired.sum(), 0, 0)
