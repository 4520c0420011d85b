"""Scores, weights and slices in cases small enough to check by eye."""

import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.driver import Driver, label, pair, prediction

REGION = {"region": "region"}


def scored(*rows, **settings):
    return Driver(**settings).feed(*({"label": label, "score": score} for label, score in rows))


def slice_pairs(driver):
    return {value: one.figures["window_pairs"] for (_, value), one in driver.result().slices.items()}


@pytest.mark.parametrize(("at", "below"), [(0.29, 0.28), (0.57, 0.56), (0.58, 0.57)])
def test_a_score_on_the_threshold_is_positive(at, below):
    driver = scored((1, at), (0, below), threshold=at, thresholds=[at])
    assert driver.scrape().counts() == (1, 0, 0, 1)
    assert driver.scrape().value("threshold_f1", threshold=str(at)) == 1
    (outcomes,) = driver.result().curve.outcomes([at])
    assert (outcomes.tp, outcomes.tn) == (1, 1)


def test_a_score_that_is_not_a_number_is_rejected():
    driver = Driver().feed(
        b'{"label": 0, "score": NaN}',
        b'{"label": 1, "score": 1e999}',
        {"label": 1, "score": 0.8},
        {"label": 0, "score": 0.1},
    )
    assert (driver.rejected, driver.scrape().value("roc_auc")) == ({"bad_score": 2}, 1)


def test_one_class_has_no_auc():
    metrics = scored((1, 0.7), (1, 0.9)).scrape()
    assert (metrics.value("recall"), metrics.value("roc_auc")) == (1, None)


def test_scores_crowded_near_zero_are_told_apart():
    assert scored((0, 0.0001), (0, 0.0002), (1, 0.003), (1, 0.004)).scrape().value("roc_auc") == 1


def test_a_threshold_above_every_score_has_no_precision():
    metrics = scored((1, 0.6), (0, 0.2)).scrape().where(threshold="0.9")
    assert (metrics.value("threshold_recall"), metrics.value("threshold_precision")) == (0, None)


@pytest.mark.parametrize("window", ["3", "2500ms"])
def test_pairs_that_leave_leave_no_residue(window):
    driver, briers = Driver(windows=[window]), []
    for score in (0.1, 0.7, 0.3, 0, 0, 0):
        briers.append(driver.advance(1).feed({"label": 0, "score": score}).scrape().value("brier_score"))
    assert briers[2] == pytest.approx(0.59 / 3)
    assert briers[-1] == 0


def test_a_named_positive():
    metrics = scored(("legit", 0.2), ("fraud", 0.9), ("Fraud", 0.4), positive="fraud").scrape()
    assert [metrics.value(name) for name in ("recall", "precision", "roc_auc")] == [0.5, 1, 1]


def test_a_probability_just_out_of_range_is_the_end_of_it():
    driver = scored((1, 1.00001), (0, -0.00001), thresholds=[1])
    metrics = driver.scrape()
    assert (driver.rejected, metrics.value("brier_score"), metrics.value("threshold_f1")) == ({}, 0, 1)
    assert scored((1, 1.01)).rejected == {"bad_score": 1}


def test_risk_factors_have_a_threshold_at_each():
    rows = [(label, risk) for risk in range(11) for label in [1] * risk + [0] * (12 - risk)]
    metrics = scored(*rows, score_range=[0, 10], thresholds=list(range(11)), threshold=7).scrape()
    for threshold in range(11):
        flagged, there = [y for y, risk in rows if risk >= threshold], metrics.where(threshold=str(threshold))
        assert there.value("threshold_precision") == sum(flagged) / len(flagged)
        assert there.value("threshold_recall") == sum(flagged) / 55
    assert metrics.counts() == (34, 14, 21, 63)
    assert metrics.value("roc_auc") == pytest.approx(roc_auc_score(*zip(*rows, strict=True)))
    assert metrics.value("log_loss") is None


@pytest.mark.parametrize("unusable", [math.nan, 87, "high"])
def test_past_one_percent_of_unusable_scores_their_figures_are_withheld(unusable, caplog):
    driver = Driver().feed(*[pair(1, 1, score=0.9)] * 98, pair(0, 0, score=0.1), pair(1, 1, score=unusable))
    assert driver.diagnose().scrape().value("roc_auc") == 1
    assert not caplog.text

    metrics = driver.feed(pair(1, 1, score=unusable)).scrape()
    assert (metrics.counts(), metrics.value("recall"), driver.rejected) == ((100, 0, 0, 1), 1, {})
    assert not any(metrics.values(name) for name in ("roc_auc", "brier_score", "threshold_recall"))
    driver.diagnose().diagnose()
    (line,) = caplog.messages
    assert "more than 1%" in line
    assert "score_range" in line

    assert driver.advance(7200).feed(pair(1, 1, score=1)).scrape().value("brier_score") == 0


@pytest.mark.parametrize("weight", [-1, 1e-9, 1e7, math.nan, math.inf, None, "heavy", [2]])
def test_a_bad_weight_is_rejected(weight):
    driver = Driver(fields={"weight": "w"}).feed(pair(1, 1, w=2.5), pair(1, 0, w=weight), pair(0, 1, w=0))
    assert (driver.rejected, driver.counts(), driver.pairs()) == ({"bad_weight": 1}, (2.5, 0, 0, 0), 2)


def test_an_unusable_slice_value_does_not_drop_the_pair():
    driver = Driver(slices=REGION).feed(*(pair(1, 1, region=one) for one in ("a", None, "", {"b": 1})))
    assert (driver.pairs(), slice_pairs(driver)) == (4, {"a": 1})


def test_values_past_the_cap_are_pooled_until_others_fall_idle():
    driver = Driver(slices=REGION, limits={"slice_values": 2})
    for region in "abcdea":
        driver.feed(pair(1, 1, region=region))
    driver.release_names()
    assert slice_pairs(driver) == {"a": 2, "b": 1, "__other__": 3}

    driver.advance(3000).feed(pair(1, 1, region="a")).advance(3000).release_names()
    for region in "cb":
        driver.feed(pair(1, 1, region=region))
    assert slice_pairs(driver) == {"a": 1, "c": 1, "__other__": 1}


def test_a_waiting_prediction_keeps_its_slice_value():
    driver = Driver(slices=REGION, labels={"topic": "labels", "wait": "1d"})
    driver.feed(prediction(1, 1, region="a")).advance(7200).release_names()
    driver.feed(prediction(2, 1, region="b")).feed(label(1, 1))
    assert slice_pairs(driver) == {"a": 1}


def test_a_32_bit_score_meets_the_threshold_that_it_was_written_as():
    below = np.nextafter(np.float32(0.7), np.float32(0))
    scores = [float(np.float32(0.7)), float(below), 0.69999999]
    driver = Driver(threshold=0.7).feed(*({"label": 1, "score": score} for score in scores))
    assert driver.counts() == (1, 0, 2, 0)
    assert driver.scrape().value("threshold_recall", threshold="0.7") == 1 / 3
