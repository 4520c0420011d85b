import pytest

from tests.support.driver import Driver, pair

GRID = [pair(label, prediction) for label in "abc" for prediction in "abc"]


@pytest.mark.parametrize(
    "name", ['say "hi"', "back\\slash\\n", "line\nbreak", "猫 🐈", 'a",b="c"} 1', "a\0b"]
)
def test_any_name_survives_as_a_label_value(name):
    metrics = Driver(name=name, task="multiclass").feed(pair(name, name, model=name, version=name)).scrape()
    assert metrics.value("class_recall", monitor=name, model=name, version=name, class_=name) == 1


def test_undefined_ratios_are_absent_and_zero_counts_are_present():
    metrics = Driver(windows=["60m"]).feed(pair(1, 0)).scrape().where(window="60m", model="", version="")
    assert [metrics.value(name) for name in ("precision", "recall", "f1")] == [None, 0, 0]
    assert metrics.counts(class_="1") == (0, 0, 1, 0)


def test_a_refilling_window_shows_counts_but_no_ratios():
    metrics = Driver().feed(pair(1, 1)).scrape(refilling=True)
    assert (metrics.value("window_pairs"), metrics.value("accuracy")) == (1, None)


def test_confusion_tells_actual_from_predicted():
    metrics = Driver(task="multiclass").feed(pair("a", "b")).scrape()
    assert metrics.value("confusion", actual="a", predicted="b") == metrics.total("confusion") == 1


def _quality_series(limit: int):
    metrics = Driver(task="multiclass", limits={"series": limit}).feed(*GRID).scrape()
    return metrics.where(window="1h"), metrics.value("withheld_series")


def test_past_the_series_cap_detail_goes_before_any_headline(caplog):
    full = len(_quality_series(50_000)[0].samples)
    assert _quality_series(full)[1] == 0
    assert not caplog.text
    for limit, classes in ((full - 1, 3), (full - 9, 3), (15, 0), (1, 0)):
        metrics, withheld = _quality_series(limit)
        assert (len(metrics.values("class_recall")), metrics.values("confusion")) == (classes, [])
        assert metrics.value("f1") == pytest.approx(1 / 3)
        assert len(metrics.samples) + withheld == full
    assert "limits.series" in caplog.text
