"""`python -m benchmarks.harness.fast_clock CLOCK ARGUMENTS` is `streameval ARGUMENTS` with days in minutes.

Only the clocks that date events and end waits run fast. Timeouts and checkpoints keep to real time.
"""

import json
import sys
import time
from typing import NamedTuple


class FastClock(NamedTuple):
    """Runs from `first_ms` to `last_ms` and stops there, so that the last windows can be checked at rest."""

    starts_at_s: float  # by time.monotonic, which Linux's processes share
    speed: float
    first_ms: int
    last_ms: int

    def now_ms(self) -> int:
        elapsed_ms = int(max(0, time.monotonic() - self.starts_at_s) * self.speed * 1000)
        return min(self.first_ms + elapsed_ms, self.last_ms)


if __name__ == "__main__":
    from streameval.commands import main

    clock = FastClock(*json.loads(sys.argv.pop(1)))
    time.time_ns = time.monotonic_ns = lambda: clock.now_ms() * 1_000_000
    main()
