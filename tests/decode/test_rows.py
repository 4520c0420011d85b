"""`*` in paths, vectors of probabilities, and the registry's frame."""

import json
import random

import pytest
from sklearn.metrics import confusion_matrix

from streameval.config.paths import parse_path
from streameval.decode.json.format import LEARN_EVERY_ROWS
from streameval.decode.json.structs import StructDecoder
from streameval.decode.rows import MAX_ROWS
from tests.support.driver import Driver, Event, label, pair

LISTS = {"label": "labels.*", "prediction": "predictions.*"}
BATCH = {"id": "$key", "prediction": "predictions.*"}
FRAME = b"\0\0\0\0\7"


def lists(labels, predictions, **others):
    return {"labels": labels, "predictions": predictions, **others}


def test_a_batch_under_one_id():
    driver = Driver(fields=BATCH, labels={"topic": "labels"}).feed(Event({"predictions": [1, 0]}, b"r1"))
    driver.feed(label("r1:0", 1), label("r1:1", 1), label("r1", 0))
    assert (driver.counts(), driver.events) == ((1, 0, 1, 0), 4)


def test_labels_in_batches_and_ids_in_lists():
    fields = {"id": "items.*.id", "prediction": "items.*.p"}
    driver = Driver(fields=fields, labels={"topic": "labels", "fields": {"label": "label.*"}})
    driver.feed({"items": [{"id": "7:1", "p": 1}, {"id": "7:0", "p": 0}]})
    driver.feed(label(7.0, [0, 1]), label(None, [1]), label("x" * 2000, [1]))
    assert (driver.counts(), driver.rejected) == ((1, 0, 0, 1), {"missing_id": 2})


@pytest.mark.parametrize("seed", range(5))
def test_any_batches_count_as_their_rows(seed):
    rng = random.Random(seed)
    batches = [[(rng.randrange(2), rng.randrange(2)) for _ in range(rng.randrange(6))] for _ in range(60)]
    events = [lists([y for y, _ in rows], [p for _, p in rows], model="m") for rows in batches]
    driver = Driver(fields=LISTS, windows=["1h", "7"]).feed(*events[:25]).feed(*events[25:])
    rows = [row for batch in batches for row in batch]
    for window, held in (("1h", rows), ("7", rows[-7:])):
        tn, fp, fn, tp = confusion_matrix(*zip(*held, strict=True), labels=[0, 1]).ravel()
        assert driver.counts(window=window, model="m") == (tp, fp, fn, tn)
    assert (driver.events, driver.rejected) == (60, {})


def test_the_later_element_corrects_the_earlier():
    driver = Driver(labels={"topic": "labels", "fields": {"id": "id.*", "label": "label.*"}})
    driver.feed({"id": "a", "prediction": 1}).feed(label(["a", "a"], [0, 1]))
    assert driver.counts() == (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lists([1], [1, 0]), "this has 1 elements and another 2"),
        (lists([], [1]), "unequal length"),
        (lists([1], 1), "needs a list"),
        (lists([1] * (MAX_ROWS + 1), [1] * (MAX_ROWS + 1)), "limit of 10,000"),
        (b"{", "not valid JSON"),
    ],
)
def test_a_bad_record_is_rejected_once(bad, cause):
    driver = Driver(fields=LISTS).feed(lists([1, 0], [1, 0]), bad, None, lists([1], [0]))
    assert (driver.counts(), driver.rejected) == ((1, 0, 1, 1), {"malformed": 1})
    assert cause in driver.causes


def test_empty_lists_give_no_rows():
    driver = Driver(fields=LISTS).feed(lists([], []))
    assert (driver.events, driver.rejected, driver.pairs()) == (1, {}, 0)


def test_where_comes_before_faults_of_lists_and_filters_elements():
    driver = Driver(fields=LISTS, where={"type": "x", "keep.*": True})
    driver.feed(lists([1], 1, type="y"), lists([1, 0], [1, 1], type="x", keep=[True, False]))
    assert (driver.counts(), driver.rejected) == ((1, 0, 0, 0), {})


def test_sides_of_a_shared_topic_are_independent():
    driver = Driver(fields=BATCH, labels={"topic": "events", "fields": {"id": "of", "label": "labels.*"}})
    driver.feed(
        Event({"predictions": [1, 0, 1]}, b"a"),
        Event(lists([1, 1, 0], [0], of="a"), b"b"),
        {"labels": [0], "of": "b"},
        {"labels": [], "of": "c"},
    )
    assert (driver.counts(), driver.rejected) == ((1, 1, 1, 1), {})


