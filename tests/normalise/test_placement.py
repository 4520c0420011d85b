import random
import zlib

import pytest

from streameval.config.shard_id import ShardId
from tests.support.driver import Driver, label, prediction
from tests.support.fleet import java_hash
from tests.support.stores import MemoryStore


def sarama_hash(key: bytes) -> int:
    state = 0x811C9DC5
    for byte in key:
        state = (state ^ byte) * 0x01000193 % 2**32
    return abs(state - 2**32 if state >= 2**31 else state)


HASHES = [java_hash, zlib.crc32, sarama_hash]


def some_ids(count: int) -> list[int | str]:
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcXYZ-09é日", k=rng.randint(1, 40))) for _ in range(count // 2)]
    numbers = [rng.randint(-(10**digits), 10**digits) for digits in rng.choices(range(3, 25), k=count // 2)]
    return rng.sample(list(dict.fromkeys(texts + numbers)), k=len(set(texts + numbers)))


def held(ids, hashed, shard_id: ShardId, partitions: int):
    return [id for id in ids if shard_id.holds(hashed(str(id).encode()) % partitions)]


@pytest.mark.parametrize("hashed", HASHES)
@pytest.mark.parametrize(
    ("shard_id", "partitions"), [(ShardId(0, 2), 2), (ShardId(2, 3), 12), (ShardId(6, 7), 7)]
)
def test_a_producers_own_ids_are_accepted_and_no_others(hashed, shard_id, partitions):
    ids, driver = some_ids(3000), Driver(shard_id=shard_id, labels={"topic": "labels"})
    own = held(ids, hashed, shard_id, partitions)
    driver.feed(prediction(own[0], 1)).feed(*(prediction(id, 1) for id in own[1:]))
    driver.feed(*(label(str(id), 1) for id in own))
    assert (driver.pairs(), driver.rejected) == (len(own), {})
    driver.feed(*(prediction(id, 1) for id in ids))
    assert driver.rejected == {"wrong_partition": len(ids) - len(own)}


@pytest.mark.parametrize("batch", [1, 7, 200])
@pytest.mark.parametrize("shards", [2, 6])
@pytest.mark.parametrize(("first", "second"), [(a, b) for a in HASHES for b in HASHES if a is not b])
def test_two_partitioners_are_noticed_within_twenty_ids_and_from_then_on(first, second, shards, batch):
    shard_id, ids = ShardId(1, shards), some_ids(120 * shards)
    driver = Driver(shard_id=shard_id, labels={"topic": "labels"})
    predicted, labelled = (held(ids, hashed, shard_id, shards)[:80] for hashed in (first, second))
    for at in range(0, 80, batch):
        driver.feed(*(prediction(id, 1) for id in predicted[at : at + batch]))
        driver.feed(*(label(id, 1) for id in labelled[at : at + batch]))
        if at + batch >= 20:
            assert driver.result().withheld
            assert driver.result().figures["recall"] is None
    assert "Key both topics by the id" in driver.causes


def test_a_change_of_partitioner_after_a_long_run_is_noticed():
    shard_id, driver = ShardId(0, 4), Driver(shard_id=ShardId(0, 4), labels={"topic": "labels"})
    for start in range(0, 20_000, 2000):
        driver.feed(*(prediction(id, 1) for id in held(range(start, start + 2000), java_hash, shard_id, 4)))
    moved = held(range(4000), zlib.crc32, shard_id, 4)
    for at in range(0, len(moved), 100):
        driver.feed(*(label(id, 1) for id in moved[at : at + 100]))
    assert driver.rejected == {"wrong_partition": len(moved) - len(held(moved, java_hash, shard_id, 4))}


def test_the_partitioner_is_remembered_by_the_next_owner():
    shard_id, store = ShardId(0, 2), MemoryStore()
    first, second = (Driver(shard_id=shard_id, labels={"topic": "labels"}) for _ in range(2))
    first.resume(store).feed(*(prediction(id, 1) for id in held(range(200), java_hash, shard_id, 2)))
    assert first.checkpoint()
    second.resume(store).feed(*(label(id, 1) for id in held(range(200), zlib.crc32, shard_id, 2)))
    assert second.rejected["wrong_partition"] > 30
    assert second.result().withheld
