"""How `init` reaches Kafka and the registry, and how it writes that down without the secrets."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from streameval.commands.init.draft import Noted
from streameval.config import Config, validate
from streameval.config.loading import read_yaml

SECTIONS = ("kafka", "schema_registry")


class Connection:
    def __init__(self, path: Path | None, brokers: str | None, registry: str | None) -> None:
        self._origin = str(path or "the command line")
        self._flags = {"kafka": {"brokers": brokers}, "schema_registry": {"url": registry}}
        self._expanded = self._sections(read_yaml(path) if path else {})
        self._written = self._sections(read_yaml(path, expand=False) if path else {})

    def _sections(self, document: dict[str, Any]) -> dict[str, Any]:
        sections = {name: document[name] for name in SECTIONS if document.get(name)}
        for name, flags in self._flags.items():
            if all(flags.values()) and isinstance(sections.setdefault(name, {}), dict):
                sections[name] |= flags
        return sections

    def config(self, monitor: dict[str, Any], origin: str | None = None) -> Config:
        return validate(Config, self._expanded | {"monitors": [monitor]}, origin or self._origin)

    def shown(self, config: Config) -> dict[str, Any]:
        return _without_secrets(self._written, config)


def _without_secrets(written: dict[str, Any], section: BaseModel) -> dict[str, Any]:
    shown = {}
    for key, value in written.items():
        setting = getattr(section, key, None)
        if isinstance(setting, BaseModel):
            value = _without_secrets(value, setting)
        elif isinstance(setting, SecretStr) and not re.fullmatch(r"\$\{\w+\}", value):
            value = Noted(f"${{STREAMEVAL_{key.upper()}}}", "not copied: set this variable")
        shown[key] = value
    return shown
