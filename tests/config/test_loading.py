import pytest

from streameval.config import load_config
from streameval.errors import InputError

KAFKA = "kafka: {brokers: 'localhost:9092'}\n"


def monitor(settings: str = "") -> str:
    return KAFKA + f"monitors: [{{name: m, topic: t, {settings}}}]\n"


@pytest.fixture
def load(tmp_path):
    def load(content: str | bytes):
        path = tmp_path / "config.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path)

    return load


def test_defaults(load):
    config = load(monitor())
    (one,) = config.monitors
    assert (config.listen, config.kafka.group) == ("127.0.0.1:10075", "streameval")
    assert (one.task, one.positive, one.score_threshold, one.windows) == (
        "binary",
        ["1"],
        0.5,
        ["5m", "1h", "24h"],
    )
    assert (one.limits.models, one.limits.classes, one.limits.series) == (1000, 2000, 50_000)


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        ("[yes, no, off]", ["yes", "no", "off"]),
        ("[1.10, 007, 12:30]", ["1.10", "007", "12:30"]),
        ("[true, 0.0]", ["1", "0"]),
    ],
)
def test_yaml_does_not_reinterpret_class_names(load, written, classes):
    assert load(monitor(f"task: multiclass, classes: {written}")).monitors[0].classes == classes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    text = monitor("positive: é")
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text)


def test_the_environment_gives_values_and_never_yaml(load, monkeypatch):
    monkeypatch.setenv("BROKERS", "a:1, b:2")
    monkeypatch.setenv("CLASS", "x: [${y}")
    config = load("kafka:\n  brokers: ${BROKERS}\nmonitors:\n- name: m\n  topic: t\n  positive: ${CLASS}")
    assert (config.kafka.brokers, config.monitors[0].positive) == (["a:1", "b:2"], ["x: [${y}"])


def test_monitors_can_share_settings_by_anchor(load):
    config = load(KAFKA + "monitors: [&first {name: a, topic: t, windows: 10}, {<<: *first, name: b}]")
    assert [(one.name, one.windows) for one in config.monitors] == [("a", ["10"]), ("b", ["10"])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "must hold the keys"),
        (KAFKA, "monitors: required"),
        (KAFKA + "\tmonitors: []", "line 2"),
        (KAFKA + KAFKA, "'kafka' is set twice"),
        (b"kafka: \xe9", "UTF-8"),
        ("kafka: " + "[" * 700, "nested too deeply"),
        ("kafka: &a [*a]", "nested too deeply"),
        (monitor() + "listen: 10075", "HOST:PORT"),
        (monitor().replace("9092'", "9092', options: {isolation_level: x}"), "isolation_level: unknown key"),
        (KAFKA + "monitors: [{name: m, topic: a}, {name: m, topic: b}]", "two monitors are named 'm'"),
        (KAFKA + "monitors: [{name: m, topic: a b}]", "monitors.0.topic"),
        (monitor("window: 5m"), "monitors.0.window: unknown key"),
        (monitor("positive: '${STREAMEVAL_UNSET}'"), "STREAMEVAL_UNSET"),
        (monitor("windows: [5 minutes]"), "not a duration"),
        (monitor("windows: [0]"), "a count window holds"),
        (monitor("windows: [10ms]"), "1s or more"),
        (monitor("windows: []"), "windows"),
        (monitor("windows: [1h, 60m]"), "same window twice"),
        (monitor("threshold: 50"), "from 0 to 1"),
        (monitor("threshold: nan"), "threshold"),
        (monitor("threshold: !!float high"), "not valid YAML"),
        (monitor("positive: null"), "positive"),
        (monitor("positive: 1, negative: true"), "both `positive` and `negative`"),
        (monitor("classes: [a, b, c]"), "task: multiclass"),
        (monitor("classes: [a, b]"), "set `positive`"),
        (monitor("classes: [a, b], positive: a, negative: c"), "set `negative`"),
        (monitor("classes: [a, b], positive: [a, b]"), "no negative class"),
        (monitor("task: multiclass, positive: a"), "only to `task: binary`"),
        (monitor("task: multiclass, classes: [1, 1.0]"), "a class twice"),
        (monitor("fields: {label: a..b}"), "not a field path"),
        (monitor("fields: {label: $.a}"), "not a field path"),
        (monitor("fields: {label: prediction}"), "the same field"),
        (monitor("labels: {}"), "labels.topic"),
        (monitor("labels: {topic: l, wiat: 1d}"), "labels.wiat: unknown key"),
        (monitor("labels: {topic: l, wait: soon}"), "not a duration"),
        (monitor("labels: {topic: l, sample: 0}"), "labels.sample"),
        (monitor("labels: {topic: l, sample: 10}"), "labels.sample"),
        (monitor("labels: {topic: l, default: 0, time_by: later}"), "remove `time_by`"),
        (monitor("labels: {topic: l, time_by: label}"), "labels.time_by"),
        (monitor("labels: {topic: l, wait: 5m, time_by: prediction}"), "5m is not"),
        (monitor("labels: {topic: l, default: maybe}"), "`labels.default` must be"),
        (monitor("labels: {topic: l}, fields: {label: truth}"), "labels.fields.label"),
        (monitor("labels: {topic: l}, limits: {ids: 0}"), "limits.ids"),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else None,
)
def test_an_error_says_what_is_wrong(load, content, message):
    with pytest.raises(InputError) as error:
        load(content)
    assert message in str(error.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent\.yaml"):
        load_config(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    "written", ["[hunter2]", "'hunter2", "hunter2: x", "*hunter2", "!hunter2", "!!int hunter2"]
)
def test_an_error_never_shows_a_password(load, written):
    with pytest.raises(InputError) as error:
        load(f"kafka:\n  options:\n    sasl_plain_password: {written}\n")
    assert "hunter2" not in str(error.value).partition("config.yaml")[2]
