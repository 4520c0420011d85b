import pytest

from tests.support.driver import Driver, Event, pair


@pytest.mark.parametrize(
    ("path", "value", "metadata"),
    [
        ("a.b.c", {"a": {"b": {"c": "m"}}}, {}),
        ("outputs.0.data.1", {"outputs": [{"data": ["x", "m"]}]}, {}),
        ("a.0", {"a": {"0": "m"}}, {}),
        (r"a\.b", {"a.b": "m", "a": {"b": "x"}}, {}),
        ('模型 "x"', {'模型 "x"': "m"}, {}),
        ("modèle", {"modèle": "m"}, {}),
        ("$key", {}, {"key": b"m"}),
        ("$key.a.0", {}, {"key": {"a": ["m"]}}),
        ("$header.ml.model", {}, {"headers": [("other", None), ("ml.model", b"m"), ("ml.mode", b"x")]}),
        ("$header.h", {}, {"headers": [("h", b"x" * 200), ("h", b"m")]}),
    ],
)
def test_a_path_finds_its_value_and_misses_quietly(path, value, metadata):
    misses = [pair(0, 0), pair(0, 0, a=5, outputs=[]), Event(pair(0, 0, a=[], outputs="x"), key=b"")]
    driver = Driver(fields={"model": path}).feed(Event(pair(1, 1) | value, **metadata), *misses)
    assert (driver.counts(model="m"), driver.counts(model="")) == ((1, 0, 0, 0), (0, 0, 0, 3))


def test_an_event_may_be_an_array():
    assert Driver(fields={"label": "0", "prediction": "1"}).feed([1, 0], [0, 0]).counts() == (0, 0, 1, 1)


def test_both_sides_may_be_outside_the_value():
    driver = Driver(fields={"label": "$key", "prediction": "$header.p"})
    assert driver.feed(Event({}, key=b"1", headers=[("p", b"false")])).counts() == (0, 0, 1, 0)


def test_versions_keep_their_spelling():
    driver = Driver().feed(*(pair(1, 1, version=one) for one in (1, "1", "1.0", "1.10", "1.1", [1])))
    pairs = {one.version: one.figures["window_pairs"] for one in driver.results()}
    assert (pairs, driver.rejected) == ({"1": 2, "1.0": 1, "1.1": 1, "1.10": 1}, {"bad_model": 1})


def test_model_and_version_are_not_interchangeable():
    names = [("a", "b"), ("b", "a"), ("ab", ""), ("", "ab"), ("1", "2"), ("2", "1")]
    driver = Driver().feed(*(pair(1, 1, model=model, version=version) for model, version in names))
    assert [(one.model, one.version) for one in driver.results()] == sorted(names)


def test_where_needs_every_condition_and_rejects_nothing():
    driver = Driver(where={"$header.type": "response", "meta.live": True, "region": ["eu", "us"]})
    response = [("type", b"response")]
    driver.feed(
        Event(pair(1, 1, meta={"live": True}, region="eu"), headers=response),
        Event(pair(1, 1, meta={"live": 1}, region="us"), headers=response),
        Event(pair(0, 0, meta={"live": False}, region="eu"), headers=response),
        Event(pair("junk", None, meta={"live": True}, region="asia"), headers=response),
        Event(pair(0, 0, region="eu"), headers=response),
        Event(pair(0, 0, meta={"live": True}, region="eu")),
        Event(b"\xff not JSON", headers=[("type", b"request")]),
    )
    assert (driver.counts(), driver.rejected) == ((2, 0, 0, 0), {})
