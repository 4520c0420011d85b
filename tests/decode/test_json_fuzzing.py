"""Damaged and extreme JSON through whole monitors: nothing raises, and the events around it all count."""

import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.driver import NOW_MS, Driver, Event, pair
from tests.support.mutations import SEEDS, mutate

TOKENS = [*(bytes([one]) for one in b'{}[]",:\\\n -.e0\0\xff'), b"\\u", b"\\ud800", b"}\n{", b"\xef\xbb\xbf"]
VALUES = [
    *b'null true NaN -Infinity 1e999 -1e308 1e-999 -0 -1 1e18 [] {} [[1]] {"a":{}} "" "nan" "inf"'.split(),
    *rb'0.5 "\ud800" "\u0000" "1,2" "1e999" "0001-01-01T00:00+23:59" "9999-12-31T23:59:59-23:59"'.split(),
    *(
        str(sign * 2**bits + step).encode()
        for sign in (1, -1)
        for bits in (31, 53, 63, 64)
        for step in (-1, 0)
    ),
    *(quote + b"9" * digits + quote for quote in (b"", b'"') for digits in (31, 400, 5000)),
    '"²٣"'.encode(),
    b'"\xff"',
]
FIELDS = {"model": "$header.model", "version": "$key.v", "timestamp": "at", "weight": "w", "score": "out.0.p"}
DETAIL = {"fields": FIELDS, "slices": {"region": "user.region"}, "windows": ["1h", "100"]}
MONITORS = {
    "binary": DETAIL,
    "multiclass": DETAIL | {"task": "multiclass"},
    "join": DETAIL | {"labels": {"topic": "labels", "wait": "1m", "fields": {"timestamp": "at"}}},
}
MEMBERS = {"label": 1, "prediction": 1, "at": NOW_MS, "w": 1, "out": [{"p": 0.75}], "user": {"region": "eu"}}


def event(id: str, model: bytes, topic: str) -> Event:
    return Event(json.dumps({"id": id, **MEMBERS}).encode(), b'{"v": 1}', [("model", model)], topic=topic)


def damage(rng: random.Random, text: bytes) -> bytes:
    if rng.random() < 0.5:
        return mutate(rng, text, TOKENS)
    start, end = rng.choice([found.span(1) for found in re.finditer(rb': ("[^"]*"|[0-9.]+)', text)])
    return text[:start] + rng.choice(VALUES) + text[end:]


def damaged_event(rng: random.Random, topic: str) -> Event:
    sound = event(f"x{rng.randrange(300)}", mutate(rng, b"x") if rng.random() < 0.1 else b"x", topic)
    key = damage(rng, sound.key) if rng.random() < 0.1 else sound.key
    return Event(damage(rng, sound.value), key, sound.headers, topic=topic)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", MONITORS)
def test_damaged_events_spoil_no_neighbour(name, seed):
    rng, driver, good = random.Random(f"{name} {seed}"), Driver(**MONITORS[name]), 0
    for size in [1, 600, 2, 600, *rng.choices([1, 5, 300], k=20)]:  # a layout is learnt after 512 events
        for topic in driver.config.topics:
            events = [event(f"good-id-{good + n}-good", b"good", topic) for n in range(size)]
            events += [damaged_event(rng, topic) for _ in range(size)]
            driver.feed(*rng.sample(events, len(events)))
        good += size
    result = driver.advance(1).result(model="good", window="1h")
    right = sum(one["true_positives"] for one in result.classes.values())
    assert (result.figures["window_pairs"], right) == (good, good)
    assert {"malformed", "bad_timestamp", "bad_weight"} <= driver.rejected.keys()
    driver.scrape()


def nested(depth: int, opening: bytes, closing: bytes) -> bytes:
    return opening * depth + b"1" + closing * depth


def feed_on_a_thread(member: bytes) -> Driver:
    """As in the daemon. The `NaN` sends the second payload to the standard library's parser."""
    driver = Driver().feed(pair(0, 0))
    payloads = [b'{%s"label":1,"prediction":1,%s}' % (first, member) for first in (b"", b'"y":NaN,')]
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(driver.feed, pair(0, 0), *payloads, pair(0, 0)).result()


@pytest.mark.parametrize("field", [b"unread", b"score"])
@pytest.mark.parametrize("brackets", [(b"[", b"]"), (b'{"a":', b"}")])
def test_any_depth_is_counted_or_rejected(field, brackets):
    hits = []
    for depth in (500, 990, 1490, 5000, 9900, 1_000_000):
        driver = feed_on_a_thread(b'"%s":%s' % (field, nested(depth, *brackets)))
        hit, _, _, neighbours = driver.counts()
        assert (hit + driver.rejected.get("malformed", 0), neighbours) == (2, 3)
        hits.append(hit)
    assert (hits[0], hits[-1]) == (2, 0)


@pytest.mark.parametrize("field", [b"label", b"score", b"model", b"version"])
@pytest.mark.parametrize("digits", [4301, 5_000_000])
def test_a_huge_integer_is_rejected_quickly(field, digits):
    feed_on_a_thread(b'"%s":%s' % (field, b"9" * 400)).counts()  # loads the kernels
    started = time.process_time()
    driver = feed_on_a_thread(b'"%s":%s' % (field, b"9" * digits))
    assert time.process_time() - started < 2
    assert (driver.counts(), driver.rejected) == ((0, 0, 0, 3), {"malformed": 2})
