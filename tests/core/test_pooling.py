"""The sum of shards against one monitor that was fed everything."""

import random
from dataclasses import replace

import pytest
from prometheus_client import generate_latest

from streameval.core.pooling import pool
from streameval.outputs.prometheus import registry
from tests.support.driver import NOW_MS, Driver, Event, pair
from tests.support.metrics import Metrics

SLICED = {"windows": ["5m", "1h"], "slices": {"region": "region", "app": "app"}}
WEIGHTED = {"fields": {"weight": "weight"}}
SCORED = {"thresholds": [0.5, 0.12345, 0.77777]}
MULTICLASS = {"task": "multiclass"}
CASES = {
    "scores": (2, SLICED | SCORED),
    "weighted scores": (2, SLICED | SCORED | WEIGHTED),
    "multiclass": (6, SLICED | MULTICLASS),
    "weighted multiclass": (6, SLICED | MULTICLASS | WEIGHTED),
    "past the matrix": (30, SLICED | MULTICLASS),
}


def series(metrics: Metrics) -> dict:
    return {
        (one.name, *sorted(one.labels.items())): one.value
        for one in metrics.samples
        if "monitor" in one.labels
    }


def pooled_and_whole(settings: dict, shares: list[list[Event]]) -> tuple[Metrics, Metrics]:
    whole, shards = Driver(**settings), [Driver(**settings) for _ in shares]
    for shard, events in zip(shards, shares, strict=True):
        if events:
            shard.feed(*events)
            whole.feed(*events)
    for driver in (whole, *shards):
        driver._monitor.finish_refill(0)
    status = replace(whole.status(), snapshot=pool([shard.status().snapshot for shard in shards]))
    return Metrics.parse(generate_latest(registry(lambda: [status])).decode()), whole.scrape()


def random_share(rng: random.Random, classes: int) -> list[Event]:
    """Each meets its own few names in its own order, so that codes differ between shards."""
    names = [0, 1] if classes == 2 else rng.sample([f"class-{n}" for n in range(classes)], classes * 2 // 3)
    versions, regions = rng.sample("abcd", 3), rng.sample(["eu", "us", "ap", "sa", None], 3)
    events = []
    for _ in range(600):
        score = rng.random()
        event = pair(
            rng.choice(names), names[int(score * len(names))], version=rng.choice(versions), score=score
        )
        event |= {"region": rng.choice(regions), "app": rng.choice(regions), "weight": rng.uniform(0.1, 9)}
        events.append(Event(event, timestamp_ms=NOW_MS - rng.randrange(1_000_000)))
    return events


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_every_series_is_that_of_one_monitor(case, seed):
    rng, (classes, settings) = random.Random(seed), CASES[case]
    shares = [[], *(random_share(rng, classes) for _ in range(3))]
    rng.shuffle(shares)
    pooled, whole = pooled_and_whole(settings, shares)
    assert whole.values("slice_recall") and whole.values("roc_auc" if classes == 2 else "class_recall")
    assert series(pooled) == pytest.approx(series(whole), rel=1e-9)


def test_rejected_classes_in_one_shard_withhold_the_sum():
    shares = [[Event(pair(1, 1))] * 50, [Event(pair(1, 0)), *[Event(pair(7, 1))] * 10]]
    pooled, whole = pooled_and_whole({}, shares)
    assert (pooled.counts(), pooled.value("recall")) == ((50, 0, 1, 0), None)
    assert series(pooled) == series(whole)


@pytest.mark.parametrize("names", [(1, 0), ("cat", "dog")])
def test_a_drop_is_found_in_the_sum(names):
    rng, shares = random.Random(0), [[], [], []]
    for age_s in range(3000, 0, -1):
        for share in shares:
            found = rng.random() < (0.9 if age_s > 600 else 0.6)
            share.append(Event(pair(names[0], names[not found]), timestamp_ms=NOW_MS - 1000 * age_s))
    shares[1].insert(0, Event(pair(names[1], names[1], version="other")))
    pooled, whole = pooled_and_whole({} if names[0] == 1 else MULTICLASS, shares)
    assert pooled.value("recall_dropped", version="", class_=str(names[0])) == 1
    assert series(pooled) == pytest.approx(series(whole), rel=1e-9)
