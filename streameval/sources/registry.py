"""Schemas by id from a Confluent-compatible Schema Registry, through Confluent's client."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from streameval.config.formats import SchemaRegistryConfig
from streameval.errors import InputError, RegistryAwayError, UnreadableError

TIMEOUT_SECONDS = 5
UNKNOWN_FOR_SECONDS = 60.0
MAX_MISSES_A_SECOND = 20
PLAUSIBLE_IDS = 1 << 24  # registries count upwards from a small number; 255 of 256 random ids are higher

_NOT_FOUND = (40401, 40402, 40403)  # subject, version, schema. Any other 404 is a proxy's, or a wrong URL
_HINTS = {
    401: "check `schema_registry.username` and its password",
    403: "this user may not read schemas",
    404: "check `schema_registry.url`",
}

T = TypeVar("T")


class Registry:
    def __init__(self, config: SchemaRegistryConfig) -> None:
        self._url = config.url
        try:
            self._client = SchemaRegistryClient(_settings(config))
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not UTF-8"
            raise InputError(
                f"cannot read the `ca_file` or `password_file` of `schema_registry`: {cause}"
            ) from None
        self._unknown: dict[int, float] = {}  # when each was asked for
        self._misses_at = deque([-1.0] * MAX_MISSES_A_SECOND, MAX_MISSES_A_SECOND)

    def schemas(self, schema_id: int, kind: str) -> dict[str, str]:
        """By name: all that a schema refers to, each before its users, and last the schema itself."""
        form = "serialized" if kind == "PROTOBUF" else None
        schema = self._by_id(schema_id, form)
        if (found := schema.schema_type or "AVRO") != kind:
            raise UnreadableError(f"its schema is {found.lower()}, not {kind.lower()}: check `format`")
        texts: dict[str, str] = {}
        self._gather(f"schema-{schema_id}", schema, form, texts)
        return texts

    def forget_old_misses(self) -> None:
        """Call between batches: within one, a retry must never start over."""
        since = time.monotonic() - UNKNOWN_FOR_SECONDS
        self._unknown = {schema_id: at for schema_id, at in self._unknown.items() if at > since}

    def _by_id(self, schema_id: int, form: str | None) -> Schema:
        now = time.monotonic()
        busy = now - self._misses_at[0] < 1
        if schema_id not in self._unknown and not (busy and schema_id >= PLAUSIBLE_IDS):
            if busy:
                raise RegistryAwayError("records name many unknown schema ids, which are looked up slowly")
            if schema := self._ask(lambda: self._client.get_schema(schema_id, fmt=form)):
                return schema
            self._unknown[schema_id] = now
            self._misses_at.append(now)
        named = f"schema id {schema_id}" if schema_id < PLAUSIBLE_IDS else "its schema id"
        raise UnreadableError(f"the registry at {self._url} does not know {named}")

    def _gather(self, name: str, schema: Schema, form: str | None, texts: dict[str, str]) -> None:
        for reference in schema.references or ():
            if reference.name not in texts:
                self._gather(str(reference.name), self._referred_to(reference, form), form, texts)
        texts[name] = schema.schema_str or ""

    def _referred_to(self, reference: Any, form: str | None) -> Schema:
        if found := self._ask(
            lambda: self._client.get_version(reference.subject, reference.version, True, form)
        ):
            return found.schema
        raise UnreadableError(f"its schema refers to {reference.name!r}, which the registry does not have")

    def _ask(self, request: Callable[[], T]) -> T | None:
        """None if the registry itself says that there is no such thing."""
        try:
            return request()
        except SchemaRegistryError as error:
            if error.error_code in _NOT_FOUND:
                return None
            # The body stays out of the message, since a proxy may echo the credentials.
            status = error.http_status_code
            cause = f"answers HTTP {status}" + (f": {_HINTS[status]}" if status in _HINTS else "")
        except (ValueError, TypeError, AttributeError, KeyError):
            cause = f"answers with something that is no schema: {_HINTS[404]}"
        except Exception as error:  # the client lets those of its HTTP library through
            cause = f"cannot be reached: {error or type(error).__name__}"
        raise RegistryAwayError(f"the Schema Registry at {self._url} {cause}")


def _settings(config: SchemaRegistryConfig) -> dict[str, Any]:
    settings: dict[str, Any] = {"url": config.url, "timeout": TIMEOUT_SECONDS, "max.retries": 0}
    if config.ca_file:
        settings["ssl.ca.location"] = str(config.ca_file)
    if config.password is not None:
        settings["basic.auth.user.info"] = f"{config.username}:{config.password.get_secret_value()}"
    if config.password_file:
        password = config.password_file.read_text("utf-8").rstrip("\r\n")
        settings["basic.auth.user.info"] = f"{config.username}:{password}"
    return settings
