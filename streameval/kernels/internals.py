"""
Every part of Numba that we use and that is not public API.

Importing this checks that all of it is there. `pyproject.toml` holds Numba to versions that have it.
"""

from collections.abc import Callable
from typing import Any

import numba

from streameval.errors import private_names_of, require_attributes

with private_names_of("numba"):
    from numba.core import cgutils
    from numba.core.caching import FunctionCache
    from numba.core.cpu import CPUTargetOptions
    from numba.core.dispatcher import Dispatcher
    from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

    require_attributes(Dispatcher, "_cache")
    require_attributes(FunctionCache, "_guard_against_spurious_io_errors", "_load_overload")
    require_attributes(CPUTargetOptions, "_nrt")

__all__ = ["address_of", "cgutils", "leading_zeros", "trailing_zeros", "without_allocator"]


def without_allocator(function: Callable[..., Any], cache: bool = False, forceinline: bool = False) -> Any:
    """Compile with bounds checks, and without Numba's runtime for arrays."""
    compiled = numba.njit(
        cache=cache, forceinline=forceinline, boundscheck=True, _nrt=False, error_model="numpy"
    )(function)
    if cache:
        _load_without_compiler(compiled._cache)
    return compiled


def _load_without_compiler(cache: Any) -> None:
    """Numba would set up its whole compiler, 50 MB, before reading its cache. Compiling still does."""

    def load(signature: Any, context: Any) -> Any:
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    cache.load_overload = load


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
