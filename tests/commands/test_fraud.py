"""The demo tells its story: one version fails in one region, is caught ahead of its labels, and recovers."""

from itertools import groupby

import pytest
from rich.console import Console

from streameval.commands.demo import fraud
from streameval.core.drops.detection import drop_statuses
from streameval.outputs.terminal import recall_table
from tests.support.driver import Driver, Event

LENGTH_S, BREAKS_S, RECOVERS_S = (ms // 1000 for ms in fraud.BRIEF)
DROP = {("1", "recall")}


class Demo:
    def __init__(self, seed: int) -> None:
        self.driver = Driver(**fraud.MONITOR)
        self.driver.now_ms += 7919 * seed  # moves the cohorts' edges too
        self._start_ms = self.driver.now_ms
        self.model = fraud.FraudModel(self._start_ms, fraud.BRIEF, seed)
        self._feed(self.model.history())

    def _feed(self, messages) -> None:
        for topic, batch in groupby(messages, key=lambda message: message[0]):
            self.driver.feed(*(Event(event, timestamp_ms=at, topic=topic) for _, at, event in batch))

    def drops_at(self, seconds: int) -> set[tuple[str, str]]:
        self.driver.now_ms = self._start_ms + 1000 * seconds
        self._feed(self.model.until(self.driver.now_ms))
        statuses = drop_statuses(self.driver.advance().status().snapshot)
        return {(one.version, rate) for one in statuses for rate, drop in one.drops.items() if drop}

    def recalls(self, window: str) -> tuple[float, float]:
        """The measured one, and the estimate's upper end."""
        figures = self.driver.result(version="1", window=window).figures
        return figures["recall"], figures["estimated_recall_upper"]


@pytest.mark.parametrize("seed", range(4))
def test_the_warning_comes_before_the_measurement(seed):
    demo = Demo(seed)
    demo.model.begin(demo.driver.now_ms)
    for seconds in range(0, BREAKS_S + 1, 3):
        assert demo.drops_at(seconds) == set()
        assert not any(one.causes or one.provisional for one in demo.driver.results())
    healthy, upper = demo.recalls("1m")
    assert upper == pytest.approx(healthy, abs=0.06)

    flagged_s = next(seconds for seconds in range(BREAKS_S, 50, 2) if demo.drops_at(seconds))
    assert demo.recalls("1m")[0] > healthy - 0.04
    assert demo.drops_at(flagged_s + 4) == DROP
    for window in ("30s", "1m"):
        measured, upper = demo.recalls(window)
        assert upper < measured - 0.01

    for seconds in range(flagged_s + 5, RECOVERS_S + 1, 5):
        assert demo.drops_at(seconds) == DROP
    slices = demo.driver.result(version="1", window="30s").slices
    assert [name for (_, name), one in slices.items() if one.figures["recall"] < 0.55] == [
        fraud.BROKEN_REGION
    ]
    assert demo.recalls("1m")[0] < healthy - 0.08

    for seconds in range(RECOVERS_S + 5, LENGTH_S + BREAKS_S, 5):
        assert demo.drops_at(seconds) <= (DROP if seconds < RECOVERS_S + 100 else set())
    assert not demo.driver.rejected


def test_it_is_healthy_until_it_begins():
    demo = Demo(4)
    assert not any(demo.drops_at(seconds) for seconds in range(0, 120, 3))


def test_the_table_keeps_estimates_apart_and_fits_a_terminal():
    demo, console = Demo(5), Console(width=80)
    demo.drops_at(0)
    with console.capture() as captured:
        console.print(recall_table(demo.driver.results()))
    rows = {tuple(line.split()[:2]): line for line in captured.get().splitlines()}
    figures = demo.driver.result(version="1", window="1m").figures
    measured, _, estimated = rows["1", "1m"].partition("~")
    assert measured.split()[-1] == f"{figures['recall']:.3f}"
    ends = (figures[f"estimated_recall{end}"] for end in ("", "_lower", "_upper"))
    assert estimated.startswith("{:.2f} ({:.2f}-{:.2f})".format(*ends))
    assert "~" not in rows["1", "1000"]
