import json
import random
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from io import BytesIO

import fastavro
import pytest

from streameval.decode.avro.format import ColumnReader, RowReader
from streameval.decode.avro.schema import PlainSchema
from streameval.errors import RegistryAwayError
from streameval.sources import registry as registry_module
from tests.support.driver import NOW_MS, Driver, Event, pair, varint
from tests.support.mutations import SEEDS, mutate
from tests.support.payloads import assert_read_independently, decoded
from tests.support.serializers import avro_record, avro_writer

PAIR = avro_record(label="int", prediction="int")
VERDICT = {"type": "enum", "name": "Verdict", "symbols": ["OK", "FRAUD"]}
RICH = {
    "text": ["null", "string"],
    "flag": ["boolean", "null"],
    "big": "long",
    "score": ["null", "double"],
    "small": "float",
    "verdict": VERDICT,
    "again": ["null", "Verdict"],
    "user": ["null", avro_record("User", region="string", age="int")],
    "scores": {"type": "array", "items": "double"},
    "tags": {"type": "map", "values": "string"},
}
FULL = {
    "text": "é",
    "flag": False,
    "big": 2**63 - 1,
    "score": 0.3,
    "small": 0.25,
    "verdict": "FRAUD",
    "again": "OK",
    "user": {"region": "eu", "age": 0},
    "scores": [0.1, 0.9],
    "tags": {"a": "b"},
}
SPARSE = FULL | dict.fromkeys(["text", "flag", "score", "again", "user"]) | {"scores": [], "tags": {}}
PATHS = [*list(RICH)[:7], "user.region", "user.age", "scores.1", "tags.a", "absent", "big.x", "user"]
# A field of bytes takes a schema from pyruhvro to fastavro.
BOTH_READERS = pytest.mark.parametrize("extra", [{}, {"blob": ["null", "bytes"]}], ids=["columns", "rows"])


def avro(registry, **settings):
    return Driver(format="avro", top_level={"schema_registry": {"url": registry.url}}, **settings)


@BOTH_READERS
def test_each_type_is_read_as_it_was_written(registry, extra):
    write = avro_writer(registry.url, avro_record(**RICH, **extra))
    rows = decoded(registry, "avro", PATHS, [write(FULL), None, write(SPARSE)])
    assert rows == [
        ["é", False, 2**63 - 1, 0.3, 0.25, "FRAUD", "OK", "eu", 0, 0.9, "b", None, None, ()],
        [None] * len(PATHS),
        [None, None, 2**63 - 1, None, 0.25, "FRAUD", *[None] * 8],
    ]


@BOTH_READERS
def test_a_list_makes_rows(registry, extra):
    numbers = {"type": "array", "items": "int"}
    write = avro_writer(registry.url, avro_record(y=numbers, p=numbers, **extra))
    driver = avro(registry, fields={"label": "y.*", "prediction": "p.*"})
    assert driver.feed(write({"y": [1, 0, 0], "p": [1, 1, 1]})).counts() == (1, 2, 0, 0)


def test_schemas_evolve_within_a_batch(registry):
    old = avro_writer(registry.url, PAIR)
    new = avro_writer(
        registry.url, avro_record(note="string", prediction="boolean", label=["string", "int", "long"])
    )
    driver = avro(registry).feed(old(pair(1, 1)), new(pair("0", True, note="")), old(pair(1, 0)), None)
    assert (driver.counts(), driver.rejected) == ((1, 1, 1, 0), {})


def test_references_are_followed(registry):
    user = avro_record("User", region="string")
    write = avro_writer(registry.url, avro_record(buyer="User", seller="User"), [user])
    payload = write({"buyer": {"region": "eu"}, "seller": {"region": "us"}})
    assert decoded(registry, "avro", ["buyer.region", "seller.region"], [payload]) == [["eu", "us"]]


@pytest.mark.parametrize("unit", ["millis", "micros"])
def test_a_logical_timestamp_places_the_event(registry, unit):
    at = {"type": "long", "logicalType": f"timestamp-{unit}"}
    write, now = (
        avro_writer(registry.url, avro_record(label="int", prediction="int", at=at)),
        datetime.fromtimestamp(NOW_MS / 1000, UTC),
    )
    driver = avro(registry, windows=["5m", "1h"], fields={"timestamp": "at"})
    driver.feed(write(pair(1, 1, at=now)), write(pair(1, 1, at=now - timedelta(minutes=30))))
    assert (driver.pairs(window="5m"), driver.pairs(window="1h")) == (1, 2)


def test_decimals_dates_and_bytes(registry):
    score = {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}
    write = avro_writer(
        registry.url, avro_record(score=score, day={"type": "int", "logicalType": "date"}, id="bytes")
    )
    payload = write({"score": Decimal("-0.29"), "day": date(2025, 6, 15), "id": b"\xff\0"})
    assert decoded(registry, "avro", ["score", "day", "id"], [payload]) == [[-0.29, "2025-06-15", "ff00"]]


