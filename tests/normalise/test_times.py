import pytest

from tests.support.driver import NOW_MS, Driver, Event, pair

TIME_MS = NOW_MS - 39_877  # 2025-06-15T15:06:00.123Z
LEAD_MS = 5 * 60_000


def timed() -> Driver:
    return Driver(fields={"timestamp": "at"}, windows=["5m"])


@pytest.mark.parametrize(
    "written",
    [
        TIME_MS / 1000,
        TIME_MS,
        float(TIME_MS),
        TIME_MS * 1000,
        TIME_MS * 1_000_000,
        str(TIME_MS),
        str(TIME_MS / 1000),
        str(TIME_MS * 1_000_000),
        "2025-06-15T15:06:00.123Z",
        "2025-06-15t15:06:00.123z",
        "2025-06-15T15:06:00.123",
        "2025-06-15 15:06:00.123456789",
        "2025-06-15T20:36:00.123+05:30",
        "2025-06-15T08:06:00.123-0700",
        "20250615T150600.123Z",
    ],
)
def test_one_moment_in_every_spelling(written):
    driver = timed().feed(pair(1, 1, at=written))
    assert (driver.last_pair_ms, driver.pairs()) == (TIME_MS, 1)


@pytest.mark.parametrize(
    "written", [None, "", "yesterday", "15/06/2025", "2025-13-01", True, [1], -5, 1e300, float("inf"), "é"]
)
def test_an_unreadable_time_rejects_only_its_event(written):
    driver = timed().feed(pair(1, 1, at=written), pair(0, 0, at=NOW_MS // 1000))
    assert (driver.counts(), driver.rejected) == ((0, 0, 0, 1), {"bad_timestamp": 1})


def test_up_to_five_minutes_ahead_counts_as_now():
    driver = Driver().feed(*(Event(pair(1, 1), timestamp_ms=NOW_MS + LEAD_MS + more) for more in (0, 1)))
    assert (driver.pairs(), driver.last_pair_ms, driver.rejected) == (1, NOW_MS, {"future_timestamp": 1})


def test_a_time_far_ahead_of_its_kafka_timestamp_is_rejected():
    driver = timed().feed(Event(pair(1, 1, at=NOW_MS), timestamp_ms=NOW_MS - LEAD_MS - 1))
    assert (driver.pairs(), driver.rejected) == (0, {"future_timestamp": 1})


def test_a_record_without_a_kafka_timestamp_counts_as_now():
    assert Driver().feed(Event(pair(1, 1), timestamp_ms=-1)).last_pair_ms == NOW_MS


def test_a_timestamp_field_is_read_only_when_named():
    assert Driver().feed(pair(1, 1, timestamp=5)).pairs() == 1