def test_a_side_without_lists_has_one_row_and_a_plain_id():
    driver = Driver(fields={"prediction": "predictions.*"}, labels={"topic": "events"})
    driver.feed({"id": "a", "predictions": [0, 1]}, {"id": "a:1", "label": 1, "predictions": [0, 0]})
    assert (driver.counts(), driver.rejected) == ((1, 0, 0, 0), {})


def test_a_payload_that_is_a_list():
    driver = Driver(fields={"label": "*.label", "prediction": "*.prediction"}).feed([pair(1, 1), pair(1, 0)])
    assert driver.counts() == (1, 0, 1, 0)


@pytest.mark.parametrize("path", ["a.*.b.*", "$key.*"])
def test_stars_that_are_refused(path):
    with pytest.raises(ValueError, match="one `\\*`"):
        parse_path(path)


def test_vectors_come_and_go_at_a_plain_path():
    driver = Driver(task="multiclass", classes=["a", "b", "c"])
    for value in ["b", [0.1, 0.7, 0.2], [0, 0.5, 0.5], "b", "b", [-3, 2, 1]]:
        driver.feed(*[pair("b", value)] * LEARN_EVERY_ROWS, pair("a", "a"))
    assert (driver.pairs(), driver.result().figures["accuracy"]) == (6 * LEARN_EVERY_ROWS + 6, 1)


@pytest.mark.parametrize("vector", [[0.5, 0.5], [], [1, None, 0], [float("nan"), 1, 0], [[1], [0], [0]]])
def test_a_bad_vector_is_rejected(vector):
    driver = Driver(task="multiclass", classes=["a", "b", "c"]).feed(pair("a", vector), pair("a", [1, 0, 0]))
    assert (driver.pairs(), driver.rejected) == (1, {"unknown_class": 1})
    assert "vector of 3 numbers" in driver.causes


@pytest.mark.parametrize(("prediction", "counts"), [("absent", (1, 1, 0, 0)), ("p.*", (1, 0, 0, 1))])
def test_a_vector_as_score(prediction, counts):
    fields = {"label": "labels.*", "score": "p.*", "prediction": prediction}
    driver = Driver(classes=["spam", "ham"], positive="spam", threshold=0.3, fields=fields)
    driver.feed({"labels": ["spam", "ham"], "p": [[0.9, 0.1], [0.4, 0.6]]})
    assert driver.counts() == counts
    assert driver.result().figures["brier_score"] == pytest.approx((0.1**2 + 0.4**2) / 2, abs=1e-4)


def test_a_score_vector_of_the_wrong_length():
    driver = Driver(classes=[0, 1]).feed({"label": 1, "score": [0.2, 0.8]}, {"label": 1, "score": [0.8]})
    assert (driver.counts(), driver.rejected) == ((1, 0, 0, 0), {"bad_score": 1})
    assert "vector of 2" in driver.causes


def test_registry_framing():
    event = Event(FRAME + json.dumps(pair(1, 1)).encode(), FRAME + b'{"model":"m"}')
    driver = Driver(fields={"model": "$key.model"}).feed(event, Event(pair(0, 0), {"model": "m"}), None)
    assert (driver.counts(model="m"), driver.rejected) == ((1, 0, 0, 1), {})
    assert Driver(fields=LISTS).feed(FRAME + json.dumps(lists([1], [1])).encode()).pairs() == 1


def test_framed_json_is_read_by_layout(monkeypatch):
    events = [FRAME + json.dumps(pair(1, 1)).encode()] * LEARN_EVERY_ROWS
    driver, sizes, decode = Driver().feed(*events), [], StructDecoder.decode
    monkeypatch.setattr(StructDecoder, "decode", lambda *given: sizes.append(len(given[2])) or decode(*given))
    assert driver.feed(*events).pairs() == 2 * LEARN_EVERY_ROWS
    assert sum(sizes) < 10  # the last few lack the slack that layouts need


@pytest.mark.parametrize(
    "payload", [FRAME + b"\2\2", FRAME + b"\0\x08\1", b"\x08\1\x10\1", b"\xff\xfe\xfd", FRAME]
)
def test_binary_data_is_named(payload):
    driver = Driver().feed(payload)
    assert driver.rejected == {"malformed": 1}
    assert "Avro or Protobuf: set `format`" in driver.causes
