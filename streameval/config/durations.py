"""Durations as people write them, such as `90s` or `1h30m`."""

import re

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

_UNITS_MS = {"w": 7 * DAY_MS, "d": DAY_MS, "h": HOUR_MS, "m": MINUTE_MS, "s": SECOND_MS, "ms": 1}
_TERM = r"([0-9]{1,12}(?:\.[0-9]+)?) ?(ms|[wdhms]) ?"


def parse_duration_ms(text: str) -> int:
    if not re.fullmatch(f"(?:{_TERM})+", text):
        raise ValueError(f"{text!r} is not a duration: write a number and a unit, such as 30s, 5m, 1h or 7d")
    length_ms = round(sum(float(number) * _UNITS_MS[unit] for number, unit in re.findall(_TERM, text)))
    if length_ms > 36_500 * DAY_MS:
        raise ValueError(f"{text} is longer than 100 years")
    return length_ms


def describe_duration(length_ms: float) -> str:
    for unit, name in (("d", "days"), ("h", "hours"), ("m", "minutes")):
        if length_ms >= 2 * _UNITS_MS[unit]:
            return f"{length_ms / _UNITS_MS[unit]:.0f} {name}"
    seconds = round(length_ms / SECOND_MS)
    return "1 second" if seconds == 1 else f"{seconds} seconds"


def duration_above(length_ms: int) -> str:
    """A whole number of one unit that is longer than `length_ms`, with room to spare."""
    length_ms += MINUTE_MS
    unit = next((unit for unit in "dhm" if length_ms >= _UNITS_MS[unit]), "s")
    return f"{length_ms // _UNITS_MS[unit] + 1}{unit}"
