"""
What a tally counts, packed in one int64 so that sorted keys group by model:

    model (16 bits) | kind (4) | slice (15) | first (14) | second (14)

In a confusion cell `first` is the actual class and `second` the predicted one.
"""

from enum import IntEnum
from typing import TypeVar

from streameval.core.columns import Array

Keys = TypeVar("Keys", int, Array)

MODEL_SHIFT, KIND_SHIFT, SLICE_SHIFT, FIRST_SHIFT = 47, 43, 28, 14

OTHER = (1 << 14) - 1  # as a class: any but the one it is paired with
MAX_CLASSES = 16_000
MAX_SLICE_CODES = (1 << 15) - 1
MAX_MODELS = 65_000
NO_MODEL = MAX_MODELS  # as a model: for a join's labels, and for events too broken to name one
FORGOTTEN = NO_MODEL + 1  # as a model: all those that have gone idle
NEGATIVE, POSITIVE = 0, 1  # the class codes of a binary task
DOUBTED_PAIRS, DOUBTED_WEIGHT = 0, 1
HEAVY_UNIT = 1 << 20


class Kind(IntEnum):
    """A kind marked `+` is staged together with the one before it."""

    CONFUSION = 0
    SQUARES = 1  # + of the weights
    BINS = 2  # of scores: `first` is the bin and `second` the label, plus 2 or 4 for the decision
    OFFSETS = 3  # + how far into their bin they lie
    BRIER = 4
    LOG_LOSS = 5  # +
    THRESHOLDS = 6  # `first` is the threshold's code, `second` twice the label plus whether it was reached
    PAIRS = 7  # where pairs have weights
    REJECTED = 8  # events rejected for their class; where `second` is 1, as unreadable
    UNUSABLE_SCORES = 9
    HEAVY_SQUARES = 10  # those of HEAVY_UNIT or more, in that unit, as millions of them would overflow
    FAR_CELLS = 11  # whole cells for mistakes that CONFUSION has only in halves. They may be incomplete
    INTAKE = 12  # events: `first` is their role, and `second` the code of their reason
    DOUBTED = 13  # `first` is the doubt, and `second` DOUBTED_PAIRS or DOUBTED_WEIGHT


def of_kinds(keys: Array, *kinds: Kind) -> Array:
    matching: Array = sum(1 << kind for kind in kinds) >> kind_of(keys) & 1 != 0
    return matching


def model_of(keys: Keys) -> Keys:
    return keys >> MODEL_SHIFT


def kind_of(keys: Keys) -> Keys:
    return keys >> KIND_SHIFT & 0xF


def slice_of(keys: Keys) -> Keys:
    return keys >> SLICE_SHIFT & 0x7FFF


def first_of(keys: Keys) -> Keys:
    return keys >> FIRST_SHIFT & OTHER


def second_of(keys: Keys) -> Keys:
    return keys & OTHER
