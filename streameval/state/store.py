"""Where checkpoints are kept: named parts that change together or not at all."""

from collections.abc import Iterable
from typing import Protocol

Part = tuple[str, bytes | memoryview]


class DamagedError(Exception):
    """The checkpoint cannot be trusted."""


class Store(Protocol):
    name: str

    def read(self, part: str) -> bytes | None: ...

    def commit(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        """Raises OSError, with the last checkpoint left whole, if it cannot; DamagedError if it never can."""

    def set_aside(self, why: str) -> str:
        """Begin anew without deleting anything. Returns where the old checkpoint now is."""

    def close(self) -> None: ...
