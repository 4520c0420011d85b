"""Where the last few rejected events of each reason were, so that they can be looked up in Kafka."""

from typing import NamedTuple

KEPT_A_REASON = 5


class Rejection(NamedTuple):
    """The first of `events` that were read together and rejected for one cause. It holds no payload."""

    topic: str
    partition: int
    offset: int
    field: str | None
    cause: str
    events: int
    seen_ms: int


class RecentRejections:
    def __init__(self) -> None:
        # Newest first. It is replaced, never changed, so other threads can read it without a lock.
        self.by_reason: dict[str, tuple[Rejection, ...]] = {}

    def add(self, reason: str, rejection: Rejection) -> None:
        kept = (rejection, *self.by_reason.get(reason, ()))[:KEPT_A_REASON]
        self.by_reason = self.by_reason | {reason: kept}
