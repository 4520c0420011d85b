"""Translates events from another checkpoint into this monitor's codes for classes, models and slices."""

from collections.abc import Callable

import numpy as np

from streameval.core.join.inheritance import Inheritance
from streameval.core.join.ledger import LABEL
from streameval.kernels.arrays import Array
from streameval.normalise.codes import OTHER
from streameval.normalise.columns import SLICE_PREFIX, Columns
from streameval.normalise.normaliser import Normaliser


def recoded(events: Columns, origin: Inheritance, normaliser: Normaliser) -> tuple[Columns, Columns]:
    """The predictions and the labels. A class that is no longer known counts as rejected."""

    def class_code(old: int) -> int:
        name = None if old == OTHER else origin.classes[old]
        return code if name and (code := normaliser.classes.code_of_remembered(name, old)) >= 0 else OTHER

    def model_code(old: int) -> int:
        name = origin.models[old]
        return code if name and (code := normaliser.models.code(name)) is not None else -1

    common = {name: events[name] for name in ("id", "id_more", "time", "order", "written")}
    classes, is_label = _mapped(events["value"], class_code), events["model"] == LABEL
    labels = Columns(common, actual=classes).where(is_label)
    others = {name: column for name, column in events.items() if name not in ("value", "matched")}
    predictions = Columns(others, predicted=classes).where(~is_label)
    predictions["model"] = _mapped(predictions["model"], model_code)
    slices = normaliser.slices
    old_slices = {name: predictions.pop(name) for name in list(predictions) if name.startswith(SLICE_PREFIX)}
    for one in slices.slices:
        if (codes := old_slices.get(one.identity)) is not None:

            def value_code(old: int, column: str = one.column) -> int:
                named = origin.slice_values[old - 1] if old else None
                return slices.code_of(column, named[1] if named else None)

            predictions[one.column] = _mapped(codes, value_code).astype(np.uint16)
    return predictions.where(predictions["model"] >= 0), labels


def _mapped(codes: Array, new_code: Callable[[int], int]) -> Array:
    distinct, places = np.unique(codes, return_inverse=True)
    return np.array([new_code(code) for code in distinct.tolist()], np.int64)[places]
