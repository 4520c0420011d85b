"""Inputs that are unlike the main workload, each in one way."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from random import Random
from typing import Any

from benchmarks.harness.topics import BATCH_BYTES, PARTITIONS
from benchmarks.harness.workload import DEFAULT_WINDOWS_S, MODEL_VERSIONS, SLICES

Event = dict[str, Any]
ISO_AGE_S = 1800  # unlike the Kafka timestamp, so that a contender that ignores the field fails
ONE_RECORD_BYTES = 300
WORDS = ["order", "basket", "refund", "card", "device", "session", "merchant", "country", "score", "visit"]


def as_json(event: Event) -> bytes:
    return json.dumps(event, separators=(",", ":"), ensure_ascii=False).encode()


def usual(random: Random, model_versions: list[tuple[str, str]] = MODEL_VERSIONS) -> Event:
    (model, version), (region, channel) = random.choice(model_versions), random.choice(SLICES)
    probability = random.random() ** 3
    return {
        "id": f"request-{random.getrandbits(64):016x}",
        "model": model,
        "version": version,
        "prediction": int(probability >= 0.5),
        "label": int(random.random() < probability),
        "probability": round(probability, 6),
        "region": region,
        "channel": channel,
    }


def large(random: Random) -> Event:
    """About 5 KB. What is read stands between the unused members."""
    features = {f"feature_{number}": round(random.gauss(0, 100), 4) for number in range(130)}
    context = {f"note_{number}": " ".join(random.choices(WORDS, k=4)) for number in range(30)}
    embedding = [round(random.gauss(0, 1), 5) for _ in range(96)]
    return features | usual(random) | {"context": context, "embedding": embedding}


def varied(random: Random) -> Event:
    event = usual(random, [*MODEL_VERSIONS[:18], ("modèle", "v1"), ("不正検知", "v2")])
    optional = {
        "coupon": random.choice([None, "SPRING", 15]),
        "größe": random.randrange(1000),
        "都市": random.choice(["東京", "Zürich", 'the "old" town']),
        "items": [random.randrange(10_000) for _ in range(random.randrange(8))],
        "user": {"tags": random.choices(WORDS, k=random.randrange(4))},
    }
    members = [*event.items(), *random.sample(list(optional.items()), random.randrange(len(optional) + 1))]
    random.shuffle(members)
    return dict(members)


def with_iso_time(random: Random) -> Event:
    at = datetime.fromtimestamp(time.time() - ISO_AGE_S, UTC)
    return usual(random) | {"event_time": at.isoformat(timespec="microseconds")}


def sometimes_bad(random: Random, share: float) -> Event | bytes:
    """A bad event comes as bytes: cut short, not JSON, without a label, or of a third class."""
    event = usual(random)
    if random.random() >= share:
        return event
    whole, unlabelled = as_json(event), {name: value for name, value in event.items() if name != "label"}
    cut = whole[: random.randrange(1, len(whole))]
    return random.choice([cut, b"ERROR " + whole, as_json(unlabelled), as_json(event | {"label": 2})])


def of_classes(random: Random, classes: int) -> Event:
    label = random.randrange(classes)
    prediction = label if random.random() < 0.8 else random.randrange(classes)
    return usual(random, MODEL_VERSIONS[:1]) | {"label": label, "prediction": prediction}


@dataclass(frozen=True)
class Corner:
    event: Callable[[Random], Event | bytes] = usual
    monitor: dict[str, Any] = field(default_factory=dict)
    peer: str | None = "plain"  # a loop of peers/confluent_corners.py
    events_share: float = 1  # of the number that other corners get
    width: str = ""  # what grows tenfold with the events
    monitors: int = 1
    partitions: int = PARTITIONS
    batch_limit_bytes: int = BATCH_BYTES["16 KB"]
    codec: str = "none"
    # Drawing from a pool is quicker, but would flatter a cache where the field that is read never repeats.
    pool_events: int | None = 20_000
    windows: tuple[str | int, ...] = tuple(DEFAULT_WINDOWS_S)  # those that must hold pairs


def corners(scale: int) -> dict[str, Corner]:
    """At scale 1 or 10."""
    classes, versions, monitors, partitions, last = (scale * each for each in (100, 50, 5, 50, 100_000))
    many_versions = [(f"model-{number // 10}", f"v{number % 10}") for number in range(versions)]
    one_version = partial(usual, model_versions=MODEL_VERSIONS[:1])
    return {
        "usual": Corner(),
        "one-record": Corner(batch_limit_bytes=ONE_RECORD_BYTES, events_share=0.04),
        "large": Corner(large, events_share=0.1, pool_events=2000),
        "varied": Corner(varied),
        "iso": Corner(
            with_iso_time,
            {"fields": {"timestamp": "event_time"}},
            "iso-times",
            events_share=0.5,
            pool_events=None,
            windows=("1h", "24h"),
        ),
        **{codec: Corner(codec=codec) for codec in ("gzip", "snappy", "lz4", "zstd")},
        "bad-1": Corner(partial(sometimes_bad, share=0.01), peer="bad-events"),
        "bad-50": Corner(partial(sometimes_bad, share=0.5), peer="bad-events"),
        "classes": Corner(
            partial(of_classes, classes=classes),
            {"task": "multiclass"},
            "classes",
            width=f"{classes:,} classes",
        ),
        "versions": Corner(partial(usual, model_versions=many_versions), width=f"{versions} versions"),
        "monitors": Corner(monitors=monitors, events_share=2 / monitors, width=f"{monitors} monitors"),
        "partitions": Corner(partitions=partitions, width=f"{partitions} partitions"),
        "count-window": Corner(
            one_version, {"windows": [last]}, None, events_share=3, width=f"last {last:,}", windows=(last,)
        ),
        "id-slice": Corner(
            one_version, {"slices": {"request": "id"}}, None, events_share=0.5, pool_events=None
        ),
    }
