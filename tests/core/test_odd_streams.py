"""Streams with something unusual in their past, whose figures must be right all the same."""

import numpy as np
import pytest
from scipy.stats import binomtest

from streameval.normalise.columns import Columns
from tests.support.driver import NOW_MS, Driver, Event, label, pair, prediction
from tests.support.events import pairs
from tests.support.stores import MemoryStore

HOUR_MS = 3_600_000


@pytest.mark.parametrize("batch", [1, 200])
def test_a_stray_first_class_gives_way_to_the_real_negative(batch):
    store = MemoryStore()
    assert Driver(positive="spam").resume(store).feed(pair("test", "test")).checkpoint()
    driver, events = Driver(positive="spam").resume(store), [pair("ham", "ham"), pair("spam", "ham")] * 100
    for at in range(0, len(events), batch):
        driver.feed(*events[at : at + batch])
    assert driver.result().figures["recall"] == 0
    assert driver.rejected.get("unknown_class", 0) <= (4 if batch == 1 else 0)
    assert "nor negative ('ham')" in driver.feed(pair("test", "test")).causes.splitlines()[-1]


def test_many_strays_that_were_counted_as_negative_withhold_while_they_are_in_the_window():
    driver = Driver(positive="spam").feed(*[pair("test", "test")] * 100).feed(*[pair("ham", "spam")] * 1000)
    assert driver.result().withheld
    assert driver.advance(4000).feed(pair("ham", "spam")).result().figures["accuracy"] == 0


@pytest.mark.parametrize("window", ["5m", 90])
@pytest.mark.parametrize("junk", [35, 1500])
def test_the_matrix_returns_when_junk_classes_have_left(junk, window):
    old = [Event(pair(f"junk-{n}", f"junk-{n + 1}"), timestamp_ms=NOW_MS - HOUR_MS) for n in range(junk)]
    real = [pair(actual, predicted) for actual in "abc" for predicted in "abc" for _ in range(10)]
    metrics = Driver(task="multiclass", windows=[window]).feed(*old).feed(*real).scrape()
    assert metrics.values("confusion") == [10] * 9


def test_many_classes_keep_no_cell_for_each_mistake():
    driver = Driver(task="multiclass")
    for start in range(0, 1000, 50):
        driver.feed(*(pair(start + one, start + other) for one in range(50) for other in range(50))).scrape()
    assert len(driver.status().snapshot.windows["1h"]) < 5000


@pytest.mark.parametrize("age_h", [72, 20, 2])
@pytest.mark.parametrize("strays", [1, 30])
def test_stale_events_of_a_new_version_do_not_hide_its_drop(age_h, strays):
    driver = Driver()
    for _ in range(30):
        driver.advance(60).feed(*pairs(tp=90, fn=10, version="1"))
    driver.feed(*[Event(pair(1, 1, version="2"), timestamp_ms=NOW_MS - age_h * HOUR_MS)] * strays)
    for _ in range(10):
        driver.advance(60).feed(*pairs(tp=30, fn=70, version="2"))
    for _ in range(2):
        assert driver.scrape().value("recall_before_drop", version="2") == pytest.approx(0.9, abs=0.01)
        driver.advance(5 * 3600)


def test_a_quiet_night_does_not_part_versions_that_began_together():
    driver = Driver(windows=["24h"])
    for hour in range(24):
        if not 0 < hour < 10:
            size = 4 if hour else 1
            driver.feed(*pairs(tp=540, fn=60, version="1"), *pairs(tp=140 * size, fn=60 * size, version="2"))
        assert not driver.advance(3600).scrape().total("recall_dropped")


def test_ten_million_heavy_pairs_have_the_interval_of_as_many_light_ones():
    driver, size = Driver(fields={"weight": "w"}).feed(pair(1, 1, w=1e6)), 1_000_000
    zeros = np.zeros(size, np.int64)
    rows = Columns(time=zeros + NOW_MS, order=zeros, model=zeros, actual=zeros + 1, weight=np.full(size, 1e6))
    rows["predicted"] = (np.arange(size) % 10 > 0).astype(np.int64)
    for _ in range(10):
        driver.count(rows)
    expected = binomtest(9 * size + 1, 10 * size + 1).proportion_ci(method="wilson")
    figures = driver.result().figures
    assert (figures["recall_lower"], figures["recall_upper"]) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("first", [prediction, label])
def test_a_backfill_by_timestamp_gives_up_only_on_what_never_pairs(first):
    fields = {"timestamp": "at"}
    driver = Driver(
        fields=fields, labels={"topic": "labels", "wait": "10m", "fields": fields}, windows=["7d"]
    )
    driver.advance()
    for side in (first, label if first is prediction else prediction):
        ids = range(100) if side is prediction else range(10, 105)
        driver.feed(*(side(id, 1, at=NOW_MS - 48 * HOUR_MS + id) for id in ids)).advance(5)
    assert (driver.pairs(), driver.join["expired"], driver.join["unmatched_labels"]) == (90, 0, 0)
    counters = driver.advance(601).join
    names = ("expired", "unmatched_labels", "pending", "waiting_labels")
    assert [counters[name] for name in names] == [10, 5, 0, 0]


def test_a_few_early_labels_do_not_keep_other_ids_in_memory():
    def remembered(early):
        store, sizes = MemoryStore(), []
        settings = {"labels": {"topic": "labels", "wait": "100s", "grace": "5s"}}
        driver = Driver(**settings).resume(store)
        for second in range(400):
            driver.feed(*(prediction(f"{second}-{number}", 1) for number in range(250)))
            driver.feed(label(f"{second + early}-0", 1)).advance(1)
            sizes.append(driver.remembered_ids)
        assert driver.checkpoint()
        # Labels that were moved still stand, so that a correction takes their pair out.
        driver = (
            Driver(**settings).resume(store).feed(*(label(f"{second}-0", 0) for second in range(330, 400)))
        )
        assert driver.counts() == (330 - early, 70, 0, 0)
        return max(sizes)

    assert remembered(early=95) < 1.1 * remembered(early=0)


def test_series_past_the_limit_are_not_built(monkeypatch):
    driver = Driver(task="multiclass", slices={"a": "a", "b": "b"}, limits={"series": 5000})
    driver.feed(*(pair(n % 50, n % 49, a=n % 199, b=n % 197, version=n % 3) for n in range(30_000)))
    monkeypatch.delattr("streameval.core.results.SliceResult.classes")
    metrics = driver.scrape()
    assert len(metrics.values("class_recall")) == 150
    assert not metrics.values("slice_true_positives")
    assert metrics.value("withheld_series") > 100_000
