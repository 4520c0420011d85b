"""The JSON behind the page, and how the page's files are served."""

import json
import time
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from streameval.outputs.rejections import RecentRejections, Rejection
from streameval.outputs.routes import Routes
from tests.support import late_states
from tests.support.driver import COUNTS, Driver, pair
from tests.support.events import pairs


def get(driver, target, refilling=False):
    return Routes(SimpleNamespace(statuses=lambda: [driver.status(refilling)])).get(target)


def detail(driver, refilling=False, **wanted):
    query = urlencode({"monitor": "test", "window": "1h"} | wanted)
    return json.loads(get(driver, f"/api/v1/detail?{query}", refilling).body)


def test_figures_and_curve_equal_scikit_learns():
    random = np.random.default_rng(1)
    scores = random.random(500).round(3)
    labels = (random.random(500) < scores).astype(int)
    driver = Driver(thresholds=[0.333]).feed(*pairs(fp=9, model="other"))
    driver.feed(*({"label": int(y), "score": s, "model": "a&b"} for y, s in zip(labels, scores, strict=True)))
    found = detail(driver, model="a&b")
    assert found["figures"]["f1"] == pytest.approx(metrics.f1_score(labels, scores >= 0.5))
    assert found["confusion"]["rows"] == metrics.confusion_matrix(labels, scores >= 0.5).tolist()
    assert {point["threshold"] for point in found["curve"]} >= {0.333, *(n / 100 for n in range(101))}
    for point in found["curve"]:
        tn, fp, fn, tp = metrics.confusion_matrix(labels, scores >= point["threshold"]).ravel()
        assert [point[name] for name in COUNTS] == [tp, fp, fn, tn]


@pytest.mark.parametrize("weight", [1, 100])
def test_the_f1_interval_is_wilsons_for_the_jaccard_index(weight):
    driver = Driver(fields={"weight": "w"}).feed(*pairs(tp=30, fp=4, fn=6, tn=60, w=weight))
    figures = detail(driver)["figures"]
    expected = [2 * bound / (1 + bound) for bound in binomtest(30, 40).proportion_ci(method="wilson")]
    assert [figures["f1_lower"], figures["f1_upper"]] == pytest.approx(expected)


def test_undefined_is_null():
    found = detail(Driver().feed(*pairs(tn=3)))
    assert [found["figures"][name] for name in ("accuracy", "recall", "f1", "f1_upper")] == [1, *[None] * 3]
    assert (found["curve"], found["course"]) == (None, [])


def test_no_ratio_gets_out_while_they_are_withheld():
    driver = Driver(slices={"region": "region"}).feed(*pairs(tp=300, fn=100, region="eu", score=0.7))
    found = detail(driver, refilling=True)
    assert "refilled" in found["withheld"]
    assert {name for name, value in found["figures"].items() if value} == {
        "window_pairs",
        "window_predictions",
    }
    assert found["predicted_share"] == {}
    assert (found["course"], found["curve"], found["slices"]["worst"], found["drops"]) == ([], None, [], None)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_tiny_slice_does_not_outrank_a_broken_one(task):
    driver = Driver(task=task, slices={"region": "region"}).feed(
        *pairs(fn=1, region="tiny"), *pairs(tp=95, fn=5, region="fine"), *pairs(tp=40, fn=60, region="broken")
    )
    assert [row["value"] for row in detail(driver)["slices"]["worst"]] == ["broken", "tiny", "fine"]


@pytest.mark.parametrize("weight", [1, 100])
def test_each_point_of_the_course_has_enough_pairs_and_their_figures(weight):
    random, driver, sent = np.random.default_rng(2), Driver(fields={"weight": "w"}), []
    for _ in range(100):
        labels, predictions = (random.random((2, 30)) < 0.3).astype(int).tolist()
        driver.advance(3).feed(*(pair(*one, w=weight) for one in zip(labels, predictions, strict=True)))
        sent += [(driver.now_ms, *one) for one in zip(labels, predictions, strict=True)]
    course, (times, labels, predictions) = detail(driver)["course"], np.array(sent).T
    assert len(course) > 5
    assert (course[0]["start_ms"], course[-1]["end_ms"]) == (times[0], times[-1])
    for point in course:
        inside = (times >= point["start_ms"]) & ((times < point["end_ms"]) | (point is course[-1]))
        assert inside.sum() >= 200
        assert labels[inside].sum() >= 50
        assert point["recall"] == pytest.approx(metrics.recall_score(labels[inside], predictions[inside]))


