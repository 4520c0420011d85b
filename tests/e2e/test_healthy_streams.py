"""Once caught up, a healthy stream withholds nothing and is judged at every scrape."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.support.broker import Record, send
from tests.support.daemon import Daemon, causes_unjudged, causes_withheld, config_for, joining
from tests.support.events import labelled, pair, predicted

WATCHED_S = 20
BURST, BURST_S = 200, 0.04
WINDOWS = ["5s", "5m", 1000]


def keep_busy(broker, monitors: dict[str, dict], stop: threading.Event) -> None:
    """Precision and recall are 0.9, and each outcome has a partition of its own."""
    outcomes = [(1, 1, 0)] * 9 + [(0, 1, 1), (1, 0, 2)] + [(0, 0, 3)] * 9
    producer, ids, joined = broker.producer(), count(), monitors["joined"]
    while not stop.wait(BURST_S):
        burst = [(next(ids), *outcomes[number % len(outcomes)]) for number in range(BURST)]
        pairs = [Record(pair(truth, guess), partition=place) for _, truth, guess, place in burst]
        predictions = [Record(predicted(id, guess), partition=guess) for id, _, guess, _ in burst]
        labels = [Record(labelled(id, truth), partition=place) for id, truth, _, place in burst]
        send(producer, monitors["paired"]["topic"], pairs)
        send(producer, joined["topic"], predictions)
        send(producer, joined["labels"]["topic"], labels)


@pytest.fixture(scope="module")
def scrapes(real_broker, tmp_path_factory):
    """Of the demo and of a daemon, which are watched together to save time."""
    joined = joining(real_broker, "joined", wait="3s") | {"windows": WINDOWS}
    monitors = {
        "paired": {"name": "paired", "topic": real_broker.create_topic(partitions=4), "windows": WINDOWS},
        "joined": joined,
        "defaulted": joined | {"name": "defaulted", "labels": joined["labels"] | {"default": 0}},
    }
    config, stop = config_for(real_broker, *monitors.values()), threading.Event()
    with (
        Daemon(tmp_path_factory.mktemp("demo"), "demo") as demo,
        Daemon.with_config(tmp_path_factory.mktemp("daemon"), config) as daemon,
        ThreadPoolExecutor() as threads,
    ):
        demo.wait_until_ready()
        daemon.wait_until_ready()
        ready_s = time.time()

        def is_read_past(seconds: float):
            return lambda metrics: min(metrics.values("read_until_timestamp_seconds")) > ready_s + seconds

        def watch(one: Daemon):
            # What was written during the refill is a true backlog when the daemon turns ready.
            one.scrape_when(is_read_past(1), "the refill's backlog to be read")
            return one.scrapes_until(is_read_past(WATCHED_S), "a healthy while")

        traffic, of_demo = threads.submit(keep_busy, real_broker, monitors, stop), threads.submit(watch, demo)
        try:
            of_daemon = watch(daemon)
        finally:
            stop.set()
        traffic.result()
        return {"demo": of_demo.result()} | {
            name: [one.where(monitor=name) for one in of_daemon] for name in monitors
        }


@pytest.mark.parametrize("stream", ["demo", "paired", "joined", "defaulted"])
def test_nothing_is_withheld_or_unjudged(scrapes, stream):
    assert len(scrapes[stream]) > WATCHED_S
    causes = [causes_withheld(one) | causes_unjudged(one) for one in scrapes[stream]]
    assert list(filter(None, causes)) == []
    assert scrapes[stream][-1].total("events_total") > scrapes[stream][0].total("events_total")


@pytest.mark.parametrize("stream", ["paired", "joined", "defaulted"])
def test_a_busy_stream_shows_its_true_figures(scrapes, stream):
    last = scrapes[stream][-1]
    assert last.value("window_pairs", window="5m") > 10_000
    for figure in ("precision", "recall"):
        assert last.values(figure) == pytest.approx([0.9] * len(WINDOWS), abs=0.05)
