"""Estimates, and the measured figures that they stand in for. `make bench ARGS=estimates` goes further."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, recall_score

from streameval.config.durations import DAY_MS, HOUR_MS, MINUTE_MS
from streameval.core.losses.causes import RATIOS
from tests.support.driver import Driver, label, pair, prediction
from tests.support.late_run import LateRun
from tests.support.late_trials import ESTIMATED, WINDOWS_MS, covered, true_figures
from tests.support.late_world import (
    OUTCOMES,
    PROMPTLY,
    World,
    all_labelled,
    in_a_job,
    lognormal,
    sampled,
    step,
    weekday,
)

QUICK, SLOW = lognormal(10 * MINUTE_MS), lognormal(8 * HOUR_MS)
FLAGGED_FIRST = {"tp": QUICK, "fp": QUICK, "fn": SLOW, "tn": SLOW}


def withheld(metrics, cause, **labels):
    samples = (one for one in metrics.samples if one.name == "streameval_figure_withheld")
    return {
        one.labels["figure"] for one in samples if one.labels.items() >= {"cause": cause, **labels}.items()
    }


@pytest.mark.parametrize("name", ESTIMATED)
def test_the_intervals_cover(name):
    found = covered(LateRun(ESTIMATED[name], windows=[*WINDOWS_MS]), 130, every_days=3.3)
    assert np.isfinite(found).sum() > 150
    assert 0.88 <= np.nanmean(found) < 1


def test_nothing_is_estimated_while_the_slowest_labels_cannot_be_seen():
    run = LateRun(World(), windows=["7d"])
    for day in (0.5, 2, 7, 14, 28):
        assert not {"window_maturity", "estimated_recall"} & run.until(day).figures("7d").keys()
    assert run.until(75).figures("7d")["estimated_recall"] == pytest.approx(0.8, abs=0.03)


def test_the_estimate_follows_misses_that_no_score_shows():
    runs = [LateRun(World(recall=step(75, 0.8, 0.6)), seed, windows=["7d"]).until(82) for seed in range(5)]
    assert np.median([run.figures("7d")["estimated_recall"] for run in runs]) == pytest.approx(0.6, abs=0.05)


def test_maturity_is_the_share_of_the_labels_that_has_come():
    run = LateRun(all_labelled(**FLAGGED_FIRST), windows=["24h"]).until(20.5)
    rows = run.truth(DAY_MS, run.driver.now_ms)
    assert run.figures("24h")["window_maturity"] == pytest.approx(
        np.mean(rows["known"] <= run.driver.now_ms), abs=0.02
    )


def test_a_new_version_starts_from_its_predecessor_with_a_wider_interval():
    def width(version):
        figures = LateRun(World(version=version), windows=["24h"]).until(91).figures("24h")
        assert figures["estimated_recall"] == pytest.approx(0.8, abs=0.06)
        return figures["estimated_recall_upper"] - figures["estimated_recall_lower"]

    assert width(step(90, 1, 2)) > 1.5 * width(np.ones_like)


def test_scores_tell_of_a_harder_mix_before_any_label():
    rng, driver = np.random.default_rng(0), Driver(labels={"topic": "labels", "wait": "10m"}, windows=["5m"])
    for batch, shape in enumerate([0.3] * 20 + [3]):
        scores = rng.beta(shape, shape, 2000).round(4)
        actual = (rng.random(2000) < scores).astype(int)
        made = [prediction(f"{batch}-{row}", None, score=score) for row, score in enumerate(scores.tolist())]
        driver.advance(360).feed(*made)
        if shape < 1:
            driver.advance(120).feed(
                *(label(f"{batch}-{row}", one) for row, one in enumerate(actual.tolist()))
            )
    figures = driver.advance(1).result().figures
    assert figures["window_maturity"] == 0
    assert figures["estimated_accuracy"] == pytest.approx(accuracy_score(actual, scores >= 0.5), abs=0.03)
    assert figures["estimated_recall"] == pytest.approx(recall_score(actual, scores >= 0.5), abs=0.04)


@pytest.mark.parametrize("default", [None, "a", "$prediction"])
def test_multiclass_has_accuracy_alone(default):
    rng, labels = np.random.default_rng(0), {"topic": "labels", "wait": "10m", "default": default}
    driver = Driver(task="multiclass", labels=labels, windows=["5m"])
    for batch in range(12):
        actual = rng.choice(list("abc"), 1000)
        predicted = np.where(rng.random(1000) < 0.6, actual, rng.choice(list("abc"), 1000))
        driver.advance(240).feed(
            *(prediction(f"{batch}-{row}", one) for row, one in enumerate(predicted.tolist()))
        )
        figures = driver.result().figures
        driver.advance(120).feed(*(label(f"{batch}-{row}", one) for row, one in enumerate(actual.tolist())))
    assert figures["estimated_accuracy"] == pytest.approx(accuracy_score(actual, predicted), abs=0.04)
    assert "estimated_recall" not in figures
    assert driver.advance(5).result().figures["estimated_accuracy"] == pytest.approx(
        accuracy_score(actual, predicted)
    )


def test_without_a_join_there_is_nothing_to_estimate():
    names = {one.name for one in Driver().feed(*[pair(1, 1)] * 100).advance(60).scrape().samples}
    assert not [name for name in names if "estimated" in name or "maturity" in name or "provisional" in name]


def test_a_deploy_withholds_what_delay_biases_for_both_versions():
    world = all_labelled(200, "3d", version=step(6, 1, 2), **FLAGGED_FIRST)
    metrics = LateRun(world, encoded=True, windows=["6h", "200"]).until(6.4).driver.scrape()
    new, old = ({"version": version, "window": "6h"} for version in "21")
    assert "recall" in withheld(metrics, "label_delay", **new) & withheld(metrics, "label_delay", **old)
    assert [metrics.value(name, **new) for name in ("recall", "recall_upper", "window_withheld")] == [
        None,
        None,
        0,
    ]
    assert metrics.value("precision", **new) is not None
    assert (
        metrics.value("estimated_recall_lower", **new) < 0.85 < metrics.value("estimated_recall_upper", **new)
    )
    # A count window has no estimate to stand in.
    assert metrics.value("recall", version="2", window="200") > 0.8
    assert metrics.value("figure_provisional", version="2", window="200", figure="recall") == 1


def test_a_cold_start_keeps_its_figures_and_marks_them():
    metrics = LateRun(all_labelled(200, **FLAGGED_FIRST), encoded=True).until(0.3).driver.scrape()
    assert metrics.value("accuracy") is not None
    assert all(metrics.value("figure_provisional", figure=figure) for figure in RATIOS)


@pytest.mark.parametrize("delay", [lognormal(MINUTE_MS), SLOW, in_a_job(HOUR_MS)])
def test_a_delay_that_all_outcomes_share_withholds_nothing_even_of_a_failing_model(delay):
    world = all_labelled(500, "2d", recall=step(8, 0.8, 0.3), **dict.fromkeys(OUTCOMES, delay))
    run = LateRun(world, encoded=True, windows=["6h", "24h"])
    for day in np.arange(5.1, 10, 0.5):
        assert not [one for one in run.until(day).driver.results() if one.causes or one.provisional]


def test_a_window_that_holds_one_outcomes_job_is_withheld():
    jobs = dict.fromkeys(OUTCOMES, in_a_job(6 * HOUR_MS)) | {"fn": in_a_job(HOUR_MS)}
    metrics = LateRun(all_labelled(300, "3d", **jobs), encoded=True).until(8 + 1.5 / 24).driver.scrape()
    assert metrics.value("false_negatives") > 0 == metrics.value("true_positives")
    assert "recall" in withheld(metrics, "label_delay")


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_team_that_reviews_flagged_cases_keeps_its_precision(share):
    world = all_labelled(500, "1d", tp=QUICK, fp=QUICK, fn=sampled(share, QUICK), tn=sampled(share, QUICK))
    run = LateRun(world, encoded=True, windows=["7d"]).until(8)
    metrics = run.driver.scrape()
    assert withheld(metrics, "selective_labels") == {"accuracy", "recall", "f1"}
    assert metrics.value("precision") == pytest.approx(0.5, abs=0.03)
    assert metrics.value("estimated_recall") == (pytest.approx(0.8, abs=0.05) if share else None)


def test_complaints_are_not_taken_for_a_sample():
    world = all_labelled(500, "1d", tp=QUICK, fp=QUICK, fn=QUICK, tn=sampled(0.01, QUICK))
    metrics = LateRun(world, encoded=True, windows=["24h"]).until(5).driver.scrape()
    assert [metrics.value("recall"), metrics.value("estimated_recall")] == pytest.approx([0.8, 0.8], abs=0.05)
    assert metrics.value("figure_provisional", figure="recall") == 1


def test_with_prompt_labels_the_estimate_is_the_measurement():
    run = LateRun(all_labelled(**PROMPTLY), windows=["24h"]).until(10)
    figures, truth = run.figures("24h"), true_figures(run.truth(DAY_MS, run.driver.now_ms))
    assert {name: figures[f"estimated_{name}"] for name in RATIOS} == pytest.approx(truth, abs=0.005)


@pytest.mark.parametrize(("wait", "lost"), [("12h", 0.31), ("24h", 0.085), ("48h", 0.013)])
def test_the_delay_curves_tell_how_many_labels_a_wait_loses(wait, lost):
    world = World(positive_share=0.4, delays={"tp": QUICK, "fn": SLOW})
    run = LateRun(replace(world, labels={"wait": wait, "default": 0}), encoded=True).until(25)
    metrics = run.driver.scrape()
    assert lost / 2 <= metrics.value("labels_past_wait_ratio", outcome="false_negative") <= 1.1 * lost
    assert metrics.value("labels_past_wait_ratio", outcome="true_positive") < 0.001
    assert metrics.value("labels_past_wait_ratio", outcome="false_positive") is None


def test_a_window_that_holds_a_weeks_misses_is_withheld():
    weekly = dict.fromkeys(("fn", "tn"), in_a_job(HOUR_MS, days=(0,)))
    run = LateRun(all_labelled(100, "8d", **FLAGGED_FIRST | weekly), encoded=True, windows=["24h"])
    metrics = run.until(21.2 - weekday(run.start_ms)).driver.scrape()
    assert metrics.value("false_negatives") > metrics.value("true_positives")
    assert "recall" in withheld(metrics, "label_delay")


def test_backdated_labels_put_a_windows_slow_outcomes_in_the_future():
    driver, waiting = Driver(labels={"topic": "labels", "wait": "2h"}), []
    for minute in range(0, 300, 5):
        for row in range(100):
            flagged, id = row < 40, f"{minute}-{row}"
            waiting.append((minute + (45 if flagged else 5), label(id, int(row < 50), driver.now_ms)))
        driver.feed(*(prediction(f"{minute}-{row}", int(row < 40)) for row in range(100))).advance(300)
        driver.feed(*(event for due, event in waiting if due == minute + 5))
    metrics = driver.scrape()
    assert "recall" in withheld(metrics, "label_delay")
    assert metrics.value("estimated_recall") == pytest.approx(0.8, abs=0.03)
