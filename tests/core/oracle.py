"""What scikit-learn and SciPy make of a plain list of pairs. None stands for 0/0."""

import math
import warnings
from functools import cache

import numpy as np
import pytest
import sklearn
from scipy.stats import binomtest
from sklearn import metrics

from streameval.core.results import Result

RATIOS = ("precision", "recall", "f1")


@cache
def _wilson(name: str, hits: int, trials: int) -> dict:
    ends = binomtest(hits, trials).proportion_ci(method="wilson") if trials else (None, None)
    return dict(zip((f"{name}_lower", f"{name}_upper"), ends, strict=True))


def _ratios(y_true, y_pred, **options):
    return dict(zip(RATIOS, metrics.precision_recall_fscore_support(y_true, y_pred, **options), strict=False))


def _expected(pairs: list[tuple[int, int]], binary: bool) -> tuple[dict, dict, dict]:
    y_true, y_pred = np.array(pairs).T
    labels = [1] if binary else np.union1d(y_true, y_pred).tolist()
    both_vary = len(set(y_true)) > 1 and len(set(y_pred)) > 1  # otherwise scikit-learn writes 0 for 0/0
    figures = {
        "window_pairs": len(pairs),
        "accuracy": metrics.accuracy_score(y_true, y_pred),
        "balanced_accuracy": metrics.balanced_accuracy_score(y_true, y_pred),
        "mcc": metrics.matthews_corrcoef(y_true, y_pred) if both_vary else None,
        "kappa": metrics.cohen_kappa_score(y_true, y_pred),
    } | _wilson("accuracy", int((y_true == y_pred).sum()), len(pairs))
    each = _ratios(y_true, y_pred, labels=labels, zero_division=np.nan)
    classes, confusion = {}, {}
    matrices = metrics.multilabel_confusion_matrix(y_true, y_pred, labels=labels).astype(int)
    for at, matrix in enumerate(matrices.tolist()):
        (tn, fp), (fn, tp) = matrix
        counts = {"true_positives": tp, "false_positives": fp, "false_negatives": fn, "true_negatives": tn}
        ratios = {name: each[name][at] for name in RATIOS}
        ratios |= _wilson("precision", tp, tp + fp) | _wilson("recall", tp, tp + fn)
        if binary:
            figures |= ratios
        else:
            counts |= {f"class_{name}": value for name, value in ratios.items()}
        classes[str(labels[at])] = counts
    if binary:
        figures["specificity"] = metrics.recall_score(y_true, y_pred, pos_label=0, zero_division=np.nan)
    else:
        figures |= _ratios(y_true, y_pred, average="macro", zero_division=0)
        weighted = _ratios(y_true, y_pred, average="weighted", zero_division=0)
        figures |= {f"weighted_{name}": value for name, value in weighted.items()}
        if len(labels) <= 20:
            cells = np.ndenumerate(metrics.confusion_matrix(y_true, y_pred))
            confusion = {(str(labels[row]), str(labels[column])): count for (row, column), count in cells}
    return figures, classes, confusion


def _defined(figures: dict) -> dict:
    return {name: value for name, value in figures.items() if value is not None}


def _close_to(figures: dict):
    numbers = {name: value for name, value in _defined(figures).items() if not math.isnan(value)}
    return pytest.approx(numbers, rel=1e-10, abs=1e-12)


def assert_scores(result: Result, pairs: list[tuple[int, int]], binary: bool) -> None:
    """Every figure of `result`, and which are absent. A pair is a label and a prediction."""
    # These two are no function of the pairs.
    scores = _defined(result.figures | {"window_coverage": None, "window_predictions": None})
    if not pairs:
        assert scores == {"window_pairs": 0}
        assert not any(value for figures in result.classes.values() for value in figures.values())
        return
    with warnings.catch_warnings(action="ignore"), sklearn.config_context(skip_parameter_validation=True):
        figures, classes, confusion = _expected(pairs, binary)
    assert scores == _close_to(figures)
    assert result.classes.keys() == classes.keys()
    for name, expected in classes.items():
        assert _defined(result.classes[name]) == _close_to(expected), name
    # Once a monitor knows many classes it keeps no cell for mistakes among the later ones.
    if not binary and (result.confusion or max(map(max, pairs)) < 20):
        assert result.confusion == confusion
