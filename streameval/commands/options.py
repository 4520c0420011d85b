"""Flags that several commands share, and the config that they stand for."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from streameval.errors import InputError

ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="The YAML config.")]
Brokers = Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka's address; several with commas.")]
Listen = Annotated[str | None, Option(metavar="HOST:PORT", help="Where to serve HTTP.")]
TaskName = Annotated[str | None, Option(metavar="binary|multiclass", help="Binary unless set.")]
Positive = Annotated[
    list[str] | None, Option(metavar="CLASS", help="The positive class; repeat for spellings.")
]
Threshold = Annotated[
    float | None, Option(help="Without a prediction, a score at or above this is positive.")
]
FieldPaths = Annotated[
    list[str] | None, Option("--field", metavar="NAME=PATH", help="Where a value is, such as label=truth.")
]


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [], {})}


def monitor_flags(
    task: str | None, positive: list[str] | None, threshold: float | None, fields: list[str] | None
) -> dict[str, Any]:
    paths = {}
    for field in fields or ():
        name, equals, paths[name] = field.partition("=")
        if not equals:
            raise InputError(f"--field {field}: expected NAME=PATH, such as label=truth")
    return given(task=task, positive=positive, threshold=threshold, fields=paths)
