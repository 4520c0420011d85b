"""Failures that users can fix. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import isfunction


class ExpectedError(Exception):
    """A failure whose message gives its cause and the fix."""

    exit_status = 1


class InputError(ExpectedError):
    """Bad usage, config or input."""

    exit_status = 2


class RegistryAwayError(ExpectedError):
    """The Schema Registry gave no answer, so some records can be neither read nor rejected yet."""


class UnreadableError(Exception):
    """Why some payloads are rejected. It never quotes them."""


@contextmanager
def private_names_of(library: str) -> Iterator[None]:
    """Around imports and look-ups of names that any release of the library may take away."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        raise ExpectedError(
            f"this streameval cannot use the installed {library} ({error}). "
            "Install streameval again with pip, which picks a version that it can"
        ) from None


def require_attributes(owner: type, *names: str) -> None:
    """Each must be an attribute of the class, or one that an `__init__` of it sets."""
    inits = (vars(base).get("__init__") for base in owner.__mro__)
    known = {*dir(owner), *(name for init in inits if isfunction(init) for name in init.__code__.co_names)}
    for name in sorted(set(names) - known):
        raise AttributeError(f"{owner.__name__} has no {name}")
