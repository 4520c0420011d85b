"""From a YAML file to a validated config, with errors that say what to change."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from streameval.config.daemon import Config
from streameval.errors import InputError

MAX_FILE_BYTES = 1 << 20
MAX_VALUES = 100_000  # aliases can make a small file stand for billions of values
_NEEDS_QUOTES = r"unknown \1; put quotes around a value that starts with * or !"

Model = TypeVar("Model", bound=BaseModel)


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for pydantic to type: YAML would read the class `no` as false, 1.10 as 1.1."""

    yaml_implicit_resolvers = {  # noqa: RUF012 - PyYAML's own class attribute
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = {  # noqa: RUF012 - as above. None is for unknown tags, and raises
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith((":null", ":str", ":seq", ":map"))
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is set twice", key.start_mark)
                seen.add(key.value)
        return node


def load_config(path: Path, overrides: dict[str, Any] | None = None) -> Config:
    return validate(Config, read_yaml(path) | (overrides or {}), str(path))


def read_yaml(path: Path, expand: bool = True) -> dict[str, Any]:
    """Without `expand`, `${NAME}` stays as written."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than 1 MB, the limit for a config")
        document = yaml.load(content, _TextLoader)
        if expand:
            document = _expand(document, iter(range(MAX_VALUES)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = re.sub(r".* (alias|tag|tag handle) ['\"].*", _NEEDS_QUOTES, error.problem or "")
        raise InputError(f"{path}{line}: not valid YAML: {problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not readable text: save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold the keys `kafka` and `monitors`")
    return document


def _expand(value: Any, budget: Any) -> Any:
    if next(budget, None) is None:
        raise InputError(f"the config holds more than {MAX_VALUES:,} values")
    if isinstance(value, dict):
        return {key: _expand(item, budget) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, budget) for item in value]
    return re.sub(r"\$\{(\w+)\}", _environment_value, value) if isinstance(value, str) else value


def _environment_value(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise InputError(f"the config reads {match[0]}, which is not set in the environment")
    return os.environ[match[1]]


def validate(model: type[Model], document: dict[str, Any], origin: str) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        problems = "".join(f"\n  {_explain(model, problem)}" for problem in error.errors())
        raise InputError(f"{origin} is not valid:{problems}") from None


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    place = ".".join(str(step) if str(step).isprintable() else repr(step) for step in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{place}: unknown key{_offer(model, problem['loc'])}"
    message = {
        "missing": "required, but not set",
        "model_type": "expected keys with values beneath it",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{place}: {message}" if place else message


def _offer(model: type[BaseModel], place: tuple[int | str, ...]) -> str:
    """Keys of that section that are spelt alike, or else the sections that have this very key."""
    *section, key = [step for step in place if isinstance(step, str)] or [""]
    known = list(_keys(model))
    beside = [path[-1] for path in known if path[:-1] == tuple(section)]
    elsewhere = [".".join(path) for path in known if path[-1] == key]
    near = get_close_matches(key.lower(), beside, cutoff=0.8) or elsewhere or get_close_matches(key, beside)
    return f". Did you mean {' or '.join(near)}?" if near else " (docs/configuration.md lists them)"


def _keys(annotation: Any) -> Iterator[tuple[str, ...]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (name,)
            yield from ((name, *rest) for rest in _keys(field.annotation))
    for argument in get_args(annotation):
        yield from _keys(argument)
