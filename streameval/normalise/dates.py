"""Reads dates as people write them in files. Day and month are read in one order for the whole file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

import numpy as np

from streameval.config.spelling import quoted
from streameval.decode.arrow import cells_of_floats
from streameval.decode.batch import RawBatch
from streameval.decode.cells import TEXT
from streameval.errors import InputError
from streameval.kernels.arrays import Array
from streameval.normalise.times import times_ms

MAX_UNDECIDED_ROWS = 1_000_000
# As Unix times these would all fall in 1970.
OTHER_NUMBERINGS = {"a spreadsheet's day number": (30_000, 60_000), "YYYYMMDD": (19_700_101, 21_001_231)}

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3])
}
_DATE = re.compile(
    r"(\d{1,4}|[a-z]+)[-/. ]+(\d{1,2}|[a-z]+)[-/., ]+(\d{1,4})"
    r"(?:[t, ]+(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?)?"
    r" ?(?:z|utc|gmt)? ?(?:([-+])(\d\d):?(\d\d)?)?",
    re.ASCII,
)


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass
class _Readings:
    batch: RawBatch
    seconds: dict[DateOrder, Array]  # NaN where a cell holds no time
    texts: dict[int, str]  # by row, of the dates that are not ISO 8601


def with_dates_read(
    batches: Iterator[RawBatch], path: str, order: DateOrder | None, place: str
) -> Iterator[RawBatch]:
    """Turns the column into Unix seconds. Batches wait here until some date has settled the order."""
    waiting: list[_Readings] = []
    proofs: dict[DateOrder, str] = {}
    doubt = None
    for number, batch in enumerate(batches):
        waiting.append(readings := _read(batch, path))
        if not number:
            _refuse_other_numberings(readings, place)
        if not order and readings.texts:
            ambiguous = _weigh(readings, proofs, place)
            doubt = doubt or ambiguous
        if len(proofs) > 1:
            raise InputError(f"the dates are in two orders: {', but '.join(proofs.values())}")
        if doubt and not proofs:
            if sum(len(one.batch) for one in waiting) > MAX_UNDECIDED_ROWS:
                break
            continue
        for one in waiting:
            one.batch.cells[path] = cells_of_floats(
                one.seconds[order or next(iter(proofs), DateOrder.DAY_FIRST)]
            )
            yield one.batch
        waiting.clear()
    if waiting:
        raise InputError(
            f"{doubt} is ambiguous: it may have the day or the month first. "
            "Give --dates day-first or --dates month-first"
        )


def _weigh(readings: _Readings, proofs: dict[DateOrder, str], place: str) -> str | None:
    """Notes in `proofs` the orders that some date demands. Returns a date that reads two ways."""

    def first(rows: Array) -> str:
        row = int(rows.argmax())
        return f"{place} {readings.batch.offsets[row]}: {quoted(readings.texts[row])}"

    one, other = readings.seconds.values()
    for order, ours, theirs in zip(DateOrder, (one, other), (other, one), strict=True):
        if (only := ~np.isnan(ours) & np.isnan(theirs)).any():
            proofs.setdefault(order, f"{first(only)} is {order}")
    differ = np.abs(one - other) > 0
    return first(differ) if differ.any() else None


def _refuse_other_numberings(readings: _Readings, place: str) -> None:
    seconds = readings.seconds[DateOrder.DAY_FIRST]
    rows = np.flatnonzero(~np.isnan(seconds))
    for name, (low, high) in OTHER_NUMBERINGS.items():
        if len(rows) and low <= seconds[rows].min() and seconds[rows].max() <= high:
            raise InputError(
                f"{place} {readings.batch.offsets[rows[0]]}: the time {seconds[rows[0]]:.10g} looks like "
                f"{name}, not a Unix time. Write dates such as 2026-01-31 10:00"
            )


def _read(batch: RawBatch, path: str) -> _Readings:
    cells = batch.cells[path]
    times = times_ms(cells)
    seconds = {order: np.where(times < 0, np.nan, times / 1000) for order in DateOrder}
    rows = np.flatnonzero((times < 0) & (cells.kinds == TEXT)).tolist()
    texts = dict(zip(rows, cells.texts(np.array(rows)), strict=True)) if rows else {}
    distinct = set(texts.values())
    for order, column in seconds.items() if rows else ():
        known = {text: _seconds(text, order) for text in distinct}
        column[rows] = [known[text] for text in texts.values()]
    return _Readings(batch, seconds, texts)


def _seconds(text: str, order: DateOrder) -> float:
    """
    >>> _seconds("2 Jan 1970 12:30 am", DateOrder.MONTH_FIRST)
    88200.0
    """
    if not (match := _DATE.fullmatch(text.strip().lower())):
        return np.nan
    first, second, third, hours, minutes, seconds, half, sign, zone_hours, zone_minutes = match.groups("")
    if first.isdecimal() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdecimal() and order == DateOrder.MONTH_FIRST):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    hour = int(hours or 0) % 12 + 12 * (half == "pm") if half else int(hours or 0)
    try:
        full_year = int(year) + (0 if len(year) != 2 else 2000 if int(year) < 70 else 1900)
        date = full_year, _MONTH_NUMBERS.get(month) or int(month), int(day)
        moment = datetime(*date, hour, int(minutes or 0), tzinfo=UTC)
    except ValueError:
        return np.nan
    ahead = (3600 * int(zone_hours or 0) + 60 * int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return moment.timestamp() + float(seconds.replace(",", ".") or 0) - ahead
