"""
Packs what a sum counts into one int64, so that sorted keys group by model:

    model (16 bits) | kind (4) | slice (15) | first (14) | second (14)

In a confusion cell `first` is the actual class and `second` the predicted one.
"""

from typing import TypeVar

import numpy as np

from streameval.core.sums.kinds import Kind
from streameval.kernels.arrays import Array
from streameval.normalise.codes import NO_MODEL, OTHER

KeyOrKeys = TypeVar("KeyOrKeys", int, Array)

MODEL_SHIFT, KIND_SHIFT, SLICE_SHIFT, FIRST_SHIFT = 47, 43, 28, 14

FORGOTTEN = NO_MODEL + 1  # as a model: all those that have gone idle
DOUBTED_PAIRS, DOUBTED_WEIGHT = 0, 1
NOT_READ = OTHER  # as the band of a prediction that was rejected
HEAVY_UNIT = 1 << 20


def of_kinds(keys: Array, *kinds: Kind) -> Array:
    matching: Array = sum(1 << kind for kind in kinds) >> kind_of(keys) & 1 != 0
    return matching


def model_of(keys: KeyOrKeys) -> KeyOrKeys:
    return keys >> MODEL_SHIFT


def kind_of(keys: KeyOrKeys) -> KeyOrKeys:
    return keys >> KIND_SHIFT & 0xF


def slice_of(keys: KeyOrKeys) -> KeyOrKeys:
    return keys >> SLICE_SHIFT & 0x7FFF


def first_of(keys: KeyOrKeys) -> KeyOrKeys:
    return keys >> FIRST_SHIFT & OTHER


def second_of(keys: KeyOrKeys) -> KeyOrKeys:
    return keys & OTHER


def keys_of(model: Array, kind: Kind, wanted: Array | None = None) -> Array:
    """`model` has the other fields in place already. A row that is not wanted gets a negative key."""
    keys = model | kind.value << KIND_SHIFT
    return keys if wanted is None else np.where(wanted, keys, -1)


def with_kind(keys: Array, kind: Kind | Array) -> Array:
    changed: Array = keys & ~(0xF << KIND_SHIFT) | kind << KIND_SHIFT
    return changed
