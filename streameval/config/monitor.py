"""What one monitor reads and how it counts."""

from typing import Literal, Self

from pydantic import Field, model_validator

from streameval.config.values import FieldPath, OneOrMore, Section, Spelling, Topic, Window, parse_window
from streameval.core import keys
from streameval.core.windows import WindowSpec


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


class Limits(Section):
    models: int = Field(1000, ge=1, le=keys.MAX_MODELS)
    """Model versions."""
    classes: int = Field(2000, ge=2, le=keys.MAX_CLASSES)
    series: int = Field(50_000, ge=1)
    """Past this many series, detail is withheld from /metrics."""


class MonitorConfig(Section):
    name: str = Field(min_length=1, max_length=249)
    """The `monitor` label of every series."""
    topic: Topic
    task: Literal["binary", "multiclass"] = "binary"
    positive: OneOrMore[Spelling] = Field(["1"])
    """The positive class of a binary task, or a list of its spellings."""
    negative: OneOrMore[Spelling] | None = None
    """Unset: 0 or -1 when `positive` is 1, otherwise the one other class in the data."""
    classes: list[Spelling] | None = Field(None, min_length=2)
    """Every class there is. Others are rejected."""
    where: dict[FieldPath, OneOrMore[Spelling]] = Field({})
    """Only events with these values are read."""
    threshold: float = 0.5
    """An event with a score and no prediction is positive when score >= threshold."""
    windows: OneOrMore[Window] = Field(["5m", "1h", "24h"], max_length=16)
    """Each a duration, or a bare number for the last N pairs."""
    fields: Fields = Fields()
    limits: Limits = Limits()

    @property
    def binary(self) -> bool:
        return self.task == "binary"

    @property
    def window_specs(self) -> list[WindowSpec]:
        return [parse_window(window) for window in self.windows]

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if not self.binary:
            for key in sorted(self.model_fields_set & {"positive", "negative", "threshold"}):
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
        if self.fields.label == self.fields.prediction:
            raise ValueError("`fields.label` and `fields.prediction` name the same field")
        if not 0 <= self.threshold <= 1:
            raise ValueError("`threshold` must be from 0 to 1")
        return self
