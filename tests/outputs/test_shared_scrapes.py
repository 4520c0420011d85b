"""Scrapes that overlap share one rendering of /metrics."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from streameval.outputs import routes
from tests.support.driver import Driver, pair
from tests.support.metrics import Metrics

SCRAPES, TIMEOUT_S = 8, 30


class SlowDaemon:
    """Each rendering finds one more pair. The first lasts until all the other scrapes wait for it."""

    def __init__(self, monkeypatch) -> None:
        self.driver, self.error = Driver().feed(pair(1, 1)), None
        self._awaited, self._waiting = SCRAPES - 1, threading.Semaphore(0)
        waiting = self._waiting

        class Watched(Future):
            def result(self):
                waiting.release()
                return super().result(TIMEOUT_S)

        monkeypatch.setattr(routes, "Future", Watched)

    def statuses(self):
        while self._awaited:
            assert self._waiting.acquire(timeout=TIMEOUT_S)
            self._awaited -= 1
        if self.error:
            raise self.error
        status = self.driver.status()
        self.driver.feed(pair(1, 1))
        return [status]


def pairs_in(response):
    return Metrics.parse(response.body.decode()).value("window_pairs")


def scrape_at_once(served):
    with ThreadPoolExecutor(SCRAPES) as pool:
        return [pool.submit(served.get, "/metrics") for _ in range(SCRAPES)]


def test_scrapes_at_one_time_share_a_rendering_and_later_ones_get_their_own(monkeypatch):
    served = routes.Routes(SlowDaemon(monkeypatch))
    responses = [scrape.result() for scrape in scrape_at_once(served)]
    assert all(response.body is responses[0].body for response in responses)
    assert pairs_in(responses[0]) == 1
    assert [pairs_in(served.get("/metrics")) for _ in range(2)] == [2, 3]


@pytest.mark.parametrize("error", [MemoryError(), SystemExit()])
def test_an_error_reaches_the_scrapes_that_shared_it_and_no_later_one(monkeypatch, error):
    daemon = SlowDaemon(monkeypatch)
    served, daemon.error = routes.Routes(daemon), error
    assert [scrape.exception() for scrape in scrape_at_once(served)] == [error] * SCRAPES
    daemon.error = None
    assert pairs_in(served.get("/metrics")) == 1


def test_a_rendering_from_before_a_pause_is_not_shared(monkeypatch):
    daemon, began, resumed = SlowDaemon(monkeypatch), threading.Event(), threading.Event()

    def statuses():
        status = daemon.driver.status()
        if not began.is_set():
            began.set()
            assert resumed.wait(TIMEOUT_S)
        return [status]

    daemon.statuses = statuses
    served = routes.Routes(daemon)
    with ThreadPoolExecutor(1) as pool:
        paused = pool.submit(served.get, "/metrics")
        assert began.wait(TIMEOUT_S)
        daemon.driver.feed(pair(1, 1))
        monkeypatch.setattr(routes, "SHARED_SECONDS", 0)
        assert pairs_in(served.get("/metrics")) == 2
        resumed.set()
    assert pairs_in(paused.result()) == 1
