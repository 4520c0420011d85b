"""The codes that have a fixed meaning among those of classes, models and slice values."""

from streameval.config.limits import MAX_MODELS

OTHER = (1 << 14) - 1  # as a class: any but the one it is paired with
MAX_SLICE_CODES = (1 << 15) - 1
NO_MODEL = MAX_MODELS  # as a model: for a join's labels, and for events too broken to name one
NEGATIVE, POSITIVE = 0, 1  # the class codes of a binary task
