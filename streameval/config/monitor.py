"""What one monitor reads and how it counts."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from streameval.config.durations import parse_duration_ms
from streameval.config.formats import FormatName, ProtobufConfig
from streameval.config.limits import MAX_CLASSES, MAX_MODELS
from streameval.config.score_range import PROBABILITY, divisions
from streameval.config.values import (
    Duration,
    FieldPath,
    OneOrMore,
    Section,
    Spelling,
    TopicName,
    WindowName,
    WindowSpec,
    as_list,
    parse_window,
)


class Fields(Section):
    """Where each value is: a dotted path, `$key`, `$key.PATH` or `$header.NAME`."""

    id: FieldPath = "id"
    prediction: FieldPath = "prediction"
    label: FieldPath = "label"
    score: FieldPath = "score"
    model: FieldPath = "model"
    version: FieldPath = "version"
    timestamp: FieldPath | None = None
    """The event's time. Unset: its Kafka timestamp."""
    weight: FieldPath | None = None
    """How many cases the event stands for. Unset: one."""


class LabelFields(Section):
    id: FieldPath = "id"
    label: FieldPath = "label"
    timestamp: FieldPath | None = None


class Labels(Section):
    """The truth arrives separately, and is joined to predictions by id."""

    topic: TopicName
    """May be the predictions' topic."""
    format: FormatName | None = None
    """Unset: the monitor's."""
    protobuf: ProtobufConfig | None = None
    where: dict[FieldPath, OneOrMore[Spelling]] = Field({})
    wait: Duration = "7d"
    """A prediction and a label pair when their times are at most this far apart."""
    grace: Duration = "1h"
    """How much longer ids are kept, for events out of order."""
    sample: float = Field(1.0, gt=0, le=1)
    """The share of ids kept, by hash, on both sides."""
    fields: LabelFields = LabelFields()
    default: Spelling | None = None
    """The label of a prediction that got none in time; `$prediction` means that it was right."""
    time_by: Literal["later", "prediction"] = "later"
    """Whose time a pair takes."""

    @property
    def wait_ms(self) -> int:
        return parse_duration_ms(self.wait)

    @property
    def grace_ms(self) -> int:
        return parse_duration_ms(self.grace)

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        if self.default is not None and "time_by" in self.model_fields_set:
            raise ValueError("with `default`, every pair is timed at the end of its wait: remove `time_by`")
        return self


class Alerts(Section):
    """Settings for alerts. The shipped rules read them from /metrics, so they need no editing."""

    min_recall: float | None = Field(None, gt=0, le=1)
    """Alert when recall is surely under this."""
    min_precision: float | None = Field(None, gt=0, le=1)
    """Alert when precision is surely under this."""
    max_silence: Duration | None = None
    """Alert when no label has come for this long."""
    window: WindowName | None = None
    """The one of `windows` that `min_recall` and `min_precision` are judged on. Unset: the longest."""
    ignore_versions: OneOrMore[Spelling] = Field([])
    """Versions that raise no alert, such as a shadow. Their figures still show."""
    baseline_from: datetime | dict[str, datetime] | None = None
    """Drops and shifts leave out what came before this time. It may be a map from models to times."""

    def baseline_ms(self, model: str) -> int:
        """A time without a zone is in UTC."""
        time = self.baseline_from.get(model) if isinstance(self.baseline_from, dict) else self.baseline_from
        return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000) if time else 0


class Limits(Section):
    models: int = Field(1000, ge=1, le=MAX_MODELS)
    """Model versions."""
    classes: int = Field(2000, ge=2, le=MAX_CLASSES)
    slice_values: int = Field(200, ge=1, le=2000)
    """For each slice. Further values are pooled."""
    ids: int = Field(100_000_000, ge=1, le=1_000_000_000)
    """Remembered predictions and labels."""
    series: int = Field(50_000, ge=1)
    """Past this many series, detail is withheld from /metrics."""


