"""Field paths: where in a record a value is."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

MAX_STEPS = 16


class ParsedPath(NamedTuple):
    part: Literal["value", "key", "header"]
    steps: tuple[str, ...]


def parse_path(text: str) -> ParsedPath:
    """
    >>> parse_path(r"$key.user\\.id.0")
    ParsedPath(part='key', steps=('user.id', '0'))
    """
    if text.startswith("$header.") and text != "$header.":
        return ParsedPath("header", (text.removeprefix("$header."),))
    steps = tuple(step.replace("\\.", ".") for step in re.split(r"(?<!\\)\.", text))
    if "" in steps or len(steps) > MAX_STEPS or steps[0] in ("$", "$header", "$headers", "$value"):
        raise ValueError(f"{text!r} is not a field path: write a.b.0, $key, $key.PATH or $header.NAME")
    if steps.count("*") > (steps[0] != "$key"):
        raise ValueError(f"{text!r} is not a field path: it may have one `*`, and none after $key")
    return ParsedPath("key", steps[1:]) if steps[0] == "$key" else ParsedPath("value", steps)


def has_star(text: str) -> bool:
    part, steps = parse_path(text)
    return part == "value" and "*" in steps


def split_at_star(steps: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """
    The steps to the list, and those within each element.

    >>> split_at_star(("items", "*", "label")), split_at_star(("label",))
    ((('items',), ('label',)), (('label',), ()))
    """
    at = steps.index("*") if "*" in steps else len(steps)
    return steps[:at], steps[at + 1 :]


def child(value: Any, step: str) -> Any:
    """None when there is no such member or element."""
    if type(value) is dict:
        return value.get(step)
    if type(value) is list and step.isdecimal() and int(step) < len(value):
        return value[int(step)]
    return None


def follow(values: list[Any], steps: Sequence[str]) -> list[Any]:
    for step in steps:
        values = [child(value, step) for value in values]
    return values
