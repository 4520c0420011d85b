"""Each cause of withholding, what must never be one, and what each does to drop detection."""

import math
import random

import pytest

from streameval.kernels.arrays import FOREVER, NEVER
from tests.support.driver import NOW_MS, Driver, Event, label, pair, prediction
from tests.support.events import pairs
from tests.support.stores import MemoryStore

RATIOS = ["accuracy", "f1", "precision", "recall"]
MINUTE_MS = 60_000


def causes(driver, **wanted):
    return [str(one.cause) for one in driver.result(**wanted).causes]


def unjudged(driver):
    return {
        (one.labels["version"], one.labels["cause"])
        for one in driver.scrape().samples
        if one.name.endswith("unjudged")
    }


def dropped(driver):
    metrics = driver.scrape()
    return {rate for rate in ("recall", "precision") if metrics.total(f"{rate}_dropped")}


def defaulting(default=0, windows=("1m", "1h"), **settings):
    labels = {"topic": "labels", "wait": "10m", "grace": "1m", "default": default} | settings.pop(
        "labels", {}
    )
    return Driver(labels=labels, windows=list(windows), **settings)


def perfect_minute(driver, damage=lambda event: event):
    """100 predictions, of which 30 are rightly positive and get their label at once."""
    ids = [f"{driver.now_ms}-{number}" for number in range(100)]
    driver.feed(*(prediction(id, int(number < 30)) for number, id in enumerate(ids)))
    if labels := list(filter(None, (damage(label(id, 1)) for id in ids[:30]))):
        driver.feed(*labels)
    return driver.advance(60)


BAD_EVENTS = {
    "malformed": b"{",
    "missing_prediction": {"label": 1},
    "bad_score": {"label": 1, "score": math.nan},
    "bad_model": pair(1, 1, model=[]),
    "future_timestamp": Event(pair(1, 1), timestamp_ms=NOW_MS + 60 * MINUTE_MS),
}


@pytest.mark.parametrize("window", ["1h", 1000])
@pytest.mark.parametrize("reason", BAD_EVENTS)
@pytest.mark.parametrize(
    ("good", "bad", "withheld"), [(2, 3, 0), (0, 19, 0), (380, 20, 0), (379, 20, 1), (0, 20, 1)]
)
def test_rejections_withhold_over_five_percent_and_from_twenty(window, reason, good, bad, withheld):
    metrics = Driver(windows=[window]).feed(*pairs(tp=good), *[BAD_EVENTS[reason]] * bad).scrape()
    assert metrics.value("window_withheld") == withheld
    assert metrics.value("recall") == (1 if good and not withheld else None)
    assert metrics.value("true_positives") == good
    series = [one.labels for one in metrics.samples if one.name == "streameval_figure_withheld"]
    assert sorted((one["figure"], one["cause"]) for one in series) == [
        (figure, "rejected_events") for figure in [*RATIOS, "scores"] if withheld
    ]


def test_events_without_a_label_withhold_nothing_without_a_join():
    assert causes(Driver().feed(*pairs(tp=10), *[{"prediction": 1}] * 500)) == []


def test_a_small_version_whose_events_are_rejected_is_withheld_alone_and_is_blind():
    broken = {"label": 1, "score": math.nan, "version": "2"}
    driver = Driver().feed(*pairs(tp=5000, version="1"), *[broken] * 30)
    assert (causes(driver, version="1"), causes(driver, version="2")) == ([], ["rejected_events"])
    assert "most as bad_score" in driver.result(version="2").withheld
    assert unjudged(driver) == {("2", "rejected_events")}
    assert unjudged(driver.advance(120).feed(*pairs(tp=10, version="1"))) == set()  # it was rolled back


def test_a_share_that_wavers_around_five_percent_does_not_flicker():
    driver, shown = Driver().feed(*pairs(tp=940), *[b"{"] * 60).diagnose(), []
    for _ in range(10):
        shown += [causes(driver.feed(*pairs(tp=250))), causes(driver.feed(*[b"{"] * 14))]
    assert shown == [["rejected_events"]] * 20
    assert causes(driver.feed(*pairs(tp=2000))) == []


