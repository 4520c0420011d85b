"""Which class a raw value names."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from streameval.core.columns import Array
from streameval.core.keys import NEGATIVE, POSITIVE
from streameval.core.vocabulary import Vocabulary
from streameval.events.cells import Cells
from streameval.events.memo import Memo
from streameval.events.spelling import class_name, quoted

if TYPE_CHECKING:
    from streameval.config import MonitorConfig

ABSENT, UNKNOWN, OVER_LIMIT = -1, -2, -3

_FLAGS = ("0", "1", "-1")
_SAMPLE_ROWS = 1000
OUTVOTE = 3  # how many times as common another class must be to replace a learnt negative one
_SETTLED_LEAD = 1 << 21  # from here on a learnt negative class is no longer put to the vote


class ClassCoder:
    """In a binary task `vocabulary` holds the negative class if it had to be learnt from the data."""

    def __init__(self, config: "MonitorConfig", vocabulary: Vocabulary[str]) -> None:
        self._config = config
        self._vocabulary = vocabulary
        self.memo = Memo()
        self.negative_lead = 0  # how many more unknown values it would take to replace it
        if config.binary:
            self._negatives = config.negative or self._implied_negatives()
            declared = dict.fromkeys(self._negatives, NEGATIVE) | dict.fromkeys(config.positive, POSITIVE)
        else:
            declared = {name: code for code, name in enumerate(config.classes or ())}
        folded = {name.casefold(): code for name, code in declared.items()}
        self._fold_case = all(folded[name.casefold()] == code for name, code in declared.items())
        self._declared = folded if self._fold_case else declared

    def _implied_negatives(self) -> list[str]:
        positive, classes = self._config.positive, self._config.classes
        if not classes:
            return ["0", "-1"] if "1" in positive else []
        others = [name for name in classes if name.casefold() not in map(str.casefold, positive)]
        return others or [name for name in classes if name not in positive]

    def names(self) -> dict[int, str]:
        if self._config.binary:
            positive = self._config.positive[0]
            negative = [*self._negatives, *self._vocabulary.by_code().values(), f"not {positive}"][0]
            return {NEGATIVE: negative, POSITIVE: positive}
        return dict(enumerate(self._config.classes)) if self._config.classes else self._vocabulary.by_code()

    def codes(self, cells: Cells, wanted: Array) -> Array:
        """Class codes, or ABSENT, UNKNOWN or OVER_LIMIT."""
        return self.memo.codes(
            cells.fingerprints(), wanted, lambda row: self._code(class_name(cells.value(row)))
        )

    def code_of_default(self, name: str) -> int:
        if self._config.binary:
            return POSITIVE if self._config.is_positive(name) else NEGATIVE
        return self._code(name)

    def code_of_remembered(self, name: str, old_code: int) -> int:
        """For a class that was coded under other settings, with the same positive class."""
        return old_code if self._config.binary else self._code(name)

    def _key(self, name: str) -> str:
        return name.casefold() if self._fold_case else name

    def _code(self, name: str | None) -> int:
        if name is None:
            return UNKNOWN
        if self._key(name) in self._declared:
            return self._declared[self._key(name)]
        if name in ("", "NaN", "nan"):
            return ABSENT
        if self._config.binary:
            learnt = [self._key(other) for other in self._vocabulary.by_code().values()]
            return NEGATIVE if self._key(name) in learnt else UNKNOWN
        if self._config.classes:
            return UNKNOWN
        code = self._vocabulary.code(name)
        return OVER_LIMIT if code is None else code

    def learn_negative(self, columns: Sequence[Cells], wanted: Array) -> int:
        """
        The commonest other class is the negative one, so a stray that came first gives way to real traffic.

        Returns how many events are now known to have been counted under such a stray.
        """
        if not self._config.binary or self._negatives or self.negative_lead >= _SETTLED_LEAD:
            return 0
        codes = [self.codes(cells, wanted) for cells in columns]
        earlier = self.negative_lead
        support = earlier + OUTVOTE * sum(np.count_nonzero((one == NEGATIVE) & wanted) for one in codes)
        unknown = [np.flatnonzero(one == UNKNOWN) for one in codes]
        self.negative_lead = max(0, int(support) - sum(map(len, unknown)))
        if self.negative_lead:
            return 0
        votes: Counter[str] = Counter()
        for cells, rows in zip(columns, unknown, strict=True):
            stride = 1 + len(rows) // _SAMPLE_ROWS
            for row in rows[::stride].tolist():
                if (name := class_name(cells.value(row))) and self._could_be_negative(name):
                    votes[name] += stride
        for name, count in votes.most_common(1):
            if count > support:
                self._vocabulary.restore([name])
                self.memo.clear()
                self.negative_lead = OUTVOTE * count
                return earlier // OUTVOTE // len(columns)
        return 0

    def _could_be_negative(self, name: str) -> bool:
        """Beside `spam`, 0 or 1 is another vocabulary and a fraction is a score. Neither is `not spam`."""
        if _is_fraction(name):
            return False
        return name not in _FLAGS or self._config.positive[0].lstrip("-").isdecimal()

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
            if _is_fraction(name)
            else ""
        )
        if code == OVER_LIMIT:
            hint = hint or " Is it an id or a score in the class field? If not, raise `limits.classes`."
            return f"the class {quoted(name)} is past the limit of {self._vocabulary.limit:,} classes.{hint}"
        if not self._config.binary:
            return f"the class {quoted(name)} is not in `classes`.{hint}"
        names = self.names()
        return (
            f"the class {quoted(name)} is neither positive ({quoted(names[POSITIVE])}) nor negative "
            f"({quoted(names[NEGATIVE])}). Set `positive` and `negative` to every spelling that labels and "
            f"predictions use, or set `task: multiclass`.{hint}"
        )


def _is_fraction(name: str) -> bool:
    try:
        return not float(name).is_integer() and any(map(str.isdecimal, name))
    except ValueError:
        return False
