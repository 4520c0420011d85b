"""Figures from scores and slices equal scikit-learn's over a plain list of the same pairs."""

import numpy as np
import pytest
from sklearn import metrics

from tests.support.driver import Driver, pair

THRESHOLDS = [*(hundredth / 100 for hundredth in range(100)), 0.12345]


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


SHAPES = {
    "spread": sigmoid,
    "confident": lambda signal: sigmoid(6 * signal),
    "near 0": lambda signal: sigmoid(signal - 9),
    "very near 0": lambda signal: sigmoid(3 * signal - 30),
    "near 1": lambda signal: sigmoid(signal + 12),
    "in hundredths": lambda signal: sigmoid(signal).round(2),
    "in thousandths": lambda signal: sigmoid(signal).round(3),
    "leaves of a tree": lambda signal: sigmoid(signal.round() + 0.1234),
}


def sample(rng, size, shape):
    labels = (rng.random(size) < rng.choice([0.05, 0.3, 0.6])).astype(int)
    labels[-2:] = 0, 1
    return labels, shape(rng.normal(rng.uniform(0.5, 3) * (labels - 0.5)))


def feed(driver, rng, events):
    for batch in np.array_split(np.arange(len(events)), rng.integers(1, 6)):
        driver.feed(*(events[row] for row in batch))
        driver.now_ms += 1000


def assert_ratios(figures, labels, predictions, weights, average="binary"):
    expected = metrics.precision_recall_fscore_support(
        labels, predictions, sample_weight=weights, average=average, zero_division=0
    )
    found = [figures[name] or 0 for name in ("precision", "recall", "f1")]
    assert found == pytest.approx(expected[:3], abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("size", [1000, 4000])
@pytest.mark.parametrize("shape", SHAPES)
def test_figures_from_scores(shape, size, weighted):
    rng = np.random.default_rng([list(SHAPES).index(shape), size, weighted])
    labels, scores = sample(rng, 2 * size, SHAPES[shape])
    weights = rng.choice([0.5, 1, 3.3], 2 * size) if weighted else np.ones(2 * size)
    driver = Driver(windows=["1h", size], thresholds=THRESHOLDS, fields={"weight": "w"} if weighted else {})
    rows = zip(labels.tolist(), scores.tolist(), weights.tolist(), strict=True)
    feed(driver, rng, [{"label": label, "score": score, "w": weight} for label, score, weight in rows])

    for window, held in (("1h", slice(None)), (str(size), slice(size, None))):
        result, y, s, w = driver.result(window=window), labels[held], scores[held], weights[held]
        figures, given = result.figures, {"y_true": y, "sample_weight": w}
        assert figures["window_pairs"] == len(y)
        assert_ratios(figures, y, s >= 0.5, w)
        assert figures["roc_auc"] == pytest.approx(metrics.roc_auc_score(y_score=s, **given), abs=0.001)
        precision = metrics.average_precision_score(y_score=s, **given)
        assert figures["average_precision"] == pytest.approx(precision, abs=0.002)
        assert figures["log_loss"] == pytest.approx(metrics.log_loss(y, s, sample_weight=w), abs=1e-9)
        assert figures["brier_score"] == pytest.approx(np.average((s - y) ** 2, weights=w), abs=1e-12)
        tenths = np.searchsorted([tenth / 10 for tenth in range(10)], s, "right")
        gap = np.abs(np.bincount(tenths, w * (s - y))).sum() / w.sum()
        assert figures["calibration_error"] == pytest.approx(gap, abs=1e-9)
        for threshold, outcomes in result.thresholds.items():
            expected = np.bincount(2 * y + (s >= threshold), w, minlength=4)
            assert [outcomes.tn, outcomes.fp, outcomes.fn, outcomes.tp] == pytest.approx(expected, abs=1e-8)
        best = metrics.f1_score(y, s >= figures["best_f1_threshold"], sample_weight=w)
        assert best >= max(one.ratios()["f1"] for one in result.thresholds.values()) - 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_margins(seed):
    rng = np.random.default_rng(seed)
    labels, margins = sample(rng, 3000, lambda signal: signal.clip(-20, 20))
    driver = Driver(score_range=[-20, 20])
    driver.feed(*({"label": y, "score": s} for y, s in zip(labels.tolist(), margins.tolist(), strict=True)))
    figures = driver.result().figures
    assert_ratios(figures, labels, margins >= 0, None)
    assert figures["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels, margins), abs=0.001)
    assert figures["average_precision"] == pytest.approx(
        metrics.average_precision_score(labels, margins), abs=0.002
    )
    assert "log_loss" not in figures


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 5, 40])
def test_slices(classes, weighted):
    rng = np.random.default_rng([classes, weighted])
    labels, predictions, regions, tiers = rng.integers([classes, classes, 4, 2], size=(900, 4)).T
    weights = rng.uniform(0.1, 50, 900) if weighted else np.ones(900)
    driver = Driver(
        task="binary" if classes == 2 else "multiclass",
        windows=[600],
        slices={"region": "user.region", "tier": "tier"},
        fields={"weight": "w"} if weighted else {},
    )
    rows = zip(*(column.tolist() for column in (labels, predictions, regions, tiers, weights)), strict=True)
    feed(driver, rng, [pair(y, p, user={"region": r}, tier=t, w=w) for y, p, r, t, w in rows])

    result, average = driver.result(), "binary" if classes == 2 else "macro"
    assert_ratios(result.figures, labels[300:], predictions[300:], weights[300:], average)
    assert len(result.slices) == 6
    for (name, value), one in result.slices.items():
        held = ({"region": regions, "tier": tiers}[name] == int(value)) & (np.arange(900) >= 300)
        assert one.figures["window_pairs"] == held.sum()
        assert_ratios(one.figures, labels[held], predictions[held], weights[held], average)


def test_intervals_cover_the_truth_when_unflagged_cases_are_sampled():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):
        caught, missed = rng.poisson(900), rng.poisson(10)  # a recall of 0.9, with a tenth of misses labelled
        driver = Driver(fields={"weight": "w"}).feed(
            *[pair(1, 1, w=1)] * caught, *[pair(1, 0, w=10)] * missed
        )
        figures = driver.result().figures
        covered += figures["recall_lower"] <= 0.9 <= figures["recall_upper"]
    assert covered >= 90


def test_equal_weights_change_no_interval():
    events = [pair(1, 1, w=7)] * 30 + [pair(1, 0, w=7)] * 5 + [pair(0, 1, w=7)] * 9
    plain, weighted = (Driver(fields=named).feed(*events).result() for named in ({}, {"weight": "w"}))
    assert weighted.figures == pytest.approx(plain.figures)
