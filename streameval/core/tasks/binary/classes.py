"""
Decides which values are positive and which negative.

If the config names no negative class, the commonest other value is taken.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from streameval.config import MonitorConfig
from streameval.config.spelling import class_name, quoted
from streameval.decode.cells import Cells
from streameval.kernels.arrays import Array
from streameval.normalise.classes import UNKNOWN, ClassCoder, is_fraction
from streameval.normalise.codes import NEGATIVE, POSITIVE

_FLAGS = ("0", "1", "-1")
_SAMPLE_ROWS = 1000
_SETTLED_LEAD = 1 << 21  # from here on a learnt negative class is no longer put to the vote
OUTVOTE = 3  # how many times as common another class must be to replace a learnt negative one


class BinaryClassCoder(ClassCoder):
    """Its vocabulary holds only the negative class, if that had to be learnt."""

    def __init__(self, config: MonitorConfig) -> None:
        self._config = config
        self._negatives = config.negative or self._implied_negatives()
        super().__init__(
            config, dict.fromkeys(self._negatives, NEGATIVE) | dict.fromkeys(config.positive, POSITIVE)
        )
        self._lead = 0  # how many more unknown values it would take to replace the learnt class

    def names(self) -> dict[int, str]:
        positive = self._config.positive[0]
        negative = [*self._negatives, *self._vocabulary.by_code().values(), f"not {positive}"][0]
        return {NEGATIVE: negative, POSITIVE: positive}

    def names_under(self, declared: list[str] | None, learnt: list[str | None]) -> list[str | None]:
        return [*(learnt or [self.names()[NEGATIVE]]), self._config.positive[0]]

    def code_of_default(self, name: str) -> int:
        return POSITIVE if self._config.is_positive(name) else NEGATIVE

    def code_of_remembered(self, name: str, old_code: int) -> int:
        """Events are remembered only while the positive class stays the same."""
        return old_code

    def releasable(self) -> set[int]:
        return set()

    def save(self) -> dict[str, Any]:
        return super().save() | {"class_lead": self._lead}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._lead = saved["class_lead"]

    def _undeclared(self, name: str) -> int:
        learnt = [self._key(other) for other in self._vocabulary.by_code().values()]
        return NEGATIVE if self._key(name) in learnt else UNKNOWN

    def _why_unknown(self) -> str:
        names = self.names()
        return (
            f"is neither positive ({quoted(names[POSITIVE])}) nor negative "
            f"({quoted(names[NEGATIVE])}). Set `positive` and `negative` to every spelling that labels and "
            "predictions use, or set `task: multiclass`."
        )

    def _implied_negatives(self) -> list[str]:
        positive, classes = self._config.positive, self._config.classes
        if not classes:
            return ["0", "-1"] if "1" in positive else []
        others = [name for name in classes if name.casefold() not in map(str.casefold, positive)]
        return others or [name for name in classes if name not in positive]

    def learn(self, columns: Sequence[Cells], wanted: Array) -> int:
        """
        The commonest other class is the negative one, so a stray that came first gives way to real traffic.

        Returns how many events are now known to have been counted under such a stray.
        """
        if self._negatives or self._lead >= _SETTLED_LEAD:
            return 0
        codes = [self.codes(cells, wanted) for cells in columns]
        earlier = self._lead
        support = earlier + OUTVOTE * sum(np.count_nonzero((one == NEGATIVE) & wanted) for one in codes)
        unknown = [np.flatnonzero(one == UNKNOWN) for one in codes]
        self._lead = max(0, int(support) - sum(map(len, unknown)))
        if self._lead:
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
                self._lead = OUTVOTE * count
                return earlier // OUTVOTE // len(columns)
        return 0

    def _could_be_negative(self, name: str) -> bool:
        """Beside `spam`, 0 or 1 is another vocabulary and a fraction is a score. Neither is `not spam`."""
        if is_fraction(name):
            return False
        return name not in _FLAGS or self._config.positive[0].lstrip("-").isdecimal()
