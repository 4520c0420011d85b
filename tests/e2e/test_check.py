"""`streameval check`. One run judges many monitors, since starting the command takes the longest."""

import re
import time
import uuid

import pytest

from tests.support.broker import Record
from tests.support.daemon import config_for, run_command, write_config
from tests.support.processes import free_port

HOUR_MS, DAY_MS = 3_600_000, 86_400_000


def aged(age_ms: int, events: list) -> list[Record]:
    time_ms = int(time.time() * 1000) - age_ms
    return [Record(event, timestamp_ms=time_ms) for event in events]


def sides(field: str, ids, **more) -> list[dict]:
    return [{"id": one, field: number % 2} | more for number, one in enumerate(ids)]


def check(broker, directory, monitors: dict[str, dict]) -> tuple[int, dict[str, str]]:
    config = config_for(broker, *({"name": name} | monitor for name, monitor in monitors.items()))
    result = run_command(directory, "check", "--config", write_config(directory, config))
    assert [path.name for path in directory.iterdir()] == ["streameval.yaml"]
    before, *parts = re.split(r"^monitor (\S+)\n", result.stdout, flags=re.M)
    assert not before and "Traceback" not in result.stdout, result.stdout
    return result.returncode, dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.fixture(scope="module")
def topic(real_broker):
    def filled(events, partitions=1, **settings):
        name = real_broker.create_topic(partitions=partitions, settings=settings)
        real_broker.produce(name, events)
        return name

    return filled


@pytest.fixture(scope="module")
def sound(real_broker, topic, tmp_path_factory) -> dict[str, str]:
    kinds = [(1, 1)] * 30 + [(1, 0)] * 10 + [(0, 1)] * 20 + [(0, 0)] * 40
    pairs = [{"label": label, "prediction": guess, "model": "[red]\x1b[2J"} for label, guess in kinds]
    spread = [Record(event, partition=n % 3) for n, event in enumerate([*pairs, b"{", {"prediction": 1}])]
    many = topic(
        aged(8 * DAY_MS, sides("prediction", [-1]))
        + aged(3 * DAY_MS, sides("prediction", range(100)))
        + aged(HOUR_MS, sides("prediction", range(100, 30_240), score=0.5)),
        **{"retention.ms": "-1"},
    )
    late = topic(sides("label", range(100)))
    young = topic(sides("prediction", [str(uuid.uuid4()) for _ in range(50)]), **{"retention.ms": "7200000"})
    monitors = {
        "pairs": {"topic": topic(spread, partitions=4)},
        "late": {"topic": many, "slices": {"s": "score"}, "labels": {"topic": late, "grace": "0s"}},
        "young": {
            "topic": young,
            "labels": {"topic": topic(sides("label", [str(uuid.uuid4()) for _ in range(50)]))},
        },
        "batches": {
            "topic": topic([{"id": "r", "guesses": [1, 0, 1]}]),
            "fields": {"prediction": "guesses.*"},
            "labels": {"topic": topic(sides("label", ["r:0", "r:1"]))},
        },
        "vectors": {
            "topic": topic([{"label": n, "score": [1.0 - n, 0.0 + n]} for n in (0, 1)]),
            "classes": [0, 1],
        },
        "empty": {"topic": topic([])},
    }
    status, reports = check(real_broker, tmp_path_factory.mktemp("sound"), monitors)
    assert status == 0, reports
    return reports


def test_it_reports_what_would_be_counted_and_rejected(sound):
    assert "read all 102 records, 2 rejected" in sound["pairs"]
    assert re.search(r"5m +100 +0.700 +0.600 +0.750", sound["pairs"])
    assert re.search(r"warning: 1 rejected as malformed .*partition 1 offset 33", sound["pairs"])
    assert "1 rejected as missing_label" in sound["pairs"]


def test_users_text_stays_text(sound):
    assert "[red]" in sound["pairs"] and "\x1b" not in sound["pairs"]


def test_labels_that_are_days_late_are_found_to_match(sound):
    assert "read the newest 10,000 records" in sound["late"]
    assert "ok: ids match: older predictions have sampled ids, from 3 days apart" in sound["late"]
    assert "warning" not in sound["late"]


