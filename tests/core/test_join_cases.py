"""Joins small enough to check by eye. Counts are TP, FP, FN, TN."""

from dataclasses import replace

import pytest

from streameval.core.join.rules import MAX_LABELS
from tests.support.driver import NOW_MS, Driver, label, prediction


def joining(labels=None, **settings):
    return Driver(labels={"topic": "labels", "wait": "10s", "grace": "5s"} | (labels or {}), **settings)


def test_ids_compare_as_text():
    driver = joining().feed(prediction(42, 1)).feed(label("42", 1), label("042", 0))
    assert (driver.counts(), driver.join["waiting_labels"]) == ((1, 0, 0, 0), 1)


def test_the_label_may_come_first():
    driver = joining().feed(label("a", 1)).feed(prediction("a", 1), prediction("b", 0))
    assert (driver.counts(), driver.join["pending"]) == ((1, 0, 0, 0), 1)


def test_repeats_count_once():
    driver = joining()
    for one in [prediction("a", 1), label("a", 1)] * 2 + [prediction("b", 0), label("b", 1)]:
        driver.feed(one)
    assert driver.counts() == (1, 0, 1, 0)


def test_a_repeat_read_before_its_original_counts_once():
    driver = joining().feed(prediction("a", 0), prediction("b", 0)).feed(label("a", 1)).advance(11)
    driver.feed(prediction("a", 1, NOW_MS - 1), prediction("b", 1, NOW_MS - 1))
    assert driver.counts() == (1, 0, 0, 0)
    assert [driver.join[name] for name in ("predictions", "labelled", "pending", "expired")] == [2, 1, 0, 1]


@pytest.mark.parametrize(("gap_ms", "standing"), [(15_000, 1), (15_001, 2)])
def test_a_prediction_is_a_repeat_within_wait_and_grace(gap_ms, standing):
    driver = joining().feed(prediction("a", 1, NOW_MS - gap_ms), prediction("a", 1))
    assert driver.join["predictions"] == standing


def test_a_correction_replaces_the_pair():
    driver = joining().feed(prediction("a", 0)).feed(label("a", 0)).advance(1)
    assert driver.counts() == (0, 0, 0, 1)
    assert driver.feed(label("a", 1)).counts() == (0, 0, 1, 0)


def test_one_label_scores_champion_and_challenger():
    driver = joining().feed(prediction("a", 1, version=1), prediction("a", 0, version=2)).feed(label("a", 1))
    assert [driver.result(version=version).figures["recall"] for version in "12"] == [1, 0]


def test_the_sides_may_be_on_different_partitions():
    assert joining().feed(prediction("a", 1)).feed(replace(label("a", 1), partition=4)).pairs() == 1


def test_no_news_is_good_news():
    driver = joining({"default": 0}, windows=["5s"]).feed(prediction("a", 1), prediction("b", 1))
    driver.feed(label("a", 1))
    seen = [driver.advance(seconds).counts() for seconds in (0, 9.9, 0.2, 4.8, 0.3)]
    assert seen == [(0, 0, 0, 0)] * 2 + [(1, 1, 0, 0)] * 2 + [(0, 0, 0, 0)]


def test_only_mistakes_are_reported():
    driver = joining({"default": "$prediction"}, task="multiclass")
    driver.feed(prediction("a", "x"), prediction("b", "x")).feed(label("b", "y"))
    assert driver.pairs() == 0
    assert driver.advance(11).result().figures["accuracy"] == 0.5


def test_nothing_expires_while_a_partition_is_unread():
    driver = joining().feed(prediction("a", 1)).advance(600, read_until_ms=NOW_MS)
    driver.feed(label("a", 1, NOW_MS + 1000)).advance()
    assert (driver.counts(), driver.join["expired"]) == ((1, 0, 0, 0), 0)


def test_a_label_read_within_grace_pairs_with_an_expired_prediction():
    driver = joining().feed(prediction("a", 1)).advance(14).feed(label("a", 1, NOW_MS + 10_000))
    assert (driver.counts(), driver.join["expired"]) == ((1, 0, 0, 0), 1)


@pytest.mark.parametrize("window", ["1h", "100"])
@pytest.mark.parametrize("side", [prediction, label])
@pytest.mark.parametrize(("bad", "withheld"), [(5, False), (6, True)])
def test_rejected_classes_on_either_side_withhold_ratios(window, side, bad, withheld):
    driver = joining(windows=[window])
    for kind in (prediction, label):
        driver.feed(*[kind(id, "maybe" if kind is side and id >= 100 - bad else 1) for id in range(100)])
    assert (driver.pairs(), driver.rejected) == (100 - bad, {"unknown_class": bad})
    assert driver.result().figures["accuracy"] == (None if withheld else 1)


def test_at_the_limit_of_ids_only_labels_that_pair_are_taken():
    driver = joining(limits={"ids": 3}).feed(*[prediction(id, 1) for id in range(5)])
    driver.feed(*[label(id, 1) for id in reversed(range(5))])
    assert (driver.pairs(), driver.rejected) == (3, {"id_limit": 4})
    assert "limits.ids" in driver.causes
    assert driver.advance(17).feed(prediction(9, 1)).feed(label(9, 1)).pairs() == 4


def test_a_constant_id_is_named_and_spares_its_neighbours():
    driver = joining().feed(*[label("same", 1)] * (MAX_LABELS + 7), label("a", 1)).feed(prediction("a", 1))
    assert (driver.pairs(), driver.rejected) == (1, {"id_limit": 7})
    assert "share its id" in driver.causes
