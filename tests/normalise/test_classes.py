import math

import pytest

from tests.support.driver import Driver, pair

ONES = [1, 1.0, "1", "1.0", " 1 ", True, "True", "TRUE"]
ZEROS = [0, 0.0, -0.0, "0", "0.0", " 0 ", False, "False"]


def test_spellings_of_one_and_zero():
    events = [pair(label, prediction) for label in ONES + ZEROS for prediction in ONES + ZEROS]
    assert Driver().feed(*events).counts() == (64, 64, 64, 64)
    assert Driver(task="multiclass").feed(*events).result().classes.keys() == {"0", "1"}


def test_ordinary_names_stay_apart():
    names = [
        "None",
        "NA",
        "F",
        "null",
        "007",
        "7",
        "cat",
        "Cat",
        "猫",
        "1.5",
        2**53,
        2**53 + 1,
        2**63,
        10**30,
    ]
    result = Driver(task="multiclass").feed(*(pair(name, str(name)) for name in names)).result()
    assert result.classes.keys() == set(map(str, names))
    assert result.figures["accuracy"] == 1


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("missing", [None, math.nan, "", "  "])
def test_missing_values(task, missing):
    driver = Driver(task=task).feed(pair(missing, 1), pair(1, missing), {"label": 1}, pair(1, 1))
    assert (driver.pairs(), driver.rejected) == (1, {"missing_label": 1, "missing_prediction": 2})


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("value", [[1], {"a": 1}, math.inf, "x" * 300], ids=["list", "object", "inf", "long"])
def test_values_that_cannot_be_a_class(task, value):
    driver = Driver(task=task).feed(pair(value, 1), pair(1, value), pair(1, 1))
    assert (driver.pairs(), driver.rejected) == (1, {"unknown_class": 2})


@pytest.mark.parametrize(
    ("settings", "pairs", "counts", "unknown"),
    [
        ({}, [(1, -1), (-1, 0), (2, 1)], (0, 0, 1, 1), 1),
        ({"positive": "Spam"}, [("SPAM", "spam"), ("ham", "HAM")], (1, 0, 0, 1), 0),
        ({"positive": "A", "negative": "a"}, [("A", "a"), ("a", "a")], (0, 0, 1, 1), 0),
        ({"positive": "A", "classes": ["A", "a"]}, [("A", "a"), ("a", "a")], (0, 0, 1, 1), 0),
        ({"positive": ["spam", 1], "negative": ["ham", 0]}, [("spam", 1), ("ham", True)], (1, 1, 0, 0), 0),
        ({"positive": "spam", "negative": "ham"}, [("eggs", "spam"), ("ham", "ham")], (0, 0, 0, 1), 1),
        (
            {"positive": "spam", "classes": ["spam", "ham"]},
            [("eggs", "eggs"), ("ham", "ham")],
            (0, 0, 0, 1),
            1,
        ),
        # The negative class is learnt:
        ({"positive": "spam"}, [("eggs", "spam"), ("ham", "ham"), ("spam", "ham")], (0, 0, 1, 1), 1),
        ({"positive": "spam"}, [("spam", 1), ("ham", 0), ("spam", 0)], (0, 0, 0, 0), 3),
        ({"positive": "spam"}, [("spam", 0.9), ("spam", 0.9)], (0, 0, 0, 0), 2),
        ({"positive": 0}, [(0, 1), (1, 1), (0, 0)], (1, 0, 1, 1), 0),
        ({"positive": 4}, [(4, 2), (2, 2)], (0, 0, 1, 1), 0),
    ],
)
def test_binary_classes(settings, pairs, counts, unknown):
    driver = Driver(**settings).feed(*(pair(*one) for one in pairs))
    assert (driver.counts(), driver.rejected.get("unknown_class", 0)) == (counts, unknown)


def test_a_learnt_negative_stays_and_a_third_class_is_named():
    driver = Driver(positive="spam").feed(pair("spam", "spam")).feed(pair("ham", "spam"))
    driver.release_names()
    driver.feed(pair("eggs", "eggs"), pair("eggs", "eggs"), pair("ham", "ham"))
    assert (driver.counts(), driver.rejected) == ((1, 1, 0, 1), {"unknown_class": 2})
    assert "'eggs'" in driver.causes


@pytest.mark.parametrize(
    ("classes", "counted", "pairs"), [(["Cat", "dog"], {"Cat"}, 3), (["Cat", "cat"], {"Cat", "cat"}, 2)]
)
def test_declared_classes_match_in_any_case_unless_two_differ_only_by_it(classes, counted, pairs):
    driver = Driver(task="multiclass", classes=classes)
    driver.feed(*(pair(name, name) for name in ("Cat", "cat", "CAT", "cow")))
    assert (driver.result().classes.keys(), driver.pairs()) == (counted, pairs)
    assert driver.rejected == {"unknown_class": 4 - pairs}


def test_a_score_stands_in_only_for_a_missing_prediction():
    scores = [0.29, "0.29", 1, 0.28, 0, 7, -1, "high", math.inf, [0.9], math.nan]
    driver = Driver(threshold=0.29).feed(*({"label": 1, "score": score} for score in scores))
    driver.feed(pair(0, 0, score=0.9), pair(0, 0, score="high"))
    assert (driver.counts(), driver.rejected) == ((3, 0, 2, 2), {"bad_score": 6})
