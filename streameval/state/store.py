"""The interface of a checkpoint store: named parts that change together or not at all."""

from collections.abc import Iterable
from typing import Protocol

from streameval.errors import ExpectedError

Part = tuple[str, bytes | memoryview]


class DamagedError(Exception):
    """The checkpoint cannot be trusted."""


class OtherShardCountError(ExpectedError):
    """A checkpoint was made with another number of shards, so its ids are not this shard's."""


class Store(Protocol):
    name: str

    def read(self, part: str) -> bytes | None: ...

    def commit(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        """Raises OSError, with the last checkpoint left whole, if it cannot; DamagedError if it never can."""

    def set_aside(self, why: str) -> str | None:
        """Begin anew without deleting anything. Returns where the old checkpoint now is, if anywhere."""

    def latest_other(self) -> "Store | None":
        """
        The monitor's last checkpoint, read-only, if that was written under another settings hash.

        None also without permission to look. Raises OtherShardCountError.
        """

    def close(self) -> None: ...


class ReadOnly:
    """The writing half of a store that may belong to someone else."""

    name: str

    def commit(self, parts: Iterable[Part], obsolete: Iterable[str]) -> None:
        raise PermissionError(f"the checkpoint {self.name} is open only for reading")

    def set_aside(self, why: str) -> str:
        raise PermissionError(f"the checkpoint {self.name} is open only for reading")
