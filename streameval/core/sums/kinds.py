"""
The kinds of sum that a tally can hold, and one table of their properties.

Checkpoints hold the numbers, so a kind never changes its own. Nothing may depend on their order.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Kind(IntEnum):
    """`first` and `second` are the last two fields of a key. There is room for 16 kinds."""

    CONFUSION = 0  # `first` is the actual class and `second` the predicted one
    SQUARES = 1  # of the weights, in the same cells
    BINS = 2  # of scores: `first` is the bin and `second` the label, plus 2 or 4 for the decision
    OFFSETS = 3  # how far into their bin the scores lie
    BRIER = 4
    LOG_LOSS = 5
    THRESHOLDS = 6  # `first` is the threshold's code, `second` twice the label plus whether it was reached
    PAIRS = 7  # how many, where pairs have weights
    REJECTED = 8  # events rejected for their class; where `second` is 1, as unreadable
    UNUSABLE_SCORES = 9
    HEAVY_SQUARES = 10  # squares of HEAVY_UNIT or more, in that unit, as millions of them would overflow
    FAR_CELLS = 11  # whole cells for mistakes that CONFUSION has only in halves. They may be incomplete
    INTAKE = 12  # events: `first` is their side, and `second` the code of their reason
    DOUBTED = 13  # `first` is the doubt, and `second` DOUBTED_PAIRS or DOUBTED_WEIGHT
    PREDICTED = 14  # predictions, labelled or not: `first` is the class, and `second` the score's band or 0
    COHORT = 15  # `first` is a class, and `cohorts/cells.py` packs the rest into `second`


class Properties(NamedTuple):
    class_fields: int = 0  # how many of `first` and `second` are class codes, which differ between shards
    by_threshold: bool = False  # `first` is a threshold's code, which does too
    in_history: bool = False  # the history of pairs keeps it
    signed: bool = False  # one cell may be negative, since a pair can be taken out under another key
    twin: Kind | None = None  # has the same cells, so that one look-up adds to both


PROPERTIES = {
    Kind.CONFUSION: Properties(class_fields=2, in_history=True, twin=Kind.SQUARES),
    Kind.SQUARES: Properties(class_fields=2, in_history=True),
    Kind.HEAVY_SQUARES: Properties(class_fields=2, in_history=True),
    Kind.FAR_CELLS: Properties(class_fields=2),
    Kind.BINS: Properties(signed=True, twin=Kind.OFFSETS),
    Kind.OFFSETS: Properties(signed=True),
    Kind.BRIER: Properties(twin=Kind.LOG_LOSS),
    Kind.LOG_LOSS: Properties(),
    Kind.THRESHOLDS: Properties(by_threshold=True),
    Kind.PAIRS: Properties(),
    Kind.REJECTED: Properties(),
    Kind.UNUSABLE_SCORES: Properties(),
    Kind.INTAKE: Properties(),
    Kind.DOUBTED: Properties(),
    Kind.PREDICTED: Properties(class_fields=1),
    Kind.COHORT: Properties(class_fields=1, signed=True),
}

FIRST_IS_CLASS = tuple(kind for kind in Kind if PROPERTIES[kind].class_fields > 0)
SECOND_IS_CLASS = tuple(kind for kind in Kind if PROPERTIES[kind].class_fields > 1)
BY_THRESHOLD = tuple(kind for kind in Kind if PROPERTIES[kind].by_threshold)
IN_HISTORY = tuple(kind for kind in Kind if PROPERTIES[kind].in_history)
SIGNED = tuple(kind for kind in Kind if PROPERTIES[kind].signed)
TWINS = np.array([PROPERTIES[Kind(number)].twin or number for number in range(len(Kind))])  # by number
