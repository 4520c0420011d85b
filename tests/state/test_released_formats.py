"""State saved by a released version opens whole. The files were written by `fill` and are never replaced."""

import gzip
from pathlib import Path

import pytest

from streameval.state.checkpoint import FORMAT_VERSION
from streameval.state.local import SqliteStore
from tests.support.driver import Driver, label, prediction

CONFIG = {
    "windows": ["1h", 20],
    "thresholds": [0.5, 0.123],
    "slices": {"region": "region"},
    "fields": {"weight": "weight"},
    "labels": {"topic": "labels", "wait": "10m"},
}


def fill(driver: Driver) -> Driver:
    for number in range(60):
        detail = {"score": number / 60, "weight": 1 + number % 3, "region": "ab"[number % 2]}
        driver.feed(prediction(f"id-{number}", int(number > 25), version=number % 2, **detail))
        if number % 3:
            driver.feed(label(f"id-{number}", int(number % 7 < 4)))
        driver.advance(5)
    return driver


def finish(driver: Driver) -> list:
    """Labels for the predictions that were waiting, and corrections to some pairs."""
    driver.feed(*(label(f"id-{number}", number % 2) for number in range(0, 60, 3)), label("id-1", 0))
    return sorted((one for one in driver.scrape().samples if "monitor" in one.labels), key=str)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_state_carries_on_as_if_never_stopped(version, tmp_path):
    saved = Path(__file__).with_name(f"format_{version}.db.gz")
    (tmp_path / "state.db").write_bytes(gzip.decompress(saved.read_bytes()))
    resumed = Driver(**CONFIG).resume(SqliteStore(tmp_path / "state.db"))
    assert resumed.join["pending"] == 20
    assert finish(resumed) == finish(fill(Driver(**CONFIG)))
