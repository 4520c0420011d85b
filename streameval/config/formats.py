"""How payloads are encoded, and where their schemas are."""

from typing import Literal, Self

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from streameval.config.values import Section

FormatName = Literal["json", "avro", "protobuf"]


class SchemaRegistryConfig(Section):
    """A Confluent-compatible Schema Registry."""

    url: str = Field(pattern=r"^https?://[^\s,?#]+$")
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    ca_file: FilePath | None = None
    """The authority that signed the registry's certificate, in PEM. Unset: the public ones."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("the URL appears in logs: set `username` and `password` instead")
        return url

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if (self.password is not None) + (self.password_file is not None) != (self.username is not None):
            raise ValueError("set `username` with either `password` or `password_file`")
        return self


class ProtobufConfig(Section):
    """The message type, for Protobuf without a registry."""

    descriptor_file: FilePath
    """As written by `protoc --include_imports --descriptor_set_out=FILE`."""
    message: str = Field(min_length=1)
    """Its full name, with the package."""
