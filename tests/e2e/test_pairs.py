"""Streams that evaluation tools often get wrong, from Kafka to /metrics."""

import json
import random
import re
import time

import pytest
from pytest import approx

from tests.support.events import ms_ago, pair, pairs

MULTICLASS = {"task": "multiclass"}
MONITORS = {
    "imbalanced": {},
    "spellings": {},
    "missing": {},
    "all_zero": {},
    "never_yes": {},
    "leaves": {**MULTICLASS, "windows": [2]},
    "never_predicted": MULTICLASS,
    "averaging": MULTICLASS,
    "undeclared": {},
    "units": {"fields": {"timestamp": "at"}},
    "silence": {"windows": ["5s"]},
    "vocabularies": {"positive": "spam"},
    "poison": {},
    "flood": {},
    "fractions": MULTICLASS,
}
POISON = [b'{"label":1,', b"[1,2]", b"\xff\xfe"]


@pytest.mark.usefixtures("real_broker")  # the embedded one keeps only 5 MB
def test_a_million_imbalanced_pairs(shared):
    cells = {(1, 1): 70, (0, 1): 4_930, (1, 0): 13_930, (0, 0): 981_070}
    events = [event for cell, count in cells.items() for event in [json.dumps(pair(*cell)).encode()] * count]
    random.Random(0).shuffle(events)
    metrics = shared.feed("imbalanced", events)
    assert metrics.counts() == (70, 4_930, 13_930, 981_070)
    assert metrics.value("window_pairs") == metrics.value("events_total") == 1_000_000
    assert metrics.value("accuracy") == approx(0.98114)
    assert metrics.value("precision") == approx(0.014)
    assert metrics.value("recall") == approx(0.005)
    assert metrics.value("f1") == approx(0.00736842)


def test_one_class_in_many_spellings(shared):
    metrics = shared.feed("spellings", [pair(1, "1"), pair(1.0, True), pair("1.0", 1), pair("0.0", False)])
    assert metrics.counts() == (3, 0, 0, 1)


def test_missing_labels_are_rejected(shared):
    metrics = shared.feed("missing", [pair(1, 1), pair(float("nan"), 1), pair(None, 0)])
    assert metrics.value("window_pairs") == 1
    assert metrics.total("rejected_events_total") == 2
    assert metrics.value("accuracy") == 1
    assert {sample.labels["class"] for sample in metrics.samples if "class" in sample.labels} == {"1"}


def test_without_positives_only_accuracy_is_defined(shared):
    metrics = shared.feed("all_zero", pairs(tn=2))
    assert metrics.value("accuracy") == 1
    assert [metrics.value(name) for name in ("precision", "recall", "f1")] == [None, None, None]


def test_a_model_that_never_says_yes(shared):
    metrics = shared.feed("never_yes", pairs(fn=1, tn=1))
    assert [metrics.value(name) for name in ("precision", "recall", "f1")] == [None, 0, 0]


def test_a_class_that_leaves_the_window_leaves_the_average(shared):
    assert shared.feed("leaves", [pair("c", "c")]).value("class_recall", class_="c") == 1
    metrics = shared.feed("leaves", [pair("a", "a"), pair("b", "b")])
    assert metrics.value("f1", window="2") == 1
    assert metrics.value("class_recall", class_="c") is None


def test_a_class_never_predicted_counts_in_the_average(shared):
    metrics = shared.feed("never_predicted", [pair("a", "a"), pair("b", "a")])
    assert metrics.value("f1") == approx(1 / 3)
    assert metrics.value("recall") == approx(1 / 2)


def test_macro_f1_is_the_mean_of_the_classes_f1(shared):
    metrics = shared.feed("averaging", [pair("a", "a"), pair("a", "b"), pair("b", "b")])
    assert metrics.value("f1") == approx(2 / 3)


def test_an_undeclared_class_is_rejected_with_the_fix(shared):
    metrics = shared.feed("undeclared", [pair("spam", "spam")])
    assert metrics.total("rejected_events_total") == 1
    assert metrics.total("window_pairs") == 0
    shared.wait_for_log("undeclared", "spam", "positive", "task")


def test_seconds_beside_milliseconds(shared):
    metrics = shared.feed("units", [pair(1, 1, at=ms_ago(2) // 1000), pair(1, 1, at=ms_ago(1))])
    assert metrics.value("window_pairs", window="5m") == 2


def test_silence_empties_the_window(shared):
    sent = time.monotonic()
    assert shared.feed("silence", pairs(tp=1)).value("recall") == 1
    emptied = shared.scrape_when(
        lambda metrics: metrics.value("window_pairs", monitor="silence") == 0, "0 pairs"
    )
    assert 5 <= time.monotonic() - sent < 8
    assert emptied.value("recall", monitor="silence") is None


def test_two_vocabularies_are_rejected_and_give_no_recall(shared):
    metrics = shared.feed("vocabularies", [pair("spam", 1), pair("ham", 0)] * 50)
    assert metrics.total("rejected_events_total") >= 50
    assert metrics.value("recall") is None
    assert re.search(r"""['"`](ham|0|1)['"`]""", shared.wait_for_log("vocabularies", "class"))


def test_poison_spares_its_neighbours_and_stays_out_of_the_log(shared):
    metrics = shared.feed("poison", [*POISON, pair(1, 1)])
    assert metrics.total("rejected_events_total") == 3
    assert metrics.counts() == (1, 0, 0, 0)
    shared.wait_for_log(shared.topics["poison"], "offset")
    assert '{"label":1,' not in shared.log


@pytest.mark.usefixtures("real_broker")
def test_a_million_poison_events_write_a_few_log_lines(shared):
    metrics = shared.feed("flood", [*POISON * 333_334, pair(1, 1)])
    assert metrics.total("rejected_events_total") == 1_000_002
    assert metrics.value("window_pairs") == 1
    assert 1 <= len(shared.log_lines("flood", "offset")) <= 10


def test_scores_in_the_class_field_are_capped(shared):
    metrics = shared.feed("fractions", [pair("a", n / 10_001) for n in range(1, 10_001)])
    assert len({sample.labels["class"] for sample in metrics.samples if "class" in sample.labels}) <= 2_000
    assert len(metrics.samples) <= 50_000
    assert metrics.total("rejected_events_total") >= 8_000
    assert metrics.total("window_pairs") + metrics.total("rejected_events_total") == 10_000
    shared.wait_for_log("fractions", "score")