def test_sampling_does_not_inflate_the_share_of_unreadable_events():
    driver = Driver(labels={"topic": "labels", "sample": 0.1})
    driver.feed(*(b"{" if id % 50 == 0 else prediction(id, 1) for id in range(20_000)))
    assert (driver.rejected, causes(driver)) == ({"malformed": 400}, [])


def test_biased_pairs_raise_no_drop_then_or_later():
    """Only hits are rejected for ten minutes, which is too little of the day to withhold its figures."""
    driver = Driver(windows=["5m", "24h"])
    for minute in range(400):
        hits = [b"{"] * 90 if 300 <= minute < 310 else pairs(tp=90)
        driver.advance(60).feed(*hits, *pairs(fn=10))
        if minute > 295:
            assert not dropped(driver)
            assert bool(unjudged(driver)) == (300 <= minute < 310)
    assert driver.result(window="24h").withheld is None


def test_bursts_of_junk_in_a_busy_stream_do_not_hide_a_drop():
    driver = Driver()
    for second in range(20):
        traffic = pairs(tp=900, fn=100) if second < 15 else pairs(tp=500, fn=500)
        driver.advance(1).feed(*traffic[::2], *[b"{"] * 25, *traffic[1::2])
    assert (dropped(driver), unjudged(driver), causes(driver)) == ({"recall"}, set(), [])


@pytest.mark.parametrize("joined", [False, True])
def test_a_few_bad_events_at_the_end_of_each_job_neither_blind_nor_hide_a_drop(joined):
    driver = Driver(windows=["24h"], labels={"topic": "labels"} if joined else None)
    for job, hits in enumerate([900, 900, 500]):
        if joined:
            driver.feed(*(prediction(f"{job}-{n}", int(n < hits)) for n in range(1000)), *[b"{"] * 25)
            driver.feed(*(label(f"{job}-{n}", 1) for n in range(1000)), *[label("x", None)] * 25)
        else:
            driver.feed(*pairs(tp=hits, fn=1000 - hits), *[b"{"] * 25)
        assert unjudged(driver.advance(1200)) == unjudged(driver.advance(20_000)) == set()
    assert dropped(driver) == {"recall"}
    assert unjudged(driver.feed(*[b"{"] * 1000).advance(1200)) == {("", "rejected_events")}


def test_biased_jobs_that_are_read_in_one_go_raise_no_drop():
    """The spell spans two days, and its pairs two moments."""
    driver = Driver(windows=["7d"])
    jobs = {-72 * 3600: pairs(tp=900, fn=100), -48 * 3600: [b"{", *pairs(fn=1)] * 100}
    jobs |= {-30: [b"{", *pairs(fn=1)] * 100, -1: pairs(tn=100)}
    for second, events in jobs.items():
        driver.feed(*(Event(one, timestamp_ms=NOW_MS + 1000 * second) for one in events))
    assert not dropped(driver)


def test_a_few_rejections_of_all_times_that_are_read_last_hide_no_drop():
    driver = Driver(windows=["24h"])
    for minute in range(60):
        driver.feed(*(pairs(tp=90, fn=10) if minute < 50 else pairs(tp=50, fn=50))).advance(60)
    driver.feed(*[Event(b"{", timestamp_ms=NOW_MS + n * MINUTE_MS, partition=1) for n in range(60)] * 2)
    assert dropped(driver) == {"recall"}


def test_a_partition_of_junk_is_blindness_however_the_batches_are_ordered():
    driver = Driver()
    for _ in range(5):
        driver.advance(1).feed(*[b"{"] * 1000, *pairs(tp=1000))
        assert unjudged(driver) == {("", "rejected_events")}
    assert unjudged(driver.advance(1).feed(*pairs(tp=10))) == set()


def test_a_drop_stands_through_hours_of_rejections_and_a_restart():
    store = MemoryStore()
    driver = Driver().resume(store).feed(*pairs(tp=900, fn=100)).advance(3600).feed(*pairs(tp=50, fn=50))
    assert dropped(driver) == {"recall"}
    for _ in range(12):
        driver.feed(*pairs(tp=500), *[b"{"] * 500).advance(600)
    assert driver.checkpoint()
    driver = Driver().resume(store)
    assert (dropped(driver), unjudged(driver)) == ({"recall"}, {("", "rejected_events")})
    assert driver.scrape().value("recall_since_drop") == 0.5