def test_it_projects_the_memory_of_a_join(sound):
    # The last 7 days hold 30,240 predictions and 100 labels, each with a score and a slice.
    assert "memory will be about 1.8 MB: 30,340 ids of 59 bytes, at 0.05 predictions" in sound["late"]


def test_lists_are_read_as_the_daemon_reads_them(sound):
    assert "3 predictions accepted" in sound["batches"] and "ids match: 2" in sound["batches"]
    assert re.search(r"5m +2 +1.000", sound["vectors"]) and "warning" not in sound["vectors"]


def test_doubts_are_warnings(sound):
    assert re.search(r"warning: none of 50 sampled labels .* cannot be told yet", sound["young"])
    assert re.search(r"warning: the retention of .* 2 hours, is shorter than `labels.wait`", sound["young"])
    assert re.search(r"warning: .* holds no events yet", sound["empty"])


@pytest.fixture(scope="module")
def faulty(real_broker, topic, tmp_path_factory) -> dict[str, str]:
    words = ["legit", "fraud"]
    events = [
        {"label": n % 2, "prediction": n % 2, "truth": words[n % 2], "out": {"guess": words[n % 3 % 2]}}
        | {"risk": n / 1000, "id": n, "order": f"order-{n}", "sent": "2020-01-01T00:00:00", "one": 1}
        for n in range(100)
    ]
    pairs, labels = topic(events), topic(sides("label", range(100), one=1))
    old = topic(aged(3 * DAY_MS, sides("prediction", range(1000, 1100)) + sides("prediction", range(9))))
    scores = topic([{"label": n % 2, "risk": n / 1000} for n in range(100)])
    named = {"label": "truth", "prediction": "out.guess"}
    monitors = {
        "misspelt": {"topic": pairs, "fields": {"label": "turth"}},
        "moved": {"topic": pairs, "fields": {"prediction": "guess"}},
        "positive": {"topic": pairs, "fields": named, "positive": "fraudulent"},
        "shapes": {"topic": pairs, "fields": {"id": "order"}, "labels": {"topic": labels}},
        "searched": {"topic": old, "labels": {"topic": scores, "wait": "1d", "fields": {"id": "label"}}},
        "strangers": {"topic": old, "labels": {"topic": topic(sides("label", range(20, 90))), "wait": "1d"}},
        "one-class": {"topic": pairs, "labels": {"topic": labels, "fields": {"label": "one"}}},
        "threshold": {"topic": scores, "fields": {"score": "risk"}},
        "old": {"topic": pairs, "fields": {"timestamp": "sent"}},
        "where": {"topic": pairs, "where": {"truth": "frod"}},
        "absent": {"topic": real_broker.unique_name()},
    }
    status, reports = check(real_broker, tmp_path_factory.mktemp("faulty"), monitors)
    assert status == 2
    return reports


@pytest.mark.parametrize(
    ("monitor", "error"),
    [
        ("misspelt", r"`fields.label` is turth, .* Did you mean truth"),
        ("moved", r"`fields.prediction` is guess, .* Did you mean .*out\.guess"),
        ("positive", r"the positive class 'fraudulent' never occurs .* 'fraud' \(83\)"),
        ("shapes", r"the ids never match: .* like 'order-#', labels like '#'.* id and id have values"),
        ("searched", r"ids match, but .* 3 days apart, .* Raise it to 4d"),
        ("strangers", r"the ids never match: .* in all 109 records"),
        ("one-class", r"all 100 sampled labels are one class, '1'.* `labels.default`"),
        ("threshold", r"scores never reach the threshold 0.5: .* from 0 to 0.099"),
        ("old", r"events are older than every window: .* `fields.timestamp`"),
        ("where", r"`where` lets no sampled event .* 'fraud' \(50\)"),
        ("absent", r"the topic \S+ does not exist"),
    ],
)
def test_a_fault_is_named_with_its_fix(faulty, monitor, error):
    assert re.search(f"error: {error}", faulty[monitor]), faulty[monitor]


def test_an_unreachable_broker_exits_1(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    config = {"kafka": {"brokers": address}, "monitors": [{"name": "m", "topic": "t"}]}
    started = time.monotonic()
    result = run_command(tmp_path, "check", "--config", write_config(tmp_path, config))
    assert result.returncode == 1 and time.monotonic() - started < 20
    assert f"error: cannot reach Kafka at {address}" in result.stdout
