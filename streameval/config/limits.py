"""The highest values that the config's limits can take, and the limit on an event's time."""

from streameval.config.durations import MINUTE_MS

MAX_CLASSES = 16_000
MAX_MODELS = 65_000

MAX_AHEAD_MS = 5 * MINUTE_MS
