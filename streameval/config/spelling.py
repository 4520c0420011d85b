"""Gives one spelling to a value that producers write in several ways, such as `1`, `1.0` and `true`."""

import math
import re

MAX_NAME_LENGTH = 256

_WHOLE_NUMBER = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:\.0*)?")
_ALIASES = {"true": "1", "false": "0", "-0": "0"}


def class_name(value: object) -> str | None:
    """
    The empty string for a missing value, and None for one that cannot name a class.

    >>> [class_name(value) for value in (1.0, " 1.0 ", "True", "007", None, [1])]
    ['1', '1', '1', '007', '', None]
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    name = plain_name(value)
    if name is None:
        return None
    if number := _WHOLE_NUMBER.fullmatch(name):
        name = number[1]
    return _ALIASES.get(name.lower(), name)


def plain_name(value: object) -> str | None:
    """As `class_name`, for models, versions and slices, where `1.0` and `1` are different names."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, str | int | float) or value in (math.inf, -math.inf):
        return None
    name = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return name if len(name) <= MAX_NAME_LENGTH else None


def quoted(name: str) -> str:
    """For messages: short, and without control characters."""
    return repr(name if len(name) <= 40 else name[:40] + "…")