REJECTED_LABELS = {
    "class": lambda event: label(event.value["id"], "yes"),
    "missing": lambda event: label(event.value["id"], None),
    "id": lambda event: label(None, 1),
    "time": lambda event: label(event.value["id"], 1, NOW_MS + 10_000 * MINUTE_MS),
    "malformed": lambda event: Event(b"{", topic="labels"),
}


@pytest.mark.parametrize("window", ["1m", 100])
@pytest.mark.parametrize("damage", REJECTED_LABELS)
def test_rejected_labels_withhold_the_window_where_their_pairs_land(damage, window):
    driver, precisions = defaulting(windows=[window, "1h"]), []
    for minute in range(35):
        perfect_minute(driver, *[REJECTED_LABELS[damage]] * (15 <= minute < 18))
        precisions.append(driver.result(window=str(window)).figures["precision"])
        assert not dropped(driver)
        if minute == 26:
            assert causes(driver, window=str(window)) == ["lost_labels"]
            assert not unjudged(driver)  # the cohorts since the loss are sound
    assert set(precisions) == {None, 1}
    assert precisions[14] == precisions[-1] == 1
    assert (precisions[22] == 1) == (damage in ("class", "missing"))  # with an id, its pair is known


@pytest.mark.parametrize(("no_id", "no_class"), [(19, 19), (1, 19), (19, 1)])
def test_labels_that_are_rejected_in_different_ways_add_up(no_id, no_class):
    driver = defaulting().feed(*(prediction(id, int(id < 60)) for id in range(300)))
    driver.feed(
        *[label(None, 1)] * no_id, *(label(id, None if id < no_class else 1) for id in range(60 - no_id))
    )
    assert causes(driver.advance(601), window="1m") == ["lost_labels"]


def test_a_poor_model_whose_labels_are_all_rejected_is_not_perfect():
    driver = defaulting("$prediction", task="multiclass", classes=["a", "b"])
    driver.feed(*(prediction(id, "a") for id in range(100))).feed(*(label(id, "c") for id in range(30)))
    result = driver.advance(601).result(window="1m")
    assert (result.figures["window_pairs"], result.figures["accuracy"]) == (100, None)
    assert "`labels.default` stood in" in result.withheld


def test_labels_that_are_sent_again_put_right_end_the_doubt():
    driver = defaulting().feed(*(prediction(id, 1) for id in range(100)))
    driver.feed(*(label(id, "yes") for id in range(100))).advance(120).feed(
        *(label(id, 1) for id in range(100))
    )
    assert driver.advance(481).result(window="1m").figures["precision"] == 1


def test_a_few_lost_labels_excuse_a_drop_of_their_size_and_no_larger():
    driver = defaulting()
    for minute in range(80):
        perfect_minute(driver, *[REJECTED_LABELS["id"]] * (minute == 60))
        assert not dropped(driver)
    for minute in range(20):
        perfect_minute(driver, *[REJECTED_LABELS["id"] if minute == 0 else lambda event: None])
    assert dropped(driver) == {"precision"}


def test_deleted_labels_withhold_until_their_pairs_have_left():
    driver = defaulting()
    for _ in range(12):
        perfect_minute(driver)
    start_ms = driver.now_ms
    driver.lose("labels", start_ms, start_ms + 5 * MINUTE_MS, 150)
    seen = []
    for minute in range(80):
        perfect_minute(driver, *[lambda event: None] * (minute < 5))
        seen.append([driver.result(window=window).figures["precision"] for window in ("1m", "1h")])
        assert not dropped(driver)
    assert {value for both in seen for value in both} == {None, 1}
    assert (seen[12], seen[20], seen[-1]) == ([None, None], [1, None], [1, 1])


def test_deleted_labels_only_lower_the_coverage_without_a_default():
    driver = (
        Driver(labels={"topic": "labels"})
        .feed(prediction("a", 1, NOW_MS - 120 * MINUTE_MS))
        .feed(label("a", 1))
    )
    figures = driver.lose("labels", NOW_MS - 30 * MINUTE_MS, NOW_MS - 15 * MINUTE_MS, 500).result().figures
    assert (figures["window_coverage"], figures["recall"]) == (0.75, 1)


