import pytest

from streameval.core.join.segments import SHORT_ROWS
from streameval.errors import InputError
from tests.support.driver import Driver, label, prediction
from tests.support.stores import MemoryStore

LABELS = {"topic": "labels", "wait": "10s", "grace": "1s"}


@pytest.fixture
def store():
    return MemoryStore()


def start(store, **settings):
    return Driver(labels=LABELS, **settings).resume(store)


def test_a_prediction_outlives_a_crash(store):
    start(store).feed(prediction("a", 0)).checkpoint()
    assert start(store).feed(label("a", 1)).counts() == (0, 0, 1, 0)


def test_a_learnt_negative_class_is_saved(store):
    start(store, positive="fraud").feed(prediction("a", "legit")).checkpoint()
    driver = start(store, positive="fraud").feed(label("a", "unsure")).feed(label("a", "legit"))
    assert (driver.counts(), driver.rejected) == ((0, 0, 0, 1), {"unknown_class": 1})


def test_a_checkpoint_writes_what_changed_and_drops_what_is_forgotten(store):
    driver = start(store).feed(*[prediction(id, 1) for id in range(2 * SHORT_ROWS)])
    driver.checkpoint()
    whole = store.held_bytes
    for id in range(8):
        store.full = True
        driver.feed(label(id, 1)).checkpoint()
        store.full = False
        driver.feed(label(100 + id, 1)).checkpoint()
        assert store.last_written_bytes < whole / 50
        driver = start(store) if id % 3 == 0 else driver
    assert len(store.parts) <= 10  # no more after eight rounds than after one, the cohorts' included

    driver = start(store).advance(30)
    assert (driver.pairs(), driver.join["expired"]) == (16, 2 * SHORT_ROWS - 16)
    driver.checkpoint()
    assert store.held_bytes < whole / 50


def test_unchanged_windows_are_not_written_again(store):
    driver = Driver(windows=["1h", "20000"]).resume(store)
    driver.feed(*[{"label": 1, "prediction": 1}] * 9000).checkpoint()
    driver = Driver(windows=["1h", "20000"]).resume(store).advance(1)
    driver.feed({"label": 0, "prediction": 1}).checkpoint()
    assert store.last_written_bytes < store.held_bytes / 5
    assert Driver(windows=["20000"]).resume(store).counts() == (9000, 1, 0, 0)


def test_an_added_window_starts_empty_and_pending_predictions_stay(store):
    start(store).feed(prediction("a", 1), prediction("b", 0)).feed(label("a", 1)).checkpoint()
    driver = start(store, windows=["1h", "1m", "5"]).advance(6)
    assert [driver.pairs(window=name) for name in ("1h", "1m", "5")] == [1, 0, 0]
    assert driver.result(window="1m").figures["window_coverage"] == pytest.approx(0.1, abs=0.01)
    driver.feed(label("b", 1), label("a", 0))  # takes out a pair that the new windows never held
    assert [driver.counts(window=name) for name in ("1h", "1m", "5")] == [(0, 1, 1, 0)] * 3


@pytest.mark.parametrize(("hours", "pairs"), [(23, 2), (25, 0)])
def test_a_removed_window_is_kept_up_for_a_day(store, hours, pairs):
    windows = ["7d", "3d", "5"]
    start(store, windows=windows).feed(prediction("a", 1), prediction("b", 1)).feed(
        label("a", 1)
    ).checkpoint()
    driver = start(store, windows=["7d"]).feed(label("b", 1)).advance(3600 * hours)
    assert [one.window for one in driver.results()] == ["7d"]
    driver.checkpoint()
    assert [start(store, windows=windows).pairs(window=name) for name in windows] == [2, pairs, pairs]


def test_a_limit_below_what_is_remembered_is_refused(store):
    start(store).feed(*[prediction(id, 1) for id in range(9)]).checkpoint()
    with pytest.raises(InputError, match=r"limits\.ids"):
        start(store, limits={"ids": 2})