class MonitorConfig(Section):
    name: str = Field(min_length=1, max_length=249)
    """The `monitor` label of every series."""
    topic: TopicName
    format: FormatName = "json"
    protobuf: ProtobufConfig | None = None
    task: Literal["binary", "multiclass"] = "binary"
    positive: OneOrMore[Spelling] = Field(["1"])
    """The positive class of a binary task, or a list of its spellings."""
    negative: OneOrMore[Spelling] | None = None
    """Unset: 0 or -1 when `positive` is 1, otherwise the one other class in the data."""
    classes: list[Spelling] | None = Field(None, min_length=2)
    """Every class there is. Others are rejected."""
    where: dict[FieldPath, OneOrMore[Spelling]] = Field({})
    """Only events with these values are read."""
    threshold: float | None = None
    """An event with a score and no prediction is positive when score >= threshold. Unset: mid-range, 0.5."""
    score_range: tuple[float, float] = PROBABILITY
    """The lowest and highest score, for scores that are not probabilities."""
    thresholds: Annotated[list[float], BeforeValidator(as_list)] | None = Field(None, max_length=101)
    """Where precision, recall and F1 are exported. Unset: each tenth of the range."""
    windows: OneOrMore[WindowName] = Field(["5m", "1h", "24h"], max_length=16)
    """Each a duration, or a bare number for the last N pairs."""
    fields: Fields = Fields()
    slices: dict[Annotated[str, Field(min_length=1)], FieldPath] = Field({}, max_length=16)
    """Fields by whose values the figures are also given, by name."""
    labels: Labels | None = None
    alerts: Alerts = Alerts()
    limits: Limits = Limits()

    @property
    def _binary(self) -> bool:
        return self.task == "binary"

    @property
    def score_path(self) -> str | None:
        """None for a task that reads no score."""
        return self.fields.score if self._binary else None

    @property
    def positive_names(self) -> list[str]:
        """The spellings of the positive class, for a task that has one."""
        return self.positive if self._binary else []

    @property
    def topics(self) -> list[str]:
        return list(dict.fromkeys([self.topic, self.labels.topic if self.labels else self.topic]))

    def encoding(self, topic: str) -> tuple[FormatName, ProtobufConfig | None]:
        if self.labels and topic != self.topic:
            return self.labels.format or self.format, self.labels.protobuf
        return self.format, self.protobuf

    @property
    def alert_window(self) -> str:
        return self.alerts.window or max(self.window_specs, key=lambda spec: (spec.length_ms, spec.size)).name

    @property
    def score_threshold(self) -> float:
        return divisions(*self.score_range, 2)[1] if self.threshold is None else self.threshold

    @property
    def score_thresholds(self) -> list[float]:
        return (
            divisions(*self.score_range, 10)[1:-1]
            if self.thresholds is None
            else sorted(set(self.thresholds))
        )

    def is_positive(self, name: str) -> bool:
        """In any letter case, unless the other class is spelt exactly so."""
        exact_others = set(self.negative or self.classes or ()) - set(self.positive)
        return name not in exact_others and name.casefold() in map(str.casefold, self.positive)

    @property
    def window_specs(self) -> list[WindowSpec]:
        return [parse_window(window) for window in self.windows]

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if not self._binary:
            for key in sorted(
                self.model_fields_set & {"positive", "negative", "threshold", "thresholds", "score_range"}
            ):
                raise ValueError(f"`{key}` applies only to `task: binary`")
        elif set(self.positive) & set(self.negative or ()):
            raise ValueError("a class cannot be both `positive` and `negative`")
        elif self.classes:
            self._check_binary_classes(self.classes)
        if self.classes and len(set(self.classes)) < len(self.classes):
            raise ValueError("`classes` names a class twice")
        if self.classes and len(self.classes) > self.limits.classes:
            raise ValueError("there are more `classes` than `limits.classes`")
        return self

    def _check_binary_classes(self, classes: list[str]) -> None:
        if len(classes) > 2:
            raise ValueError("more than two `classes` need `task: multiclass`")
        for key, names in (("positive", self.positive), ("negative", self.negative)):
            if names and set(map(str.casefold, names)).isdisjoint(map(str.casefold, classes)):
                raise ValueError(f"set `{key}` to one of `classes`")
        if set(classes) <= set(self.positive):
            raise ValueError("`positive` names both `classes`, which leaves no negative class")

    @model_validator(mode="after")
    def _check_reading(self) -> Self:
        if len({(spec.length_ms, spec.size) for spec in self.window_specs}) < len(self.windows):
            raise ValueError("`windows` lists the same window twice")
        if not self.labels and self.fields.label == self.fields.prediction:
            raise ValueError("`fields.label` and `fields.prediction` name the same field")
        if self.alert_window not in self.windows:
            raise ValueError("`alerts.window` must be one of `windows`")
        low, high = self.score_range
        if not 0 < high - low < 1e300:
            raise ValueError("`score_range` is the lowest score and then the highest")
        if not all(low <= value <= high for value in [self.score_threshold, *self.score_thresholds]):
            raise ValueError(
                f"`threshold` and `thresholds` must be from {low:g} to {high:g}, or set `score_range`"
            )
        return self

    @model_validator(mode="after")
    def _check_formats(self) -> Self:
        if any(protobuf and name != "protobuf" for name, protobuf in map(self.encoding, self.topics)):
            raise ValueError("`protobuf` applies only to `format: protobuf`")
        labels = self.labels
        if (
            labels
            and labels.topic == self.topic
            and (labels.format not in (None, self.format) or labels.protobuf not in (None, self.protobuf))
        ):
            raise ValueError("a topic has one format: remove `format` and `protobuf` from `labels`")
        return self

    @model_validator(mode="after")
    def _check_join(self) -> Self:
        if not (labels := self.labels):
            return self
        if self.fields.label not in ("label", labels.fields.label):
            raise ValueError("with `labels`, name the label's field in `labels.fields.label`")
        short = [spec.name for spec in self.window_specs if 0 < spec.length_ms <= labels.wait_ms]
        if labels.time_by == "prediction" and short:
            raise ValueError(f"`time_by: prediction` needs windows longer than `wait`, and {short[0]} is not")
        known = self.classes or self.negative or (["0", "-1"] if "1" in self.positive_names else None)
        default = labels.default or "$prediction"
        allowed = ["$prediction", *(known or [default]), *self.positive_names]
        if default.casefold() not in map(str.casefold, allowed):
            raise ValueError("`labels.default` must be one of the monitor's classes, or $prediction")
        return self
