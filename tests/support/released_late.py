"""
Joins with late labels, whose checkpoints are kept from format 1. What they do must never change.

To record them, put that release before this checkout in PYTHONPATH, and run this file with `python -P`.
"""

import lzma
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from streameval.state.local import SqliteStore
from tests.support.driver import NOW_MS, Driver, label, prediction

HOUR_MS = 3_600_000
HOURS = 400


class Late(NamedTuple):
    """Half of the predictions are of positives. Recall is 0.8, and traffic swings ninefold in a day."""

    labels: dict
    window: str
    an_hour: int
    delays_hours: tuple[float, float]  # of a flagged prediction's label, and of another's
    saved_hour: int
    fall_hour: float = HOURS  # from when recall is 0.2
    spread: float = 0.5
    version_hours: int = HOURS
    office: bool = False  # nearly all traffic is in nine hours of the day

    @property
    def config(self) -> dict:
        return {"windows": [self.window], "labels": {"topic": "labels", "grace": "1m"} | self.labels}

    def play(self, driver: Driver, first_hour: int, end_hour: int) -> Driver:
        rng = np.random.RandomState(0)  # its numbers are the same in every NumPy
        hours = np.sort(rng.uniform(0, HOURS, 2 * HOURS * self.an_hour))
        busy = np.where(hours % 24 < 9, 2, 0.1) if self.office else 1 + 0.8 * np.sin(hours * np.pi / 12)
        hours = hours[rng.uniform(0, 2, len(hours)) < busy]
        actual = rng.random(len(hours)) < 0.5
        flagged = rng.random(len(hours)) < np.where(actual & (hours < self.fall_hour), 0.8, 0.2)
        known = hours + np.where(flagged, *self.delays_hours) * rng.lognormal(0, self.spread, len(hours))
        known[~actual & ("default" in self.labels)] = np.inf
        for hour in range(first_hour, end_hour):
            driver.now_ms = NOW_MS + (hour + 1) * HOUR_MS
            made, came = (np.flatnonzero(np.floor(times) == hour).tolist() for times in (hours, known))
            version = hour // self.version_hours
            predictions = [prediction(id, int(flagged[id]), _ms(hours[id]), version=version) for id in made]
            labels = [label(id, int(actual[id]), _ms(known[id])) for id in came]
            for events in filter(None, (predictions, labels)):
                driver.feed(*events)
            driver.advance()
        return driver


def _ms(hours: float) -> int:
    return NOW_MS + int(hours * HOUR_MS)


HEALTHY = {
    # Format 1 itself had a false drop standing in these two.
    "quiet_night": Late({"wait": "1h"}, "24h", 500, (0.02, 0.7), 66, HOURS, 0.3, 23, office=True),
    "quiet_night_slower": Late({"wait": "3h"}, "24h", 500, (0.02, 2), 66, HOURS, 0.3, 23, office=True),
    "slow_misses": Late({"wait": "12h"}, "24h", 40, (0.1, 6), 62),
    "slow_misses_default": Late({"wait": "12h", "default": 0}, "3d", 40, (0.1, 6), 86, version_hours=40),
    "slow_hits_default": Late({"wait": "6h", "default": 0}, "3d", 60, (5.2, 5.2), 62, spread=0.02),
}
FALLEN = {
    "fall_long_wait": Late({"wait": "6d", "default": 0}, "24h", 14, (1, 20), 168, fall_hour=10),
    "fall_by_label": Late({"wait": "1h"}, "24h", 60, (0.02, 0.3), 40, fall_hour=32),
    "fall_by_prediction": Late(
        {"wait": "3h", "time_by": "prediction"}, "24h", 40, (0.1, 1), 40, fall_hour=30
    ),
}


def record(samples: Path) -> None:
    samples.mkdir()  # samples are never replaced
    for name, late in (HEALTHY | FALLEN).items():
        with TemporaryDirectory() as scratch:
            with closing(SqliteStore(path := Path(scratch, name))) as store:
                driver = late.play(Driver(**late.config).resume(store), 0, late.saved_hour)
                print(name, driver.scrape().values("recall_dropped"))
                assert driver.checkpoint()
            (samples / f"{name}.db.xz").write_bytes(lzma.compress(path.read_bytes()))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