def test_a_key_is_framed_avro_or_json(registry):
    write, key = avro_writer(registry.url, PAIR), avro_writer(registry.url, avro_record("Key", name="string"))
    driver = avro(registry, fields={"model": "$key.name"})
    driver.feed(Event(write(pair(1, 1)), key({"name": "a"})), Event(write(pair(0, 1)), {"name": "b"}))
    assert (driver.counts(model="a"), driver.counts(model="b")) == ((1, 0, 0, 0), (0, 1, 0, 0))


def test_an_unknown_id_is_rejected_and_asked_for_once_a_minute(registry, monkeypatch):
    driver, early = avro(registry), b"\0\0\0\0\1\2\2"
    driver.feed(early, early, pair(1, 1)).feed(early)
    assert (driver.rejected, registry.requests) == ({"malformed": 4}, 1)
    assert "does not know schema id 1" in driver.causes and "framing" in driver.causes
    avro_writer(registry.url, PAIR)(pair(1, 1))
    monkeypatch.setattr(registry_module, "UNKNOWN_FOR_SECONDS", 0)
    assert driver.feed(early).feed(early).counts() == (1, 0, 0, 0)


def test_random_ids_cannot_hammer_the_registry(registry):
    rng, started = random.Random(1), time.monotonic()
    driver = avro(registry).feed(*(b"\0\x7f" + rng.randbytes(6) for _ in range(2000)))
    assert driver.rejected == {"malformed": 2000}
    assert registry.requests <= registry_module.MAX_MISSES_A_SECOND * (time.monotonic() - started + 1)


@pytest.mark.parametrize("status", [401, 403, 404, 429, 500, 503])
def test_a_failing_registry_rejects_nothing(registry, status):
    driver, payload = avro(registry), avro_writer(registry.url, PAIR)(pair(1, 1))
    registry.status = status
    with pytest.raises(RegistryAwayError, match=f"HTTP {status}"):
        driver.feed(payload)
    registry.status = None
    assert (driver.feed(payload).counts(), driver.rejected) == ((1, 0, 0, 0), {})


@pytest.mark.parametrize(
    ("kind", "sound", "body"),
    [
        ("string", "", varint(2**62)),
        ("bytes", b"", varint(2**62)),
        ({"type": "array", "items": "int"}, [], varint(2**62) + b"\0" * 1000),
        ({"type": "array", "items": "bytes"}, [], varint(2**62) + b"\0" * 1000),
        ({"type": "map", "values": "null"}, {}, varint(2**62) + b"\0" * 1000),
        ({"type": "array", "items": "null"}, [], varint(2**62)),
        (["null", "Event"], None, b"\2" * 1_000_000 + b"\0"),
    ],
    ids=["string", "bytes", "ints", "blobs", "map", "nulls", "nesting"],
)
def test_a_hostile_length_count_or_depth_is_refused_quickly(registry, kind, sound, body):
    frame, started = avro_writer(registry.url, avro_record(a=kind))({"a": sound})[:5], time.process_time()
    assert decoded(registry, "avro", ["a"], [frame + body]) == ["rejected"]
    assert time.process_time() - started < 5


@BOTH_READERS
@pytest.mark.parametrize("seed", SEEDS)
def test_damage_stays_in_its_record(registry, extra, seed):
    rng, write = random.Random(seed), avro_writer(registry.url, avro_record(**RICH, **extra))
    sound = [write(FULL), write(SPARSE)]
    payloads = [
        one[:5] + mutate(rng, one[5:]) if rng.random() < 0.7 else one for one in rng.choices(sound, k=600)
    ]
    assert_read_independently(registry, "avro", PATHS, payloads)


def any_type(rng, depth=0):
    """A type that pyruhvro is given, and a value of it."""
    name = f"T{rng.getrandbits(40)}"
    scalars = [
        ("int", -7),
        ("long", 2**40),
        ("double", 0.3),
        ("float", 0.5),
        ("string", "é"),
        ("boolean", True),
    ]
    kind, value = rng.choice([*scalars, (VERDICT | {"name": name}, "FRAUD")])
    if depth < 3 and rng.random() < 0.7:
        inner, item = any_type(rng, depth + 1)
        kind, value = rng.choice(
            [
                ({"type": "array", "items": inner}, [item, item]),
                ({"type": "map", "values": inner}, {"a": item}),
                (avro_record(f"{name}s", a=inner, b=kind), {"a": item, "b": value}),
            ]
        )
    return (
        (rng.sample(["null", kind], 2), rng.choice([None, value, value]))
        if rng.random() < 0.4
        else (kind, value)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_pyruhvro_agrees_with_fastavro_on_any_schema_and_damage(seed):
    rng = random.Random(seed)
    for _ in range(60):
        kind, value = any_type(rng)
        schema, sound = PlainSchema({"": json.dumps(kind)}), BytesIO()
        fastavro.schemaless_writer(sound, kind, value)
        columns, rows = ColumnReader(schema, [("value",)]), RowReader(schema, [("value",)])
        assert columns.values([sound.getvalue()]) == ([[value]], [])
        for _ in range(40):
            damaged = [mutate(rng, sound.getvalue())]
            found, expected = columns.values(damaged), rows.values(damaged)
            if not found[1] and not expected[1]:
                assert repr(found).replace("[]", "{}") == repr(expected).replace("[]", "{}"), (kind, damaged)
