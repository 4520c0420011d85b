"""The config's JSON Schema, for editors: `python -m streameval.config.schema` prints it."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from streameval.config.daemon import Config
from streameval.config.values import as_list

_FROM_ENVIRONMENT = {"type": "string", "pattern": r"\$\{\w+\}"}
_QUOTED_NUMBER = {"type": "string", "pattern": r"^[-+]?[0-9.][0-9._eE+-]*$"}


class _AsTyped(GenerateJsonSchema):
    """Describes the file: an editor types scalars by YAML's rules, while the loader types them by key."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        text = super().str_schema(schema) | {"type": ["string", "number", "boolean"]}
        return {"anyOf": [text, _FROM_ENVIRONMENT]} if "pattern" in text else text

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        either = super().nullable_schema(schema)
        if either["anyOf"][0].get("format") == "password":  # pydantic types these past `str_schema`
            either["anyOf"].append({"type": "number"})
        return either

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _QUOTED_NUMBER, _FROM_ENVIRONMENT]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [super().float_schema(schema), _QUOTED_NUMBER, _FROM_ENVIRONMENT]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), {"enum": ["true", "false"]}, _FROM_ENVIRONMENT]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return {"anyOf": [super().literal_schema(schema), _FROM_ENVIRONMENT]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        return {"anyOf": [inner["items"], inner]} if schema["function"]["function"] is as_list else inner


def config_schema() -> str:
    schema = Config.model_json_schema(schema_generator=_AsTyped)
    heading = {"$schema": _AsTyped.schema_dialect, "title": "streameval config"}
    return json.dumps(heading | schema | heading, indent=2) + "\n"


if __name__ == "__main__":
    print(config_schema(), end="")
