"""Gives each raw class value its code. A task may bring its own rules as a subclass."""

from collections.abc import Sequence
from typing import Any

from streameval.config import MonitorConfig
from streameval.config.spelling import class_name, quoted
from streameval.decode.cells import Cells
from streameval.kernels.arrays import Array
from streameval.normalise.memo import Memo
from streameval.normalise.vocabulary import Vocabulary

ABSENT, UNKNOWN, OVER_LIMIT = -1, -2, -3


class ClassCoder:
    """Classes are those that are declared, or if `classes` is not set, all that occur."""

    def __init__(self, config: MonitorConfig, declared: dict[str, int]) -> None:
        self._config = config
        self._vocabulary: Vocabulary[str] = Vocabulary(config.limits.classes)
        self.memo = Memo()
        folded = {name.casefold(): code for name, code in declared.items()}
        self._fold_case = all(folded[name.casefold()] == code for name, code in declared.items())
        self._declared = folded if self._fold_case else declared

    def names(self) -> dict[int, str]:
        return dict(enumerate(self._config.classes)) if self._config.classes else self._vocabulary.by_code()

    def names_under(self, declared: list[str] | None, learnt: list[str | None]) -> list[str | None]:
        """By code, as they were under other settings."""
        return list(declared or learnt)

    def learn(self, columns: Sequence[Cells], wanted: Array) -> int:
        """A look at a batch before it is coded. Returns how many earlier events it shows to be miscounted."""
        return 0

    def code_of_default(self, name: str) -> int:
        return self._code(name)

    def code_of_remembered(self, name: str, old_code: int) -> int:
        """For a class that was coded under other settings."""
        return self._code(name)

    def releasable(self) -> set[int]:
        """The codes that are released once nothing refers to them."""
        return set(self._vocabulary.by_code())

    def keep_only(self, codes: set[int]) -> bool:
        """Returns whether any name was released."""
        return self._vocabulary.keep_only(self._vocabulary.by_code().keys() - (self.releasable() - codes))

    def save(self) -> dict[str, Any]:
        names = self.names()
        by_code = [names.get(code) for code in range(max(names, default=-1) + 1)]
        return {"classes": self._vocabulary.names, "class_names": by_code}

    def restore(self, saved: dict[str, Any]) -> None:
        self._vocabulary.restore(saved["classes"])

    def codes(self, cells: Cells, wanted: Array) -> Array:
        """Class codes, or ABSENT, UNKNOWN or OVER_LIMIT."""
        return self.memo.codes(
            cells.fingerprints(), wanted, lambda row: self._code(class_name(cells.value(row)))
        )

    def _key(self, name: str) -> str:
        return name.casefold() if self._fold_case else name

    def _code(self, name: str | None) -> int:
        if name is None:
            return UNKNOWN
        if self._key(name) in self._declared:
            return self._declared[self._key(name)]
        if name in ("", "NaN", "nan"):
            return ABSENT
        return self._undeclared(name)

    def _undeclared(self, name: str) -> int:
        if self._config.classes:
            return UNKNOWN
        code = self._vocabulary.code(name)
        return OVER_LIMIT if code is None else code

    def explain(self, code: int, value: object) -> str:
        name = class_name(value)
        if name is None:
            size = len(self._config.classes or ())
            vector = f"of {size} numbers, one for each of `classes`" if size else "once `classes` is set"
            return (
                "a list, an object or a very long text cannot be a class; point the path at one value, or "
                f"end it with `.*` for a batch. A prediction may be a vector {vector}"
            )
        hint = (
            " It looks like a score in a class field: name that field as `score`."
            if is_fraction(name)
            else ""
        )
        if code == OVER_LIMIT:
            hint = hint or " Is it an id or a score in the class field? If not, raise `limits.classes`."
            return f"the class {quoted(name)} is past the limit of {self._vocabulary.limit:,} classes.{hint}"
        return f"the class {quoted(name)} {self._why_unknown()}{hint}"

    def _why_unknown(self) -> str:
        return "is not in `classes`."


def is_fraction(name: str) -> bool:
    try:
        return not float(name).is_integer() and any(map(str.isdecimal, name))
    except ValueError:
        return False
