"""Which fields of two topics hold the same ids, by their values or, failing that, their shapes."""

import re
from collections import Counter
from itertools import product

from streameval.commands.sampling.roles import FEW_VALUES, candidates, event_times, numbers
from streameval.commands.sampling.survey import SampledField, Survey

MIN_IDS = 5  # to speak of their shape
_NUMBER = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}|\d+", re.IGNORECASE)


def shared_ids(predictions: Survey, labels: Survey) -> tuple[SampledField, SampledField] | None:
    """The two fields that have the most ids in common. Measures and times overlap too, so names count."""
    pairs = [
        (len(one.names.keys() & other.names.keys()), one, other)
        for one in _id_like(predictions)
        for other in _id_like(labels)
    ]
    shared, one, other = max(pairs, key=lambda pair: pair[0], default=(0, None, None))
    return (one, other) if shared and one and other else None


def _id_like(survey: Survey) -> list[SampledField]:
    texts = [
        field
        for field in survey.fields.values()
        if field.unique and len(field.names) > FEW_VALUES and not numbers(field) and not event_times(field)
    ]
    return list(dict.fromkeys([*candidates("id", survey), *texts]))


def alike_ids(predictions: Survey, labels: Survey) -> tuple[SampledField, SampledField] | None:
    """For labels too late to share a value with the newest predictions."""
    ours, theirs = _id_like(predictions), _id_like(labels)
    shapes = {field: _shapes(field.names).keys() for field in ours + theirs}

    def likeness(pair: tuple[SampledField, SampledField]) -> tuple[bool, int]:
        one, other = pair
        return bool(shapes[one] & shapes[other]), len(set(one.words) & set(other.words))

    return max(product(ours, theirs), key=likeness, default=None)


def difference(predicted: Counter[str], labelled: Counter[str]) -> str | None:
    if min(len(predicted), len(labelled)) < MIN_IDS:
        return None
    ours, theirs = _shapes(predicted), _shapes(labelled)
    if ours and theirs and not ours.keys() & theirs.keys():
        return f"predictions have ids like {next(iter(ours))!r}, labels like {next(iter(theirs))!r}"
    if len(set(map(_loosely, predicted)) & set(map(_loosely, labelled))) >= MIN_IDS:
        return "they differ only in letter case, punctuation or leading zeros"
    return None


def _shapes(ids: Counter[str]) -> dict[str, int]:
    """The ids' patterns, with # for a number. Random texts have too many to be compared, and give none."""
    shapes = Counter(_NUMBER.sub("#", name) for name in ids)
    return shapes if len(shapes) <= min(10, len(ids) / MIN_IDS) else {}


def _loosely(name: str) -> str:
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", name.casefold())
