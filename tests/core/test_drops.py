import pytest

from tests.support.driver import Driver, pair
from tests.support.recalls import dropped, positives, serve

GOOD, BAD = (90, 10), (50, 50)
DAY = 24 * 60
FLAGGED = "recall_drop_flagged_timestamp_seconds"


def test_a_drop_shows_both_levels_and_its_start_until_recovery():
    driver = serve(Driver(), 30, positives(*GOOD))
    assert driver.scrape().value("recall_dropped") == 0
    began_s = driver.now_ms / 1000
    metrics = serve(driver, 2, positives(*BAD)).scrape()
    assert (metrics.value("recall_dropped"), metrics.value("precision_dropped")) == (1, 0)
    assert (metrics.value("recall_before_drop"), metrics.value("recall_since_drop")) == (0.9, 0.5)
    assert began_s - 30 < metrics.value("recall_drop_start_timestamp_seconds") <= began_s
    metrics = serve(driver, 2, positives(*GOOD)).scrape()
    assert (metrics.value("recall_dropped"), metrics.value("recall_since_drop")) == (0, None)


def test_a_drop_is_flagged_once_and_lasts_until_the_old_level_has_left_the_history():
    driver = serve(Driver(windows=["5m"]), 5 * DAY, positives(*GOOD), every_minutes=DAY // 2)
    flagged_s = driver.now_ms / 1000
    for _ in range(80):
        assert driver.feed(*positives(*BAD)).scrape().value(FLAGGED) == flagged_s
        driver.advance(60 * DAY)
    assert (
        serve(driver, 25 * DAY, positives(*BAD), every_minutes=DAY // 2).scrape().value("recall_dropped") == 0
    )


def test_a_further_fall_is_flagged_anew():
    driver = serve(Driver(), 5 * DAY, positives(*GOOD), every_minutes=DAY // 4)
    first_s = serve(driver, DAY, positives(70, 30), every_minutes=DAY // 4).scrape().value(FLAGGED)
    assert (
        serve(driver, 9 * DAY, positives(70, 30), every_minutes=DAY // 4).scrape().value(FLAGGED) == first_s
    )
    assert driver.feed(*positives(10, 90)).scrape().value(FLAGGED) == driver.now_ms / 1000
    again_s = driver.now_ms / 1000
    assert (
        serve(driver, 3 * DAY, positives(10, 90), every_minutes=DAY // 4).scrape().value(FLAGGED) == again_s
    )


def test_precision_drops_on_its_own():
    driver = serve(Driver(), 10, positives(*GOOD) + [pair(0, 1)] * 10)
    metrics = serve(driver, 1, positives(*GOOD) + [pair(0, 1)] * 90).scrape()
    assert (metrics.value("recall_dropped"), metrics.value("precision_dropped")) == (0, 1)
    assert (metrics.value("precision_before_drop"), metrics.value("precision_since_drop")) == (0.9, 0.5)


@pytest.mark.parametrize("classes", [3, 30])
def test_each_class_is_judged(classes):
    right = [pair(f"c{one}", f"c{one}") for one in range(classes)] * 20
    driver = serve(Driver(task="multiclass"), 5, right)
    serve(driver, 1, right + [pair("c1", "c2")] * 20)
    assert (dropped(driver, "class"), dropped(driver, "class", "precision")) == ({"c1"}, {"c2"})


@pytest.mark.parametrize(("counts", "flagged"), [(BAD, {"2"}), (GOOD, set())])
@pytest.mark.parametrize("gap_s", [0.001, 3600])
def test_a_new_version_starts_against_its_predecessor(counts, flagged, gap_s):
    driver = Driver().feed(*positives(*GOOD, version="1") * 5).advance(gap_s)
    assert dropped(driver.feed(*positives(*counts, version="2")), "version") == flagged
    assert driver.scrape().value("recall_before_drop", version="2") == (0.9 if flagged else None)
    serve(driver, 600, positives(*counts, version="2"), every_minutes=30)
    assert dropped(driver, "version") == flagged


@pytest.mark.parametrize(("counts", "flagged"), [(BAD, {"2"}), (GOOD, set())])
def test_a_rolling_deploy_is_judged_while_both_versions_serve(counts, flagged):
    driver = serve(Driver(), 5, positives(*GOOD, version="1"))
    both = positives(*GOOD, version="1") + positives(*counts, version="2")
    for _ in range(20):
        assert dropped(serve(driver, 30, both, every_minutes=30), "version") == flagged
    assert dropped(serve(driver, 30 * 60, both, every_minutes=60), "version") == flagged


@pytest.mark.parametrize("later_s", [0, 0.001, 5])
def test_a_weaker_challenger_that_started_alongside_has_not_dropped(later_s):
    driver = Driver().feed(*positives(*GOOD, version="1") * 5).advance(later_s)
    for _ in range(10):
        driver.feed(*positives(*BAD, version="2")).advance(0.001).feed(*positives(*GOOD, version="1"))
        assert dropped(driver, "version") == set()
        driver.advance(20)


def test_another_model_is_no_predecessor():
    driver = serve(Driver(), 5, positives(*GOOD, model="a"))
    assert dropped(serve(driver, 5, positives(*BAD, model="b")), "model") == set()


@pytest.mark.parametrize("field", ["model", "class"])
def test_a_hundred_series_need_a_hundred_times_the_odds(field):
    def flagged(series, misses):
        names = [f"n{one}" for one in range(series)]
        others = [pair(name, name) if field == "class" else pair("n0", "n0", model=name) for name in names]
        driver = Driver(task="multiclass").feed(*others[1:])
        driver.feed(*[pair("n0", "n0")] * 900, *[pair("n0", "n1")] * 100).advance(60)
        return dropped(driver.feed(*[pair("n0", "n1")] * misses), "class") == {"n0"}

    # At recall 0.9 each miss in a row is ten times less likely.
    assert [flagged(2, misses) for misses in (7, 8)] == [False, True]
    assert [flagged(200, misses) for misses in (9, 10)] == [False, True]


def test_withholding_clears_no_drop_that_stands():
    driver = serve(serve(Driver(), 5, positives(*GOOD)), 1, positives(*BAD))
    assert driver.scrape().value("recall_dropped") == 1
    assert driver.scrape(refilling=True).value("recall_dropped") is None
    metrics = driver.feed(*[pair("unsure", 1)] * 100).scrape()
    assert (metrics.value("recall"), metrics.value("recall_dropped")) == (None, 1)
    assert metrics.value("precision_dropped") is None


def test_a_rollback_clears_the_flag_but_silence_does_not():
    driver = serve(Driver(), 60, positives(90, 10, version="1"))
    serve(driver, 5, positives(40, 60, version="2")).advance(600)
    assert dropped(driver, "version") == {"2"}
    serve(driver, 2, positives(90, 10, version="1"))
    assert dropped(driver, "version") == set()


def test_a_few_heavy_misses_are_no_drop_but_many_are():
    caught, missed = {"label": 1, "prediction": 1, "w": 1}, {"label": 1, "prediction": 0, "w": 100}
    driver = serve(Driver(fields={"weight": "w"}), 60, [caught] * 900 + [missed])
    assert dropped(driver.feed(*[caught] * 900, *[missed] * 4), "version") == set()
    assert dropped(serve(driver, 5, [caught] * 300 + [missed] * 7), "version") == {""}
