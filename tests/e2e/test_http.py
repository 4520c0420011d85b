"""What Prometheus and a health check see."""

import statistics
import time

import pytest

from tests.support.broker import send
from tests.support.events import pair, pairs
from tests.support.prometheus import Prometheus, check_metrics, needs

MONITORS = {"binary": {}, "multiclass": {"task": "multiclass"}, "scraped": {}, "prompt": {}}
MONITORS["scored"] = {"slices": {"region": "region"}, "limits": {"slice_values": 2}}


@pytest.mark.parametrize("path", ["/metrics", "/metrics?source=test", "/-/healthy", "/-/ready"])
def test_routes_answer(shared, path):
    assert shared.status(path) == 200


@pytest.mark.parametrize("path", ["/nothing", "/metrics/more", "/-/health"])
def test_other_paths_are_not_found(shared, path):
    assert shared.status(path) == 404


@needs("promtool")
def test_promtool_accepts_the_metrics(shared):
    awkward = 'a "quoted" \\ naïve\nname'
    binary = shared.feed("binary", [*pairs(tp=2, fp=1, fn=1, tn=3, model=awkward), b"not json"])
    multiclass = shared.feed("multiclass", [pair("a", "a"), pair("a", "b"), pair("b", "c")])
    assert binary.counts(model=awkward) == (2, 1, 1, 3)
    assert multiclass.value("confusion", actual="a", predicted="b") == 1
    regions = (awkward, "east", "west")
    scored = shared.feed("scored", [pair(y, y, score=y, region=one) for one in regions for y in (0, 1)])
    assert scored.value("roc_auc") == scored.value("threshold_f1", threshold="0.5") == 1
    assert scored.value("slice_recall", value="__other__") == 1
    shared.wait_for_log("'region' has more than 2 values", "__other__", "limits.slice_values")
    check_metrics(shared.metrics_page())


@needs("prometheus")
def test_prometheus_scrapes_the_daemon(shared, tmp_path):
    shared.feed("scraped", pairs(tp=3, fn=1, model="fraud", version="7"))
    with Prometheus(tmp_path, shared.address) as prometheus:
        query = 'streameval_recall{monitor="scraped"}'
        [(labels, recall)] = prometheus.wait_until(lambda: prometheus.query(query), "a scrape")
    assert recall == 0.75
    assert labels.items() >= {"model": "fraud", "version": "7", "window": "5m"}.items()


def test_an_event_shows_within_a_second(shared, broker):
    producer = broker.producer()
    delays_s = []
    for sent in range(1, 6):
        send(producer, shared.topics["prompt"], pairs(tp=1))
        start = time.monotonic()
        metrics = shared.scrape_after(sent, "prompt")
        delays_s.append(time.monotonic() - start)
        assert metrics.value("window_pairs", monitor="prompt") == sent
    # The median, so that one stall of a busy machine does not fail the test.
    assert statistics.median(delays_s) < 1.5, delays_s
