"""Writes log lines at a limited rate, since a condition can recur a million times a second."""

import logging
import time

log = logging.getLogger("streameval")

REPEAT_SECONDS = 60.0


class Notices:
    """Logs each subject at most once a minute."""

    def __init__(self, monitor: str) -> None:
        self._monitor = monitor
        self._logged_at: dict[object, float] = {}

    def warn(self, subject: object, message: str, every_seconds: float = REPEAT_SECONDS) -> None:
        now = time.monotonic()
        if subject not in self._logged_at or now - self._logged_at[subject] >= every_seconds:
            self._logged_at[subject] = now
            log.warning("%s: %s", self._monitor, message)

    def resolved(self, subject: object, message: str) -> None:
        """Says so only if the subject was warned about."""
        if self._logged_at.pop(subject, None) is not None:
            self.info(message)

    def info(self, message: str) -> None:
        log.info("%s: %s", self._monitor, message)
