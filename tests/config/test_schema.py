import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from streameval.config import Config, MonitorConfig, validate
from streameval.config.schema import config_schema
from streameval.errors import InputError

ROOT = Path(__file__).parents[2]
PUBLISHED = (ROOT / "docs/config.schema.json").read_text()
VALIDATOR = Draft202012Validator(json.loads(PUBLISHED))


def config(text: str) -> dict:
    """A whole config around some of its keys, or around some keys of a monitor."""
    keys = yaml.safe_load(text)
    whole = {"kafka": {"brokers": "localhost:9092"}, "monitors": [{"name": "m", "topic": "t"}]}
    if keys.keys() & Config.model_fields:
        return whole | keys | {"kafka": whole["kafka"] | keys.get("kafka", {})}
    return whole | {"monitors": [whole["monitors"][0] | keys]}


def problems(text: str) -> list[str]:
    return [f"{error.json_path}: {error.message}" for error in VALIDATOR.iter_errors(config(text))]


def test_the_published_schema_is_that_of_the_models():
    assert config_schema() == PUBLISHED, "run `make schema`"
    Draft202012Validator.check_schema(VALIDATOR.schema)


@pytest.mark.parametrize(
    "text",
    [
        "positive: 1",
        "positive: [yes, 1.0, spam]",
        "windows: [5m, 1000]",
        "windows: 1000",
        "thresholds: 0.3",
        "threshold: ${THRESHOLD}",
        "task: ${TASK}",
        "topic: events-${STAGE}",
        "limits: {ids: 1e6}",
        "where: {kind: 2, $header.type: [a, b]}",
        "kafka: {brokers: [a:1, b:2]}",
        "kafka: {options: {api_version: [2, 3], ssl_check_hostname: '${STRICT}', sasl_plain_password: 1234}}",
    ],
)
def test_it_accepts_what_people_type(text):
    assert problems(text) == []


@pytest.mark.parametrize(
    "text", ["widows: 5m", "task: regression", "threshold: high", "topic: a b", "labels: {}", "windows: []"]
)
def test_it_refuses_mistakes(text):
    assert problems(text)


def test_it_accepts_the_samples_in_the_docs():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    blocks = [text for page in pages for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    keys = Config.model_fields | MonitorConfig.model_fields
    samples = [text for text in blocks if next(iter(yaml.safe_load(text))) in keys]
    assert len(samples) >= 5
    assert {text: problems(text) for text in samples if problems(text)} == {}


@pytest.mark.parametrize(
    ("text", "offer"),
    [
        ("widows: 5m", "Did you mean windows?"),
        ("labels: {topic: l, wiat: 1d}", "Did you mean wait?"),
        ("fields: {Label: truth}", "Did you mean label?"),
        ("wait: 1d", "Did you mean monitors.labels.wait?"),
        ("zzz: 1", "configuration.md"),
    ],
)
def test_an_unknown_key_offers_the_near_ones(text, offer):
    with pytest.raises(InputError, match=re.escape(offer)):
        validate(Config, config(text), "test")
