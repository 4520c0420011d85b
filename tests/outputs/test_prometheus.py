import pytest

from tests.support.driver import Driver, pair
from tests.support.metrics import Metrics, of_pairs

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
    capped = [one for one in metrics.samples if "model" in one.labels]
    return Metrics(capped), metrics.value("withheld_series")


def test_past_the_series_cap_detail_goes_before_any_headline(caplog):
    full = len(_quality_series(50_000)[0].samples)
    assert _quality_series(full)[1] == 0
    assert not caplog.text
    usual = len(of_pairs(_quality_series(50_000)[0].samples)) + 1  # window_predictions is of the headline
    for limit, classes in ((usual - 1, 3), (usual - 9, 3), (16, 0), (1, 0)):
        metrics, withheld = _quality_series(limit)
        assert (len(metrics.values("class_recall")), metrics.values("confusion")) == (classes, [])
        assert metrics.value("f1") == pytest.approx(1 / 3)
        assert len(metrics.samples) + withheld == full
    assert "limits.series" in caplog.text


@pytest.mark.parametrize(
    ("room", "shown"),
    [
        (100, {"slice_recall", "threshold_recall", "slice_true_positives"}),
        (99, {"slice_recall", "threshold_recall"}),
        (67, {"slice_recall"}),
        (40, {"threshold_recall"}),  # slices no longer fit, and a smaller kind takes the room
        (26, set()),
        (-20, set()),
    ],
)
def test_room_goes_to_slices_then_thresholds_then_slice_counts(room, shown):
    """They need 41, 27 and 32 series."""
    events = [pair(y, y, score=y, region=region) for y in (0, 1) for region in "abcdefgh"]

    def scrape(limit):
        return Driver(slices={"region": "region"}, limits={"series": limit}).feed(*events).scrape()

    headline = sum("model" in one.labels for one in scrape(1).samples)
    whole, metrics = scrape(50_000), scrape(headline + room)
    for name in ("slice_recall", "threshold_recall", "slice_true_positives"):
        assert whole.values(name)
        assert metrics.values(name) == (whole.values(name) if name in shown else [])
    assert metrics.value("recall") == metrics.value("roc_auc") == 1
    assert len(metrics.samples) + metrics.value("withheld_series") == len(whole.samples)
