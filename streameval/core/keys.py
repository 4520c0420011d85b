"""
What a tally counts, packed in one int64 so that sorted keys group by model:

    model (16 bits) | kind (4) | slice (15) | first (14) | second (14)

In a confusion cell `first` is the actual class and `second` the predicted one.
"""

from enum import IntEnum

from streameval.core.columns import Array

MODEL_SHIFT, KIND_SHIFT, SLICE_SHIFT, FIRST_SHIFT = 47, 43, 28, 14

OTHER = (1 << 14) - 1  # as a class: any but the one it is paired with
MAX_CLASSES = 16_000
MAX_MODELS = 65_000
ALL_LABELS = MAX_MODELS  # as a model: the labels of a join, which belong to none
NEGATIVE, POSITIVE = 0, 1  # the class codes of a binary task


class Kind(IntEnum):
    CONFUSION = 0
    REJECTED = 1  # events rejected for their class


def model_of(keys: Array) -> Array:
    return keys >> MODEL_SHIFT


def kind_of(keys: Array) -> Array:
    return keys >> KIND_SHIFT & 0xF


def slice_of(keys: Array) -> Array:
    return keys >> SLICE_SHIFT & 0x7FFF


def first_of(keys: Array) -> Array:
    return keys >> FIRST_SHIFT & OTHER


def second_of(keys: Array) -> Array:
    return keys & OTHER
