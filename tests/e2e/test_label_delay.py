"""`check` and `init` measure how long each outcome's labels take."""

import random
import re
import time

import numpy as np
import pytest
import yaml

from streameval.commands.check.waiting import judge
from streameval.commands.init.guessing_wait import guess_sample, guess_wait
from streameval.commands.sampling.delays import Delays, Outcome, standing
from streameval.normalise.columns import Columns
from tests.e2e.test_check import DAY_MS, aged, check, sides
from tests.support.broker import Record
from tests.support.daemon import run_command

# By label and prediction: how many labels, and their median delay in days.
SLOW_MISSES = {(1, 1): (300, 1), (0, 1): (300, 1), (1, 0): (600, 18)}
PROMPT = dict.fromkeys(SLOW_MISSES, (100, 0.01))


def joined(broker, outcomes, age_days, kept_days=None, newer=0) -> dict:
    """The labels that come now, for a model of that age whose predictions Kafka keeps for `kept_days`."""
    rng, now_ms = random.Random(1), int(time.time() * 1000)
    labels, made = [], [(kept_days or age_days, "first", 0), *((0, f"n{n}", 0) for n in range(newer))]
    for (actual, predicted), (count, median) in outcomes.items():
        for _ in range(count):
            if (days := median * rng.lognormvariate(0, 0.8)) < age_days:
                labels.append({"id": f"n{newer + len(labels)}", "label": actual})
                if days < (kept_days or age_days):
                    made.append((days, labels[-1]["id"], predicted))
    predictions = [
        Record({"id": id, "prediction": predicted}, timestamp_ms=now_ms - int(days * DAY_MS))
        for days, id, predicted in sorted(made, reverse=True)
    ]
    topics = [broker.create_topic(settings={"retention.ms": "-1"}) for _ in range(2)]
    broker.produce(topics[0], predictions)
    broker.produce(topics[1], labels)
    return {"topic": topics[0], "labels": {"topic": topics[1]}}


@pytest.fixture(scope="module")
def slow(real_broker) -> dict:
    return joined(real_broker, SLOW_MISSES, 500, newer=10_000)  # so the sample holds no label's prediction


@pytest.fixture(scope="module")
def reports(real_broker, slow, tmp_path_factory) -> dict[str, str]:
    monitors = {
        "slow": slow,
        "young": joined(real_broker, SLOW_MISSES, 7),
        "deleted": joined(real_broker, SLOW_MISSES, 500, kept_days=7),
        "prompt": joined(real_broker, PROMPT, 30),
    }
    status, reports = check(real_broker, tmp_path_factory.mktemp("delays"), monitors)
    assert status == 2
    return reports


def test_a_wait_that_loses_the_misses_is_an_error(reports):
    # Of the true distribution, 88% is past 7 days and 1% past 116.
    [(share, name, days)] = re.findall(
        r"error: .* loses (\d+)% of the labels of (.*) \(.* to (\d+)d\n", reports["slow"]
    )
    assert name == "'1' predicted wrongly" and 84 <= int(share) <= 92 and 116 <= int(days) <= 200


@pytest.mark.parametrize(
    ("monitor", "doubt"),
    [
        ("young", "go back only 7 days"),
        ("deleted", r"5\d\d of 900 sampled labels of '1' found no prediction"),
    ],
)
def test_a_tail_that_cannot_be_seen_is_a_doubt(reports, monitor, doubt):
    assert re.search(f"warning: .* not sure: .*{doubt}", reports[monitor]), reports[monitor]
    assert "error:" not in reports[monitor] and "covers that" not in reports[monitor]


def test_prompt_labels_are_sound(reports):
    assert "7d, covers that" in reports["prompt"] and "warning:" not in reports["prompt"]


def test_init_writes_a_wait_that_passes_check(real_broker, slow, tmp_path):
    topics = "--topic", slow["topic"], "--labels-topic", slow["labels"]["topic"]
    text = run_command(tmp_path, "init", "--brokers", real_broker.address, *topics).stdout
    text = text.partition("\nmonitor ")[0]  # the report follows the config
    wait = yaml.safe_load(text)["monitors"][0]["labels"]["wait"]
    assert 116 <= int(wait.removesuffix("d")) <= 200
    assert f"wait: {wait}  # the slowest outcome is '1' predicted wrongly" in text
    (tmp_path / "guessed.yaml").write_text(text)
    result = run_command(tmp_path, "check", "--config", "guessed.yaml")
    assert result.returncode == 0 and f"{wait}, covers that" in result.stdout, result.stdout


def measured(prompt: int, late: int, reach_days: int = 100) -> Delays:
    return Delays([Outcome("x", [1000] * prompt + [20 * DAY_MS] * late)], [], reach_days * DAY_MS, True)


@pytest.mark.parametrize(
    ("prompt", "late", "level"),
    [(0, 19, "warning"), (0, 20, "error"), (18, 2, "warning"), (920, 80, "error"), (960, 40, "ok")],
)
def test_an_error_takes_evidence(prompt, late, level):
    assert [one.level for one in judge(measured(prompt, late), "7d", 7 * DAY_MS)] == [level]


@pytest.mark.parametrize(
    ("delays", "wait", "sure"),
    [
        (measured(100, 0), "7d", True),
        (measured(100, 0, reach_days=1), "7d", False),
        (measured(50, 50, reach_days=30), "21d", False),
        (measured(100, 1), "7d", True),
        (measured(100, 2), "21d", True),
        (measured(5, 5), "7d", False),
        (measured(0, 5), "21d", False),
    ],
)
def test_the_wait_of_init(delays, wait, sure):
    guess = guess_wait(delays, "7d")
    assert (guess.value, "not sure" not in guess.note) == (wait, sure)


def test_init_samples_a_join_that_would_pass_the_limit():
    assert guess_sample(4000, 1000)["sample"].value == 0.2 and not guess_sample(500, 1000)


def test_a_correction_is_waited_for_and_a_repeat_is_not():
    ids, classes, times = np.array([(1, 0, 9), (1, 0, 2), (2, 1, 7), (2, 0, 3), (2, 1, 8)]).T
    assert standing(Columns(id=ids, actual=classes, time=times))["time"].tolist() == [2, 7]


def test_an_earlier_use_of_an_id_is_no_delay(real_broker, tmp_path):
    topics = [real_broker.create_topic(settings={"retention.ms": "-1"}) for _ in range(2)]
    real_broker.produce(topics[0], aged(31 * DAY_MS, sides("prediction", range(-1, 100))))
    real_broker.produce(topics[0], aged(DAY_MS, sides("prediction", range(100))))
    real_broker.produce(topics[1], sides("label", range(100)))
    status, reports = check(
        real_broker, tmp_path, {"m": {"topic": topics[0], "labels": {"topic": topics[1]}}}
    )
    assert status == 0 and "7d, covers that" in reports["m"], reports["m"]


def test_a_label_that_is_sent_again_is_timed_by_a_copy_before_the_sample(real_broker, tmp_path):
    topics = [real_broker.create_topic(settings={"retention.ms": "-1"}) for _ in range(2)]
    labels = sides("label", range(10_000))
    real_broker.produce(topics[0], aged(20 * DAY_MS, sides("prediction", range(10_000))))
    real_broker.produce(topics[1], aged(19 * DAY_MS, labels) + aged(0, labels))
    status, reports = check(
        real_broker, tmp_path, {"m": {"topic": topics[0], "labels": {"topic": topics[1]}}}
    )
    assert status == 0 and "99% within 24 hours" in reports["m"], reports["m"]
