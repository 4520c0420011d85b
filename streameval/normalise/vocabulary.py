"""Gives names small integer codes, and takes back those that are no longer used."""

from collections.abc import Container, Hashable, Iterable
from typing import Generic, TypeVar

Name = TypeVar("Name", bound=Hashable)


class Vocabulary(Generic[Name]):
    """Holds at most `limit` names. Released codes are used again, lowest first."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.restore(())

    def restore(self, names: Iterable[Name | None]) -> None:
        self.names = list(names)  # by code; None where one was released
        self._codes = {name: code for code, name in enumerate(self.names) if name is not None}

    def __len__(self) -> int:
        return len(self._codes)

    def __contains__(self, name: Name) -> bool:
        return name in self._codes

    def code(self, name: Name) -> int | None:
        """None when the name is new and there is no room."""
        if name not in self._codes:
            if len(self._codes) >= self.limit:
                return None
            if len(self._codes) == len(self.names):
                self._codes[name] = len(self.names)
                self.names.append(name)
            else:
                self._codes[name] = self.names.index(None)
                self.names[self._codes[name]] = name
        return self._codes[name]

    def keep_only(self, codes: Container[int]) -> bool:
        """Returns whether any name was released."""
        unused = [name for name, code in self._codes.items() if code not in codes]
        for name in unused:
            self.names[self._codes.pop(name)] = None
        return bool(unused)

    def by_code(self) -> dict[int, Name]:
        return {code: name for name, code in self._codes.items()}
