"""`streameval init`: from an unknown topic to a config that counts."""

import json
import subprocess
import time

import pytest
import yaml

from streameval.commands.init.draft import Noted, render
from streameval.commands.init.guessing_classes import guess_classes
from streameval.commands.sampling.survey import SampledField
from tests.support.broker import Record
from tests.support.daemon import COMMAND, Daemon, run_command
from tests.support.registry import MockRegistry
from tests.support.serializers import (
    avro_record,
    avro_writer,
    compile_protos,
    message_classes,
    protobuf_writer,
)


def init(broker, events, *arguments: str) -> subprocess.CompletedProcess[str]:
    topic = broker.create_topic()
    broker.produce(topic, events)
    command = [COMMAND, "init", "--brokers", broker.address, "--topic", topic, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def monitor_of(result: subprocess.CompletedProcess[str]) -> dict:
    assert result.returncode == 0 and "is sound: 0 errors" in result.stderr, result.stdout + result.stderr
    return yaml.safe_load(result.stdout)["monitors"][0]


def test_its_config_passes_check_and_counts(real_broker, tmp_path):
    bad, good = 'no: "#1"\n', "null"
    kinds = [(bad, bad)] * 12 + [(bad, good)] * 8 + [(good, bad)] * 5 + [(good, good)] * 75
    events = [
        {
            "meta": {"modelName": "a", "modelVersion": "7", "schema_version": 2, "eventTime": time.time()},
            "user": {"country": ["de", "fr"][n % 2], "email": f"{n}@example.com"},
            "out": [{"label": guess, "prob": n * 0.9}],
            "y.true": truth,
            "predicted_class": guess,
        }
        for n, (truth, guess) in enumerate(kinds)
    ]
    result = init(real_broker, events)
    monitor = monitor_of(result)
    assert monitor["fields"] == {
        "label": "y\\.true",
        "prediction": "predicted_class",
        "score": "out.0.prob",
        "model": "meta.modelName",
        "version": "meta.modelVersion",
        "timestamp": "meta.eventTime",
    }
    assert (monitor["score_range"], monitor["slices"]) == ([0, 100], {"country": "user.country"})
    (tmp_path / "guessed.yaml").write_text(result.stdout)
    assert run_command(tmp_path, "check", "--config", "guessed.yaml").returncode == 0
    with Daemon(tmp_path, "run", "--config", "guessed.yaml") as daemon:
        metrics = daemon.scrape_after(100, monitor["name"])
    assert metrics.counts(window="5m", model="a", version="7") == (12, 5, 8, 75)


@pytest.mark.parametrize("first", [0, 1000], ids=["shared", "alike"])
def test_a_join_on_differently_named_ids(real_broker, first):
    labels = real_broker.create_topic()
    real_broker.produce(labels, [{"id": n + 500, "payment": f"p{n}", "is_fraud": True} for n in range(30)])
    events = [
        Record({"risk_score": n / 100}, key=f"p{first + n}", headers={"model": "a"}) for n in range(100)
    ]
    monitor = monitor_of(init(real_broker, events, "--labels-topic", labels))
    assert monitor["fields"] == {"id": "$key", "score": "risk_score", "model": "$header.model"}
    assert monitor["labels"]["fields"] == {"id": "payment", "label": "is_fraud"}
    assert (monitor["threshold"], monitor["labels"]["default"]) == (0.5, 0)


def test_binary_formats_and_no_secret_in_the_output(real_broker, tmp_path, monkeypatch):
    descriptors = compile_protos(tmp_path, truth="message Truth { string order_id = 1; int32 actual = 2; }")
    monkeypatch.setenv("USER_NAME", "someone")
    with MockRegistry() as registry:
        predict = avro_writer(registry.url, avro_record(order_id="string", y_pred="int"))
        label = protobuf_writer(registry.url, message_classes(descriptors)["shop.Truth"])
        events = [predict({"order_id": f"o{n}", "y_pred": n % 2}) for n in range(30)]
        labels = real_broker.create_topic()
        real_broker.produce(labels, [label({"order_id": f"o{n}", "actual": n % 2}) for n in range(30)])
        registry.login = "someone:s3cr3t"
        login = {"url": registry.url, "username": "${USER_NAME}", "password": "s3cr3t"}
        (tmp_path / "login.yaml").write_text(json.dumps({"schema_registry": login}))
        result = init(real_broker, events, "--labels-topic", labels, "--config", str(tmp_path / "login.yaml"))
    monitor = monitor_of(result)
    assert (monitor["format"], monitor["labels"]["format"]) == ("avro", "protobuf")
    assert "30 sampled labels found their prediction" in result.stderr
    assert "${USER_NAME}" in result.stdout and "${STREAMEVAL_PASSWORD}" in result.stdout
    assert not any(secret in result.stdout + result.stderr for secret in ("s3cr3t", "someone"))


def test_both_sides_in_one_topic_are_joined(real_broker):
    events = [
        {"request_id": n, field: ["cat", "dog", "owl"][n % 3]}
        for n in range(60)
        for field in ("pred", "gold")
    ]
    monitor = monitor_of(init(real_broker, events))
    assert (monitor["task"], monitor["labels"]["topic"]) == ("multiclass", monitor["topic"])
    assert monitor["labels"]["fields"] == {"id": "request_id", "label": "gold"}


@pytest.mark.parametrize(
    ("events", "advice"),
    [([b"\0\0\0\0\x01\x02\x02"], "--schema-registry"), ([{"prediction": 1}], "--labels-topic")],
)
def test_it_says_what_it_lacks(real_broker, events, advice):
    result = init(real_broker, events)
    assert (result.returncode, result.stdout) == (2, "") and advice in result.stderr


def field(values: list) -> SampledField:
    one = SampledField("")
    one.values = dict(enumerate(values))
    return one


@pytest.mark.parametrize(
    ("labels", "predictions", "positive"),
    [
        ([True, True, False], [1.0, 1.0, 0.0], "1"),
        (["spam", "spam", "ham"], ["Spam", "ham", "spam"], "spam"),
        (["yes", "yes", "no"], [1, 0, 0], ["yes", "1"]),
        (["stay"] * 150 + ["leave"] * 9 + ["?"], ["stay"], "leave"),
        ([-1, 0, 1], [-1, 0, 1], None),
    ],
)
def test_the_positive_class(labels, predictions, positive):
    guess = guess_classes(field(labels), field(predictions))
    assert (guess["positive"].value if guess["task"].value == "binary" else None) == positive


@pytest.mark.parametrize("text", ["no", "~", "a: b", "#", "*.x", "007", "1.10", "é\x1b[2J", "a\nb", "[a]"])
def test_values_survive_yaml(text):
    written = render({text: Noted([text], text)})
    assert yaml.safe_load(written) == {text: [text]} and written[:-1].isprintable()
