import random
import sys

import pytest

from streameval.errors import InputError
from tests.support.driver import NOW_MS, Driver, Event, pair
from tests.support.mutations import SEEDS, mutate
from tests.support.payloads import assert_read_independently, decoded
from tests.support.serializers import (
    avro_record,
    avro_writer,
    compile_protos,
    message_classes,
    protobuf_writer,
)

USERS = "message User { string home_region = 1; int32 age = 2; }"
EVENTS = """
import "users.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
enum Verdict { OK = 0; FRAUD = 1; }
message Pair { int32 label = 1; bool prediction = 2; double score = 3; string id = 4; }
message Scored {
  int32 label = 1; double score = 2;
  message Nested { int32 prediction = 1; int32 label = 2; }
}
message Either { optional int32 label = 1; optional int32 prediction = 2; string id = 3; }
message Rich {
  Verdict verdict = 1; optional double maybe = 2; google.protobuf.DoubleValue wrapped = 3;
  google.protobuf.Timestamp at = 4; User user = 5; repeated User users = 6; map<string, Verdict> tags = 7;
  google.protobuf.Struct meta = 8; uint64 big = 9; Rich next = 10;
}
"""
PATHS = [
    "verdict",
    "maybe",
    "wrapped",
    "at",
    "user.homeRegion",
    "user.age",
    "users.0.age",
    "tags.a",
    "meta.a.0",
    "big",
    "absent",
]
FULL = {
    "verdict": "FRAUD",
    "maybe": 0.0,
    "wrapped": {"value": 0.0},
    "at": {"seconds": NOW_MS // 1000, "nanos": 5_000_000},
    "user": {"home_region": "eu"},
    "users": [{"age": 7}],
    "tags": {"a": 1},
    "meta": {"a": ["b"]},
    "big": 2**64 - 1,
}


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    return compile_protos(tmp_path_factory.mktemp("protos"), users=USERS, events=EVENTS)


@pytest.fixture
def writer(registry, described):
    classes = message_classes(described)
    classes["shop.Nested"] = type(classes["shop.Scored"].Nested())
    return lambda name: protobuf_writer(registry.url, classes[f"shop.{name}"])


def protobuf(registry, **settings):
    return Driver(format="protobuf", top_level={"schema_registry": {"url": registry.url}}, **settings)


def test_each_type_is_read_as_it_was_written(registry, writer):
    write = writer("Rich")
    assert decoded(registry, "protobuf", PATHS, [write(FULL), write({}), write({"verdict": 9})]) == [
        ["FRAUD", 0.0, 0.0, NOW_MS + 5, "eu", 0, 7, "FRAUD", "b", 2**64 - 1, None],
        ["OK", *[None] * 8, 0, None],
        [9, *[None] * 8, 0, None],
    ]


def test_zero_and_false_are_values_though_absent_on_the_wire(registry, writer):
    empty = writer("Pair")(pair(0, False))
    assert len(empty) == 6
    assert protobuf(registry).feed(empty).counts() == (0, 0, 0, 1)


def test_message_indexes_choose_the_type(registry, writer):
    events = writer("Pair")(pair(1, True)), writer("Nested")(pair(0, 1)), writer("Scored")({"label": 1})
    driver = protobuf(registry).feed(*events, events[0][:5] + b"\2\x7e", events[0][:5])
    assert (driver.counts(), driver.rejected) == ((1, 1, 1, 0), {"malformed": 2})


def test_a_plain_score_beside_a_prediction_is_read_only_when_named(registry, writer, caplog):
    events = writer("Pair")(pair(1, True, score=0.5)), writer("Pair")(pair(0, False))
    assert protobuf(registry).feed(*events).result().figures.get("brier_score") is None
    assert "shop.Pair.score is ignored" in caplog.text
    named = protobuf(registry, fields={"score": "score"}).feed(*events)
    assert named.result().figures["brier_score"] == pytest.approx(0.125)


def test_on_a_shared_topic_a_plain_zero_is_not_taken_for_a_label(registry, writer):
    driver, either = protobuf(registry, labels={"topic": "events"}), writer("Either")
    driver.feed(writer("Pair")({"id": "a", "prediction": True}))
    assert driver.rejected == {"malformed": 1} and "set `where` on both sides" in driver.causes
    assert driver.feed(either({"id": "b", "prediction": 1}), either({"id": "b", "label": 0})).counts() == (
        0,
        1,
        0,
        0,
    )


def test_labels_may_have_another_format(registry, writer):
    driver = protobuf(registry, labels={"topic": "labels", "format": "json"})
    driver.feed(writer("Pair")({"id": "a"})).feed(Event({"id": "a", "label": 1}, topic="labels"))
    assert driver.counts() == (0, 0, 1, 0)


def test_a_descriptor_file_reads_framed_and_unframed_without_a_registry(described, writer):
    driver = Driver(format="protobuf", protobuf={"descriptor_file": described, "message": "shop.Pair"})
    framed = writer("Pair")(pair(1, True))
    driver.feed(framed, framed[6:], b"", writer("Nested")(pair(0, 1)), b"\x08")
    assert (driver.counts(), driver.rejected) == ((2, 0, 0, 1), {"malformed": 2})


def test_a_wrong_descriptor_file_or_message_is_explained(described):
    with pytest.raises(InputError, match=r"no message Pair\. It has: .*shop\.Pair"):
        Driver(format="protobuf", protobuf={"descriptor_file": described, "message": "Pair"})
    with pytest.raises(InputError, match="protoc --include_imports"):
        Driver(
            format="protobuf",
            protobuf={"descriptor_file": described.with_name("users.proto"), "message": "a"},
        )


def test_a_missing_extra_gives_the_install_command(registry, monkeypatch):
    monkeypatch.setitem(sys.modules, "streameval.decode.protobuf.format", None)
    with pytest.raises(InputError, match=r'pip install "\.\[protobuf\]"'):
        protobuf(registry)


def test_avro_on_a_protobuf_monitor_is_named(registry):
    payload = avro_writer(registry.url, avro_record(label="int"))({"label": 0})
    assert "its schema is avro" in protobuf(registry).feed(payload).causes


def test_a_hostile_length_or_depth_is_refused(registry, writer):
    frame, nested = writer("Rich")({}), b""
    for _ in range(2000):
        nested = bytes([10 << 3 | 2, len(nested) & 0x7F | 0x80, len(nested) >> 7]) + nested
    payloads = [frame + nested, frame + b"\x2a\xff\xff\xff\xff\x07", frame + b"\x7b" * 100_000]
    assert decoded(registry, "protobuf", ["next"], payloads) == ["rejected"] * 3


@pytest.mark.parametrize("seed", SEEDS)
def test_damage_stays_in_its_record(registry, writer, seed):
    rng, sound = random.Random(seed), writer("Rich")(FULL)
    payloads = [sound[:5] + mutate(rng, sound[5:]) if rng.random() < 0.7 else sound for _ in range(1000)]
    assert_read_independently(registry, "protobuf", PATHS, payloads)
