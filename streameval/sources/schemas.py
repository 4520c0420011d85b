"""Opens the Schema Registry. Its client is an extra, so it is imported only for those who have one."""

from typing import TYPE_CHECKING

from streameval.config import Config

if TYPE_CHECKING:
    from streameval.sources.registry import Registry


def open_registry(config: Config) -> "Registry | None":
    if not config.schema_registry:
        return None
    from streameval.sources.registry import Registry

    return Registry(config.schema_registry)
