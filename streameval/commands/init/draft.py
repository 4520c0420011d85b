"""Writes YAML in which each value can have a comment."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from streameval.commands.check.report import printable

_YAML_WORDS = ("null", "true", "false", "yes", "no", "on", "off")


@dataclass(frozen=True)
class Noted:
    value: Any
    note: str


def render(document: dict[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _lines(document))


def _lines(section: dict[str, Any]) -> list[str]:
    lines = []
    for key, item in section.items():
        value, note = (item.value, f"  # {printable(item.note)}") if isinstance(item, Noted) else (item, "")
        if isinstance(value, dict) and value:
            lines += [f"{_inline(key)}:{note}", *(f"  {line}" for line in _lines(value))]
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            lines.append(f"{_inline(key)}:{note}")
            for first, *rest in map(_lines, value):
                lines += [f"  - {first}", *(f"    {line}" for line in rest)]
        else:
            lines.append(f"{_inline(key)}: {_inline(value)}{note}")
    return lines


def _inline(value: Any) -> str:
    """Quoted unless every YAML reader would take it as written."""
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if value is None or value == {}:
        return "null" if value is None else "{}"
    text = str(value)
    bare = re.fullmatch(r"[A-Za-z_$][\w.$-]*|-?[1-9]\d*|0|\d+[smhd]", text, re.ASCII)
    if not isinstance(value, str) or (bare and text.lower() not in _YAML_WORDS):
        return text
    return yaml.dump(text, default_style='"', width=1 << 30, allow_unicode=text.isprintable()).rstrip("\n")


def plain(item: Any) -> Any:
    """Without its comments."""
    value = item.value if isinstance(item, Noted) else item
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value
