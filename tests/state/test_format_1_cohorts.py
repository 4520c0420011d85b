"""Format 1 had no cohorts. tests/support/released_late.py wrote these samples with it."""

import lzma
from pathlib import Path

import pytest

from streameval.core.cohorts.cells import FN, PREDICTED, TP, Measure
from streameval.core.lifetimes import serving
from streameval.state.local import SqliteStore
from tests.support.driver import NOW_MS, Driver
from tests.support.released_late import FALLEN, HEALTHY

SAMPLES = Path(__file__).with_name("released") / "format_1" / "late"
EVERY = HEALTHY | FALLEN


def upgraded(name: str, directory: Path) -> Driver:
    (directory / "state.db").write_bytes(lzma.decompress((SAMPLES / f"{name}.db.xz").read_bytes()))
    return Driver(**EVERY[name].config).resume(SqliteStore(directory / "state.db"))


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_model_raises_no_drop(name, tmp_path):
    late, driver = HEALTHY[name], upgraded(name, tmp_path)
    for hour in range(late.saved_hour, late.saved_hour + 48):
        metrics = driver.scrape()
        assert metrics.values("recall_dropped")
        assert (metrics.total("recall_dropped"), metrics.total("precision_dropped")) == (0, 0), hour
        late.play(driver, hour, hour + 1)


@pytest.mark.parametrize("name", FALLEN)
def test_a_drop_stands(name, tmp_path):
    late, driver = FALLEN[name], upgraded(name, tmp_path)
    for hour in range(late.saved_hour, late.saved_hour + 12):
        metrics = driver.scrape()
        assert metrics.value("recall_dropped") == 1, hour
        assert metrics.value("recall_before_drop") == pytest.approx(0.8, abs=0.12)
        assert metrics.value("recall_since_drop") == pytest.approx(0.2, abs=0.12)
        began_hour = (metrics.value("recall_drop_start_timestamp_seconds") - NOW_MS / 1000) / 3600
        assert began_hour == pytest.approx(late.fall_hour, abs=(hour - late.fall_hour) / 2)
        late.play(driver, hour, hour + 1)


def totals(driver: Driver) -> tuple[float, ...]:
    """Of the newest version and its ancestors: hits, misses and predictions."""
    cohorts = driver.status().snapshot.cohorts
    line = cohorts.line(max(cohorts.spans))
    labels = line.total(Measure.DELAYS)[:, line.classes == 1]
    return labels[TP].sum(), labels[FN].sum(), line.total(Measure.BANDS)[PREDICTED].sum()


@pytest.mark.parametrize("name", ["slow_misses_default", "fall_long_wait"])
def test_each_prediction_counts_once_where_the_history_held_them_all(name, tmp_path):
    late = EVERY[name]
    never_stopped = late.play(Driver(**late.config), 0, late.saved_hour + 12)
    resumed = late.play(upgraded(name, tmp_path), late.saved_hour, late.saved_hour + 12)
    assert totals(resumed) == totals(never_stopped)


def test_the_version_that_serves_is_told_by_predictions_and_not_by_late_pairs(tmp_path):
    snapshot = upgraded("slow_misses_default", tmp_path).status().snapshot
    assert [snapshot.models[code][1] for code in serving(snapshot.models, snapshot.traffic)] == ["2"]