def test_coverage_follows_the_partition_that_was_trimmed_most():
    driver = Driver().feed(Event(pair(1, 1), timestamp_ms=NOW_MS - 120 * MINUTE_MS, partition=1), pair(1, 1))
    assert driver.result().figures["window_coverage"] == 1
    assert (
        driver.lose("events", NEVER, NOW_MS - 6 * MINUTE_MS, None).result().figures["window_coverage"] == 0.1
    )


def test_deleted_predictions_withhold_only_where_they_would_have_landed():
    driver = defaulting()
    driver.lose("events", NOW_MS + 5 * MINUTE_MS, NOW_MS + 7 * MINUTE_MS, 400, partition=1)
    seen = [causes(perfect_minute(driver), window="1m") for _ in range(22)]
    assert [minute for minute, found in enumerate(seen) if found] == [15, 16, 17]
    assert seen[15] == causes(driver, window="1h")[:1] == ["lost_predictions"]


def test_a_backfill_whose_labels_are_forgotten_is_withheld_and_the_live_version_is_not():
    driver, sent = defaulting(), []
    for _ in range(40):
        sent += [(f"{driver.now_ms}-{number}", int(number < 30), driver.now_ms) for number in range(100)]
        perfect_minute(driver)
    driver.feed(*(prediction(*one, version="shadow") for one in sent))
    assert causes(driver, version="shadow", window="1h") == ["lost_labels"]
    assert "labels.grace" in driver.result(version="shadow", window="1h").withheld
    assert driver.result(version="", window="1h").figures["precision"] == 1


def test_labels_backfilled_after_their_predictions_are_forgotten_withhold():
    driver, late = defaulting(), []
    for _ in range(40):
        perfect_minute(driver, lambda event: late.append(label(event.value["id"], 1, driver.now_ms)))
    assert causes(driver.feed(*late), window="1h") == ["lost_labels"]


@pytest.mark.parametrize("positives", [0.5, 0.01])
@pytest.mark.parametrize("labels", [{}, {"default": 0, "wait": "2d"}])
def test_reused_ids_withhold_and_name_the_wait(positives, labels):
    rng, driver = random.Random(0), Driver(labels={"topic": "labels"} | labels, windows=["24h"])
    for _ in range(3):
        truths = [int(rng.random() < positives) for _ in range(3000)]
        driver.feed(*(prediction(*one) for one in enumerate(truths)))
        driver.feed(*(label(*one) for one in enumerate(truths))).advance(86_000)
    assert causes(driver) == ["reused_ids"]
    assert "labels.wait" in driver.result().withheld
    assert (driver.join["repeats"], unjudged(driver), dropped(driver)) == (6000, {("", "reused_ids")}, set())


def test_retries_that_agree_withhold_nothing():
    driver = Driver(labels={"topic": "labels"}).feed(*[prediction(id, id % 2) for id in range(500)] * 3)
    driver.feed(*(label(id, id % 2) for id in range(500)))
    assert (driver.join["repeats"], driver.result().figures["accuracy"]) == (1000, 1)


@pytest.mark.parametrize("window", ["1h", 5000])
def test_an_uneven_backlog_withholds_until_it_is_read_and_raises_no_drop(window):
    driver = Driver(windows=[window]).feed(*pairs(tp=900, fp=100)).advance(600).behind(NOW_MS + 1)
    driver.feed(*[Event(pair(0, 1), timestamp_ms=driver.now_ms - 1000, partition=1)] * 300)
    assert (causes(driver), dropped(driver), unjudged(driver)) == (["backlog"], set(), {("", "backlog")})
    driver.feed(*[Event(pair(1, 1), timestamp_ms=driver.now_ms - 1000)] * 2700).behind(FOREVER)
    assert (driver.result().figures["precision"], dropped(driver), unjudged(driver)) == (0.9, set(), set())


def test_a_backlog_that_is_read_evenly_withholds_nothing_and_is_judged():
    driver = Driver().advance(1800)
    for second in range(100):
        traffic = pairs(tp=90, fn=10) if second < 50 else pairs(tp=50, fn=50)
        time_ms = NOW_MS + 15_000 * second
        driver.behind(time_ms).feed(*(Event(one, timestamp_ms=time_ms) for one in traffic))
    assert (causes(driver), dropped(driver), unjudged(driver)) == ([], {"recall"}, set())