def test_a_drop_is_the_one_on_metrics():
    driver = Driver()
    for misses in [10] * 20 + [60] * 5:
        driver.advance(1).feed(*pairs(tp=100 - misses, fn=misses))
    (drop,) = detail(driver)["drops"]
    assert (drop["rate"], drop["before"], drop["since"]) == ("recall", 0.9, 0.4)
    assert drop["began_ms"] == 1000 * driver.scrape().value("recall_drop_start_timestamp_seconds")


def test_without_a_join_nothing_is_late():
    found = detail(Driver().feed(*pairs(tp=300, fn=100)))
    assert (found["estimates_waiting"], found["labels_past_wait"]) == (False, [])
    assert [point["provisional"] for point in found["course"]] == [[]]


def test_at_a_cold_start_estimates_wait_and_the_whole_course_is_provisional():
    found = detail(late_states.cold_start(), version="0", window="1d")
    assert found["estimates_waiting"]
    assert "estimated_recall" not in found["figures"]
    assert {len(point["provisional"]) for point in found["course"]} == {4}


def test_the_course_marks_the_points_that_delay_has_biased():
    """Recall is 0.8 throughout, and hits and false alarms are reviewed alike."""
    found = detail(late_states.by_prediction(), version="0", window="14d")
    assert not found["estimates_waiting"]
    sound = [point["recall"] for point in found["course"] if "recall" not in point["provisional"]]
    assert len(sound) > 3
    assert np.mean(sound) == pytest.approx(0.8, abs=0.03)
    assert max(sound) < 0.9 < found["course"][-1]["recall"]
    assert not any("precision" in point["provisional"] for point in found["course"])


@pytest.mark.parametrize("window", ["1d", "1000"])
def test_the_course_marks_what_selective_labels_have_biased(window):
    course = detail(late_states.only_flagged(), version="0", window=window)["course"]
    assert {tuple(point["provisional"]) for point in course} == {("accuracy", "recall", "f1")}


def test_the_labels_past_the_wait_are_those_on_metrics():
    driver = late_states.short_wait()
    worst, *_ = detail(driver, version="0", window="1d")["labels_past_wait"]
    assert (worst["class"], worst["outcome"]) == ("1", "false_negative")
    assert worst["share"] == driver.scrape().value("labels_past_wait_ratio", outcome="false_negative") > 0.05


@pytest.mark.parametrize(
    ("task", "events", "version"),
    [
        ("binary", [pair(n % 2, 1, version=str(n // 4), score=0.6) for n in range(2000)], "7"),
        ("multiclass", [pair(f"c{n % 1000}", f"c{n % 1000 // 2 * 2}") for n in range(4000)], ""),
    ],
    ids=["500 versions", "1000 classes"],
)
def test_answers_stay_small_and_quick(task, events, version):
    driver = Driver(task=task)
    for _ in range(40):
        driver.advance(5).feed(*events)
    for target in ("/api/v1/summary", f"/api/v1/detail?monitor=test&window=1h&version={version}"):
        get(driver, target)  # compiles
        start = time.thread_time()
        response = get(driver, target)
        assert time.thread_time() - start < 0.3
        assert response.status == 200
        assert len(response.body) < 50_000


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("", 400, "name a `monitor`"),
        ("monitor=other&window=1h", 404, "no such monitor"),
        ("monitor=test&window=2h", 404, "no such window"),
        ("monitor=test&window=1h&model=%ff", 404, "no such model"),
    ],
)
def test_a_bad_query_says_what_is_wrong(query, status, cause):
    response = get(Driver().feed(*pairs(tp=1)), f"/api/v1/detail?{query}")
    assert response.status == status
    assert cause in json.loads(response.body)["error"]


def test_only_the_pages_own_files_are_served():
    assert "default-src 'none'" in dict(get(Driver(), "/?window=1h").headers)["Content-Security-Policy"]
    assert get(Driver(), "/page/main.js").content_type.startswith("text/javascript")
    for target in ("/page/../routes.py", "/page/", "/api/v1/"):
        assert get(Driver(), target).status == 404


def test_the_last_five_rejections_of_each_reason_are_kept():
    recent = RecentRejections()
    for offset in range(9):
        recent.add("malformed" if offset else "bad_score", Rejection("t", 0, offset, None, "cause", 1, 0))
    offsets = {reason: [one.offset for one in last] for reason, last in recent.by_reason.items()}
    assert offsets == {"bad_score": [0], "malformed": [8, 7, 6, 5, 4]}
