"""Shows the progress through a long file, on standard error."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streameval.commands.evaluate.reading import FileReader

QUIET_S = 1.0
TERMINAL_EVERY_S, LOG_EVERY_S = 0.2, 10.0
_ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    """One line that is rewritten in a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._due_s = time.monotonic() + QUIET_S

    def show(self, reader: "FileReader", rows: int) -> None:
        if time.monotonic() < self._due_s:
            return
        self._due_s = time.monotonic() + (TERMINAL_EVERY_S if self._terminal else LOG_EVERY_S)
        share = reader.share_read()
        text = f"read {rows:,} rows" + ("" if share is None else f" ({share:.0%})")
        print(_ERASE_LINE + text if self._terminal else text + "\n", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._terminal:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
