"""Finding the values in an event, and choosing which events count."""

from tests.support.broker import Record
from tests.support.events import ms_ago, pair, pairs

MONITORS = {
    "nested": {"fields": {"label": "truth.class", "prediction": "outputs.0.data.1"}},
    "key": {"fields": {"model": "$key"}},
    "key_path": {"fields": {"model": "$key.model.name"}},
    "header": {"fields": {"version": "$header.version", "label": "$header.truth"}},
    "where": {"where": {"$header.type": "response", "request.stage": "live"}},
    "versions": {},
    "windows": {"windows": ["5m", "1h", 3]},
    "tombstone": {},
}


def test_nested_paths(shared):
    events = [{"truth": {"class": 1}, "outputs": [{"data": [0, prediction]}]} for prediction in (1, 1, 0)]
    metrics = shared.feed("nested", [*events, {"truth": {"class": 1}, "outputs": []}])
    assert metrics.counts() == (2, 0, 1, 0)
    assert metrics.total("rejected_events_total") == 1


def test_the_key_as_a_value(shared):
    metrics = shared.feed("key", [Record(pair(1, 1), key="forest"), Record(pair(1, 0), key="linear")])
    assert metrics.counts(model="forest") == (1, 0, 0, 0)
    assert metrics.counts(model="linear") == (0, 0, 1, 0)


def test_a_path_into_the_key(shared):
    metrics = shared.feed("key_path", [Record(pair(0, 1), key='{"model": {"name": "forest"}}')])
    assert metrics.counts(model="forest") == (0, 1, 0, 0)


def test_headers_as_values(shared):
    headers = {"trace": "abc", "version": "v7", "truth": "0"}
    metrics = shared.feed("header", [Record({"prediction": 1}, headers=headers)])
    assert metrics.counts(version="v7") == (0, 1, 0, 0)


def test_where_filters_without_rejecting(shared):
    live, shadow = {"stage": "live"}, {"stage": "shadow"}
    events = [
        Record(pair(1, 1, request=live), headers={"type": "response"}),
        Record(pair(1, 0, request=shadow), headers={"type": "response"}),
        Record({"request": live}, headers={"type": "request"}),
        Record(pair(0, 0, request=live)),
    ]
    metrics = shared.feed("where", events)
    assert metrics.counts() == (1, 0, 0, 0)
    assert metrics.total("rejected_events_total") == 0


def test_each_model_version_has_its_own_counts(shared):
    events = pairs(tp=3, fn=1, model="fraud", version=1) + pairs(fp=2, model="fraud", version="2")
    metrics = shared.feed("versions", events + pairs(tn=1))
    assert metrics.counts(model="fraud", version="1") == (3, 0, 1, 0)
    assert metrics.counts(model="fraud", version="2") == (0, 2, 0, 0)
    assert metrics.counts(model="", version="") == (0, 0, 0, 1)


def test_a_late_event_goes_where_its_time_belongs(shared):
    late = Record(pair(1, 0), timestamp_ms=ms_ago(30 * 60))
    metrics = shared.feed("windows", [*pairs(tp=4), late])
    assert metrics.counts(window="5m") == (4, 0, 0, 0)
    assert metrics.counts(window="1h") == (4, 0, 1, 0)
    assert metrics.counts(window="3") == (3, 0, 0, 0)


def test_a_tombstone_is_skipped(shared):
    metrics = shared.feed("tombstone", [pair(1, 1), Record(None, key="gone"), pair(0, 0)])
    assert metrics.counts() == (1, 0, 0, 1)
