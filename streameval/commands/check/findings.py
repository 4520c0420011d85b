"""Defines a finding: one line of the report, with its severity."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from streameval.config.spelling import quoted


@dataclass(frozen=True)
class Finding:
    """An error means that the monitor would count nothing, or wrongly."""

    level: Literal["ok", "warning", "error"]
    text: str


def fault(sure: bool, text: str) -> Finding:
    return Finding("error" if sure else "warning", text)


def commonest(names: Counter[str], limit: int = 5) -> str:
    listed = ", ".join(f"{quoted(name)} ({count:,})" for name, count in names.most_common(limit))
    return listed + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
