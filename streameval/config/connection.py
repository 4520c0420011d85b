"""How to connect to Kafka: protocol, credentials and certificates."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NoReturn, Self

from pydantic import Field, FilePath, SecretStr, model_validator

from streameval.config.values import Section


class KafkaOptions(Section):
    """Connection settings, under kafka-python's names."""

    api_version: tuple[int, ...] | None = Field(None, min_length=2, max_length=3)
    client_id: str = "streameval"
    request_timeout_ms: int = Field(15_000, ge=3000)
    session_timeout_ms: int = Field(20_000, ge=1000, le=300_000)
    """With `scale_out`: how long a silent replica keeps its shards."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    sasl_plain_username: str | None = None
    sasl_plain_password: SecretStr | None = None
    sasl_plain_password_file: FilePath | None = None
    ssl_cafile: FilePath | None = None
    ssl_certfile: FilePath | None = None
    ssl_keyfile: FilePath | None = None
    ssl_crlfile: FilePath | None = None
    ssl_password: SecretStr | None = None
    ssl_password_file: FilePath | None = None
    ssl_check_hostname: bool = True

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.security_protocol.startswith("SASL")

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [name for name, value in self if value != KafkaOptions.model_fields[name].default]
        for name in given:
            if name.startswith("ssl_") and not self.uses_tls:
                raise ValueError(
                    f"`{name}` is set, but {self.security_protocol} sends data in the clear. "
                    "Set `security_protocol` to SSL or SASL_SSL"
                )
            if name.startswith("sasl_") and not self.uses_sasl:
                raise ValueError(
                    f"`{name}` is set, but {self.security_protocol} does not log in. "
                    "Set `security_protocol` to SASL_SSL or SASL_PLAINTEXT"
                )
            if f"{name}_file" in given:
                raise ValueError(f"set `{name}` or `{name}_file`, not both")
            if name.startswith(("ssl_keyfile", "ssl_password")) and not self.ssl_certfile:
                raise ValueError(f"`{name}` needs `ssl_certfile`")
        client = self.for_client()
        for name in ("sasl_mechanism", "sasl_plain_username", "sasl_plain_password"):
            if self.uses_sasl and not client[name]:
                raise ValueError(f"{self.security_protocol} needs `{name}`, which is missing or empty")
        return self

    def for_client(self) -> dict[str, Any]:
        """Keyword arguments for kafka-python's clients. Reads the files anew, and may raise ValueError."""
        client = self.model_dump(
            include={"api_version", "client_id", "request_timeout_ms", "security_protocol"}, exclude_none=True
        )
        if self.uses_sasl:
            client["sasl_mechanism"] = self.sasl_mechanism
            client["sasl_plain_username"] = self.sasl_plain_username
            client["sasl_plain_password"] = _secret(self.sasl_plain_password, self.sasl_plain_password_file)
        if self.uses_tls:
            client["ssl_context"] = self._tls_context()
        return client

    def _tls_context(self) -> ssl.SSLContext:
        """kafka-python's own prompts for an encrypted key's password, and fails on any revocation list."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = self.ssl_check_hostname
        if self.ssl_cafile:
            with _reading("`ssl_cafile`", "It must hold certificates in PEM format, not JKS or PKCS #12"):
                context.load_verify_locations(self.ssl_cafile)
        else:
            context.load_default_certs()
        if self.ssl_crlfile:
            with _reading("`ssl_crlfile`", "It must hold a revocation list in PEM format"):
                context.load_verify_locations(self.ssl_crlfile)
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
        if self.ssl_certfile:
            password = _secret(self.ssl_password, self.ssl_password_file)
            fix = "They must hold a certificate and its own key in PEM format"
            with _reading(
                "`ssl_certfile` and `ssl_keyfile`", f"Check `ssl_password`. {fix}" if password else fix
            ):
                context.load_cert_chain(self.ssl_certfile, self.ssl_keyfile, password or _refuse_to_prompt)
        return context


def _refuse_to_prompt() -> NoReturn:
    raise ValueError("the client's key is encrypted. Set `ssl_password` or `ssl_password_file`")


def _secret(value: SecretStr | None, file: Path | None) -> str | None:
    if file is None:
        return value.get_secret_value() if value else None
    with _reading(str(file), "It must hold the password as UTF-8 text"):
        return file.read_text("utf-8-sig").rstrip("\n")


@contextmanager
def _reading(what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except (ssl.SSLError, UnicodeDecodeError):
        raise ValueError(f"cannot use {what}. {fix}") from None
    except OSError as error:
        raise ValueError(f"cannot read {what}: {error.strerror}") from None