@pytest.mark.parametrize(("count", "found"), [(9, []), (10, ["no_shared_class"])])
def test_two_vocabularies_are_withheld_once_there_is_evidence(count, found):
    driver = Driver(task="multiclass").feed(*[pair(1, "LABEL_1"), pair(2, "LABEL_2")] * count)
    assert causes(driver) == found
    assert unjudged(driver) == {("", cause) for cause in found}


FAILURES = {
    "a constant answer": lambda truth: {"prediction": "cat"},
    "under chance": lambda truth: {"prediction": {"cat": "dog", "dog": "cat"}[truth]},
    "new class names": lambda truth: {"prediction": truth.upper() + "S"},
    "NaN scores": lambda truth: {"score": math.nan},
}
TASKS = [{"task": "multiclass"}, {"task": "multiclass", "classes": ["cat", "dog"]}, {"positive": "dog"}]


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("failure", FAILURES)
def test_a_model_that_fails_shows_a_drop_or_is_blind(failure, task, version):
    driver, truths = Driver(windows=["5m", "24h"], **task), ["cat", "dog"] * 20
    for _ in range(60):
        driver.advance(60).feed(*(pair(truth, truth, version="1") for truth in truths)).scrape()
    for _ in range(20):
        driver.advance(60).feed(
            *({"label": truth, "version": version} | FAILURES[failure](truth) for truth in truths)
        )
        assert dropped(driver) or (version, "rejected_events") in unjudged(driver)


def test_a_model_that_once_shared_a_class_is_not_withheld_days_later():
    store = MemoryStore()
    driver = Driver(task="multiclass").resume(store).feed(pair("a", "a", version="1"))
    driver.advance(5).scrape()
    assert driver.advance(5 * 86_400).checkpoint()
    driver = Driver(task="multiclass").resume(store).feed(*[pair("a", "A!", version="2")] * 50)
    assert driver.result(version="2").figures["accuracy"] == 0


def scored(rng, score_of):
    for _ in range(2000):
        chance = rng.betavariate(0.5, 0.8)
        yield pair(int(rng.random() < chance), int(chance >= 0.5), score=score_of(chance))


@pytest.mark.parametrize("score_of", [lambda chance: max(chance, 1 - chance), lambda chance: 1 - chance])
def test_scores_that_contradict_the_decisions_are_withheld_alone(score_of):
    driver = Driver().feed(*scored(random.Random(0), score_of))
    metrics = driver.scrape()
    assert metrics.values("figure_withheld") == metrics.values("figure_withheld", figure="scores") == [1]
    assert (causes(driver), metrics.value("roc_auc"), unjudged(driver)) == (
        ["contradicting_scores"],
        None,
        set(),
    )
    assert metrics.value("recall") > 0.5


def test_rules_that_overrule_some_scores_withhold_nothing():
    rng = random.Random(0)
    events = [one | {"prediction": 1} if rng.random() < 0.1 else one for one in scored(rng, float)]
    assert Driver().feed(*events).result().figures["roc_auc"] > 0.8


def test_the_log_gives_the_message_once_and_says_when_it_is_over(caplog):
    caplog.set_level("INFO")
    driver = Driver(windows=["1m"]).feed(*pairs(tp=50, model="m"), *[b"{"] * 50).diagnose().diagnose()
    message = driver.result().withheld
    driver.advance(70).diagnose()
    assert caplog.messages == [
        f"test: in window 1m of 'm', ratios are withheld: {message}",
        "test: figures are no longer withheld for rejected_events",
    ]


@pytest.mark.parametrize("version", [{}, {"version": "v1"}])
def test_rejected_predictions_withhold_the_window_in_which_their_labels_come(version):
    driver, due, shown = Driver(labels={"topic": "labels", "wait": "6h"}), [], []
    for step in range(57):
        ids = [f"{step}-{number}" for number in range(100)]
        hit = {"score": math.nan} if 30 <= step < 36 else {"prediction": 1}
        driver.feed(
            *({"id": id, **version} | (hit if n < 90 else {"prediction": 0}) for n, id in enumerate(ids))
        )
        due.append([label(id, 1) for id in ids])
        if step >= 12:
            shown.append(driver.feed(*due[step - 12]).result().figures["recall"])
            assert not dropped(driver)
        driver.advance(600)
    assert set(shown) == {0.9, None}
    assert shown[-1] == 0.9


