"""However two topics are read, batched, saved and restarted, the join equals the brute-force one."""

import random
from collections import Counter
from itertools import groupby

import pytest

from tests.core.join_oracle import BruteJoin, Record
from tests.support.driver import NOW_MS, Driver, Event
from tests.support.stores import MemoryStore

WAIT, GRACE, WINDOW, LAST = 10, 4, 60, 5
IDS, VERSIONS = 25, "12"
MODES = [{}, {"time_by": "prediction"}, {"default": "a"}, {"default": "$prediction"}]


def history(rng):
    """Ids are used again long after they have been forgotten."""
    drafts = []
    for id in range(IDS):
        for start in (rng.randrange(30), rng.randrange(70, 100))[: rng.randint(1, 2)]:
            for version in rng.sample(VERSIONS, rng.randint(0, 2)):
                repeats = rng.choices(range(WAIT + 1), k=rng.choice([0, 0, 1, 2]))
                drafts += [(start + lag, id, rng.choice("abc"), version) for lag in (0, *repeats)]
            for _ in range(rng.choice([0, 1, 1, 2, 3, 5])):
                lag = rng.choice([0, WAIT, -WAIT, *rng.choices(range(-WAIT - 3, WAIT + 4), k=4)])
                drafts.append((start + lag, id, rng.choice("aabbc"), None))
    rng.shuffle(drafts)
    return [Record(time, rng.randrange(3), offset, *rest) for offset, (time, *rest) in enumerate(drafts)]


def event(record, label_topic, rng):
    value = {"id": rng.choice([int, str, float])(record.id)}
    value |= (
        {"prediction": record.value, "version": record.version} if record.version else {"label": record.value}
    )
    topic = "events" if record.version else label_topic
    return Event(value, None, (), record.partition, record.offset, NOW_MS + 1000 * record.time, topic)


def read_order(records, rng):
    jitter, lead = rng.choice([0, 5, 30, 1000]), rng.choice([0, 0, 40, -40])
    return sorted(records, key=lambda one: one.time + rng.uniform(0, jitter) + lead * bool(one.version))


def sampled_ids(settings):
    """Which ids the hash keeps, found from predictions alone."""
    driver, kept = Driver(**settings), set()
    for id in range(IDS):
        if driver.feed({"id": id, "prediction": "a"}).join["predictions"] > len(kept):
            kept.add(id)
    return kept


def check(driver, oracle, mode):
    pairs, now = oracle.pairs(mode.get("default"), mode.get("time_by")), (driver.now_ms - NOW_MS) // 1000
    expected = Counter()
    for version in VERSIONS:
        own = [one for one in pairs if one.version == version]
        windows = {
            "1h": own,
            f"{WINDOW}s": [one for one in own if one.time >= now - WINDOW],
            str(LAST): own[-LAST:],
        }
        expected.update((name, *one[2:]) for name, held in windows.items() for one in held)
    assert expected == {
        (one.window, one.version, *cell): count
        for one in driver.results()
        for cell, count in one.confusion.items()
        if count
    }
    assert {name: driver.join[name] for name in oracle.counters()} == oracle.counters()
    for name, (least, most) in oracle.ranges().items():
        assert least <= driver.join[name] <= most, name


@pytest.mark.parametrize("seed", range(64))
def test_the_join_equals_brute_force(seed):
    rng, mode = random.Random(seed), MODES[seed % len(MODES)]
    topic, sample = rng.choice(["labels", "labels", "events"]), rng.choice([1, 1, 0.6])
    labels = {"topic": topic, "wait": f"{WAIT}s", "grace": f"{GRACE}s", "sample": sample, **mode}
    settings = {"task": "multiclass", "windows": ["1h", f"{WINDOW}s", str(LAST)], "labels": labels}
    kept = sampled_ids(settings) if sample < 1 else range(IDS)
    records, lateness, largest = (
        read_order(history(rng), rng),
        rng.choice([0, GRACE]),
        rng.choice([4, 12, 40]),
    )

    store, read, read_until = MemoryStore(), {}, -100
    driver, saved = Driver(**settings).resume(store), ({}, read_until)

    def oracle():
        return BruteJoin({one: at for one, at in read.items() if one.id in kept}, read_until, WAIT, GRACE)

    while len(read) < len(records):
        batch = records[len(read) : len(read) + rng.randint(1, largest)]
        driver.now_ms = max(driver.now_ms, NOW_MS + 1000 * max(one.time for one in batch))
        for _, events in groupby((event(one, topic, rng) for one in batch), lambda one: one.topic):
            driver.feed(*events)
        read = read | dict.fromkeys(batch, read_until)
        if rng.random() < 0.7:
            unread = [one.time + lateness for one in records[len(read) :]]
            read_until = max(read_until, min([(driver.now_ms - NOW_MS) // 1000, *unread]))
            driver.advance(read_until_ms=NOW_MS + 1000 * read_until).release_names()
        if rng.random() < 0.4:
            store.full = rng.random() < 0.3
            assert driver.checkpoint() != store.full
            saved = saved if store.full else (read, read_until)
        if rng.random() < 0.15:
            driver, (read, read_until) = Driver(**settings).resume(store), saved
        if rng.random() < 0.25:
            check(driver, oracle(), mode)

    read_until = (driver.advance(rng.choice([WAIT + 1, 40])).now_ms - NOW_MS) // 1000
    check(driver, oracle(), mode)
    assert driver.pairs(window="1h", version="1") > 0
    assert (driver.events, driver.rejected) == (len(records), {})
