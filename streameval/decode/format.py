"""The interface of a format: it finds the values at some field paths in many payloads at once."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from streameval.decode.batch import Fault
from streameval.decode.cells import Cells
from streameval.kernels.arrays import Array

Steps = tuple[str, ...]


class Format(Protocol):
    """Payloads are spans of `data`. One with a negative length is null, and all its values are missing."""

    def decode(
        self, data: Array, starts: Array, lengths: Array
    ) -> tuple[dict[Steps, Cells], list[Fault]]: ...

    def decode_values(
        self, data: Array, starts: Array, lengths: Array
    ) -> tuple[dict[Steps, list[Any]], list[Fault]]:
        """As `decode`, in plain Python values, so that a path may end at a list or an object."""


MakeFormat = Callable[[Sequence[Steps]], Format]