@pytest.mark.parametrize("order", [1, -1])
def test_a_prediction_that_is_sent_again_mends_its_rejection(order):
    driver = Driver(labels={"topic": "labels"}, windows=["1m"])
    for value in [None, 1][::order]:
        driver.feed(*(prediction(id, value) for id in range(50))).advance(120)
    driver.feed(*(label(id, 1) for id in range(50)))
    assert (driver.counts(), causes(driver)) == ((50, 0, 0, 0), [])


def test_labels_of_a_few_rejected_predictions_withhold_nothing():
    driver = Driver(labels={"topic": "labels"}).feed(
        *(prediction(id, 1 if id < 2 else None) for id in range(5))
    )
    assert driver.feed(*(label(id, 1) for id in range(5))).result().figures["recall"] == 1


@pytest.mark.parametrize("window", ["1h", 1000])
@pytest.mark.parametrize(
    ("bad", "count", "withheld"), [(b"{", 4, False), (b"{", 200, True), ({"label": 1}, 4, True)]
)
def test_events_without_a_label_outweigh_only_losses_that_could_befall_them(window, bad, count, withheld):
    driver = Driver(windows=[window])
    for _ in range(20):
        driver.feed(*[{"prediction": 1}] * 2000, *pairs(tp=40), *[bad] * count).advance(60)
    assert (bool(causes(driver)), bool(unjudged(driver))) == (withheld, withheld)


def test_a_trickle_of_rejections_under_the_limit_leaves_drops_judged():
    driver, rng = Driver(windows=["24h"]), random.Random(0)
    for _ in range(200):
        driver.feed(*(b"{" if rng.random() < 0.03 else pair(1, 1) for _ in range(100))).advance(300)
        assert not driver.status().snapshot.unjudged


def test_rejected_labels_raise_no_drop_among_pairs_timed_by_their_prediction():
    driver = Driver(labels={"topic": "labels", "wait": "3h", "time_by": "prediction"}, windows=["24h"])
    for step in range(50):
        driver.feed(*(prediction(f"{step}-{n}", int(n < 90)) for n in range(100)))
        spoilt = 80 if 36 <= step < 42 else 0
        if step >= 12:
            driver.feed(*(label(f"{step - 12}-{n}", None if n < spoilt else 1) for n in range(100)))
        assert not dropped(driver.advance(600))


@pytest.mark.parametrize("time", ["junk", NOW_MS + 600 * MINUTE_MS])
@pytest.mark.parametrize("labelled", [True, False])
def test_an_event_with_a_bad_time_is_a_loss_if_it_has_a_label(time, labelled):
    driver = Driver(fields={"timestamp": "t"}).feed(
        *[{"prediction": 1, "t": NOW_MS}] * 20_000,
        *[pair(1, 1, t=NOW_MS)] * 600,
        *[pair(1 if labelled else None, 0, t=time)] * 400,
    )
    assert (driver.result().figures["recall"], bool(unjudged(driver))) == (None if labelled else 1, labelled)


@pytest.mark.parametrize(("version", "order"), [({}, 1), ({}, -1), ({"version": "v1"}, 1)])
def test_rejected_predictions_that_name_no_version_are_those_of_the_only_one(version, order):
    driver = Driver(labels={"topic": "labels"})
    sound, rejected = [prediction(id, 0, **version) for id in range(100)], range(100, 400)
    for batch in [sound, [prediction(id, None) for id in rejected]][::order]:
        driver.feed(*batch)
    driver.advance(7200).feed(*(label(id, 1) for id in range(400)))
    assert causes(driver) == ["rejected_events"]
    driver.feed(*(prediction(id, 1, **version) for id in rejected))
    # The hits were labelled at once and the misses two hours late, so only delay may be held against them.
    assert set(causes(driver)) <= {"label_delay"}
    assert driver.counts() == (300, 0, 100, 0)
