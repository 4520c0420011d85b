"""Scores, weights and slices through a join and its checkpoints."""

import random
from dataclasses import astuple

import pytest

from tests.support.driver import Driver, Event, label, prediction
from tests.support.metrics import of_pairs
from tests.support.stores import MemoryStore

LABELS = {"topic": "labels", "wait": "1h"}
REGION = {"region": "region"}


def random_prediction(rng, scored):
    event = {"prediction": rng.randrange(2), "version": rng.choice("12"), "w": rng.choice([0, 0.3, 1, 100])}
    event |= {"region": rng.choice(["a", "b", "c", None]), "tier": rng.randrange(2)}
    score = rng.choice([0, 1, 0.12345, None, *[rng.random()] * 6])
    decided = {} if score is None else {"prediction": int(score > 0.4)}
    return event | decided | {"score": score} if scored else event


def quality(driver, left_out=()):
    """Drops and coverage depend on the course of events, and not only on the pairs that stand."""
    return {
        (one.name, *sorted(one.labels.items())): one.value
        for one in of_pairs(driver.scrape().samples)
        if "window" in one.labels and not one.name.endswith(("_coverage", "figure_withheld"))
        if (one.labels["version"], one.labels["window"], one.name.split("_")[1]) not in left_out
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_join_with_corrections_and_restarts_equals_its_pairs_fed_directly(seed, weighted):
    rng, store = random.Random(seed), MemoryStore()
    settings = {
        "windows": ["1h", "1m", "25", "1000"],
        "slices": REGION | {"tier": "tier"},
        "thresholds": [0.12345, 0.5],
        "fields": {"weight": "w"} if weighted else {},
    }
    joined = Driver(labels=LABELS, **settings).resume(store)
    unsent, predictions, labels, corrections = rng.sample(range(300), 300), {}, {}, 0
    for step in range(15):
        joined.advance(10)
        times = iter(range(joined.now_ms - 1000, joined.now_ms))  # distinct, so that offsets break no tie
        scored = step > 0 and rng.random() < 0.8
        new = {unsent.pop(): (next(times), random_prediction(rng, scored)) for _ in range(20)}
        joined.feed(*(Event({"id": id, **event}, timestamp_ms=at) for id, (at, event) in new.items()))
        predictions |= new
        verdicts = [label(id, rng.randrange(2), next(times)) for id in rng.choices(range(300), k=60)]
        joined.feed(*verdicts)
        for verdict in verdicts:
            id, value = verdict.value["id"], verdict.value["label"]
            if id not in labels or labels[id][1] != value:
                corrections += id in labels and id in predictions
                labels[id] = verdict.timestamp_ms, value
        if rng.random() < 0.5:
            joined.release_names()
            assert joined.checkpoint()
            joined = Driver(labels=LABELS, **settings).resume(store)
        if step % 3 == 2:
            direct = Driver(**settings)
            direct.now_ms = joined.now_ms
            pairs = [
                Event(event | {"label": labels[id][1]}, timestamp_ms=max(at, labels[id][0]))
                for id, (at, event) in predictions.items()
                if id in labels
            ]
            late = {
                (one.version, one.window, figure)
                for one in joined.results()
                for cause in one.causes
                for figure in cause.figures
                if cause.cause == "label_delay"
            }
            assert quality(joined) == pytest.approx(quality(direct.feed(*pairs), late), rel=1e-9, abs=1e-12)
    assert corrections > 50
    assert joined.scrape().values("roc_auc")
    assert joined.scrape().values("slice_recall")


@pytest.fixture(params=["1h", "10"])
def start(request):
    store = MemoryStore()
    return lambda **settings: (
        Driver(labels=LABELS, windows=[request.param], **settings).resume(store).advance(1)
    )


def one_paired_and_one_pending(driver):
    driver.feed(*(prediction(id, 1, score=0.8, region="a") for id in ("paired", "pending")))
    driver.feed(label("paired", 1)).checkpoint()


def slice_counts(driver):
    return {value: tuple(one.classes["1"].values()) for (_, value), one in driver.result().slices.items()}


def test_an_added_slice_counts_only_later_predictions(start):
    one_paired_and_one_pending(start())
    start(slices=REGION).feed(prediction("new", 1, region="b")).checkpoint()
    driver = start(slices=REGION).feed(label("paired", 0), label("pending", 1), label("new", 1))
    assert (driver.counts(), slice_counts(driver)) == ((2, 1, 0, 0), {"b": (1, 0, 0, 0)})
    assert not driver.scrape().value("slice_coverage")


def test_a_removed_slice_goes_and_comes_back_empty(start):
    one_paired_and_one_pending(start(slices=REGION))
    driver = start().feed(label("paired", 0))
    assert (driver.counts(), slice_counts(driver)) == ((0, 1, 0, 0), {})
    driver.release_names()
    driver.checkpoint()
    driver = start(slices=REGION).feed(prediction("new", 0, region="a"))
    driver.feed(label("paired", 1), label("pending", 1), label("new", 1))
    assert (driver.counts(), slice_counts(driver)) == ((2, 0, 1, 0), {"a": (0, 0, 1, 0)})


def test_a_replaced_threshold_inherits_no_counts_and_sees_pending_predictions(start):
    one_paired_and_one_pending(start(thresholds=[0.87654]))
    driver = start(thresholds=[0.12345, 0.77]).feed(label("pending", 1))

    def outcomes():
        return {value: astuple(one) for value, one in driver.result().thresholds.items()}

    assert outcomes() == {0.12345: (1, 0, 0, 0), 0.77: (2, 0, 0, 0)}
    driver.feed(label("paired", 0))  # takes out a pair that the finer threshold never held
    assert outcomes() == {0.12345: (1, 1, 0, 0), 0.77: (1, 1, 0, 0)}
