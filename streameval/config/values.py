"""The types of the config's values, such as durations, windows and field paths."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from streameval.config.durations import SECOND_MS, parse_duration_ms
from streameval.config.paths import parse_path
from streameval.config.spelling import class_name

MAX_COUNT_WINDOW = 100_000_000

T = TypeVar("T")


class Section(BaseModel):
    # Inputs stay out of errors because some are passwords.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


@dataclass(frozen=True)
class WindowSpec:
    name: str
    length_ms: int = 0  # of a time window
    size: int = 0  # of a count window


def parse_window(text: str) -> WindowSpec:
    if text.isdecimal():
        if not 1 <= int(text) <= MAX_COUNT_WINDOW:
            raise ValueError(f"a count window holds 1 to {MAX_COUNT_WINDOW:,} pairs")
        return WindowSpec(text, size=int(text))
    length_ms = parse_duration_ms(text)
    if length_ms < SECOND_MS:
        raise ValueError("a time window lasts 1s or more")
    return WindowSpec(text, length_ms=length_ms)


def parse_address(text: str) -> tuple[str, int]:
    """`:10075` means every interface."""
    match = re.fullmatch(r"(?:\[([0-9A-Za-z:.%]+)\]|([\w.-]*)):([0-9]{1,5})", text)
    if not match or int(match[3]) > 65535:
        raise ValueError("expected HOST:PORT, such as localhost:9092")
    return match[1] or match[2] or "0.0.0.0", int(match[3])


def _checked_by(parse: Any) -> AfterValidator:
    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def _spelled(value: Any) -> str:
    name = class_name(value)
    if not name:
        raise ValueError("expected a name or a number")
    return name


OneOrMore = Annotated[list[T], Field(min_length=1), BeforeValidator(as_list)]
HostAndPort = Annotated[str, _checked_by(parse_address)]
Duration = Annotated[str, _checked_by(parse_duration_ms)]
FieldPath = Annotated[str, _checked_by(parse_path)]
WindowName = Annotated[str, _checked_by(parse_window)]
Spelling = Annotated[str, BeforeValidator(_spelled)]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
