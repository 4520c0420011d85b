"""A simulated model's flags, judged through the driver's monitor fast enough to cover a month."""

import numpy as np

from streameval.core.shifts import shifts
from streameval.normalise.columns import Columns
from tests.support.driver import Driver

DAY_S = 86_400
REGIONS = 20


class FlagStream:
    """Its traffic is spread evenly over the regions."""

    def __init__(self, rng: np.random.Generator, **settings) -> None:
        self._rng, self.driver = rng, Driver(slices={"region": "region"}, **settings)
        self.driver.advance(int(rng.integers(1 << 20)))  # bucket edges follow the clock
        self.driver.feed(*({"prediction": 0, "region": f"r{number}"} for number in range(REGIONS)))

    def run(self, seconds: int, predictions: int, rates: float | np.ndarray) -> "FlagStream":
        """`rates` is the flag rate, or that of each region."""
        rng, driver = self._rng, self.driver.advance(seconds)
        regions = rng.integers(REGIONS, size=predictions)
        flagged = rng.random(predictions) < np.broadcast_to(rates, REGIONS)[regions]
        times = np.sort(driver.now_ms - rng.integers(1000 * seconds, size=predictions))
        columns = Columns(
            time=times, model=np.zeros(predictions, np.int64), predicted=flagged.astype(np.int64)
        )
        driver.predict(columns, regions.astype(np.uint16) + 1)
        return self

    def shifted(self) -> set[str]:
        """The regions that are, and `all` for the whole version."""
        snapshot = self.driver.status().snapshot
        found = (one for sliced in (False, True) for one in shifts(snapshot, sliced) if one.shifted)
        return {snapshot.slices[one.slice_code][1] if one.slice_code else "all" for one in found}


def flags_until_seen(rng: np.random.Generator, factor: float, place: str, rate: float = 0.02) -> float:
    """How many flags the traffic of `all` or of `r0` would have had, by when its change is flagged."""
    stream, step_flags = FlagStream(rng).run(DAY_S, 2_000_000, rate), 10
    rates = (
        np.full(REGIONS, rate * factor) if place == "all" else np.r_[rate * factor, [rate] * (REGIONS - 1)]
    )
    predictions = round(step_flags / rate) * (1 if place == "all" else REGIONS)
    for step in range(1, 60):
        if place in stream.run(max(1, predictions * DAY_S // 2_000_000), predictions, rates).shifted():
            return step * step_flags
    return np.inf


def false_alarms(rng: np.random.Generator, days: int, flags_a_day: int, rate: float = 0.05) -> int:
    """From a cold start, with a flag rate that swings 30% either way each day. It is judged every hour."""
    stream, alarms, before, phase = FlagStream(rng), 0, set(), rng.random()
    for hour in range(24 * days):
        swung = rate * (1 + 0.3 * np.sin(2 * np.pi * (hour / 24 + phase)))
        now = stream.run(3600, rng.poisson(flags_a_day / rate / 24), swung).shifted()
        alarms, before = alarms + len(now - before), now
    return alarms
