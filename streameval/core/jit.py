"""Numba set-up, and the few machine operations that kernels cannot write in Python."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros as _leading_zeros
from numba.cpython.unsafe.numbers import trailing_zeros as _trailing_zeros
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def _kernel_sources_digest() -> str:
    """
    A kernel has the helpers and constants of other files compiled into it, but Numba's cache looks only at
    its own. Without this in its name, an upgrade could run stale code.
    """
    package = Path(__file__).parents[1]
    constants = {"columns.py", "keys.py", "batch.py", "jit.py"}
    sources = [(path.name, path.read_bytes()) for path in sorted(package.rglob("*.py"))]
    relevant = b"".join(text for name, text in sources if name in constants or b"core.jit " in text)
    return f"{zlib.crc32(relevant):08x}"


_DIGEST = _kernel_sources_digest()


def kernel(function: Function) -> Function:
    """Compile with bounds checks and without an allocator: callers pass in the output arrays."""
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(cache=True, boundscheck=True, _nrt=False, error_model="numpy")(function)
    # Numba would set up its whole compiler, 50 MB, before reading its cache. Code without an allocator runs
    # without that, and compiling sets it up anyway.
    cache = compiled._cache

    def load(signature: Any, context: Any) -> Any:
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    cache.load_overload = load
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """For the small helpers of kernels, where passing arrays would cost more than the work."""
    return cast(
        Function, numba.njit(boundscheck=True, _nrt=False, forceinline=True, error_model="numpy")(function)
    )


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _load_word(_: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, data, *args)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.int64(data, types.int64), generate


def _copy(_: Any, target: Any, to: Any, source: Any, start: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        destination = address_of(context, builder, target, args[0], args[1])
        cgutils.raw_memcpy(
            builder, destination, address_of(context, builder, source, args[2], args[3]), args[4], 1
        )

    return types.void(target, types.int64, source, types.int64, types.int64), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(address_of(context, builder, array, *args), cgutils.voidptr_t)
        item = context.get_abi_sizeof(context.get_data_type(array.dtype))
        for offset in {0, item - 1 if item > 8 else 0}:  # a record may end in the next cache line
            builder.call(
                function, [builder.gep(address, [cgutils.intp_t(offset)]), *map(cgutils.int32_t, (0, 3, 1))]
            )

    return types.void(array, types.int64), generate


_unchecked_load_word = intrinsic(_load_word)
_unchecked_copy = intrinsic(_copy)
unsigned: Callable[[int], int] = numba.uint64  # as an index, it spares the test for a negative one
leading_zeros: Callable[[int], int] = _leading_zeros
trailing_zeros: Callable[[int], int] = _trailing_zeros
prefetch = intrinsic(_prefetch)  # a hint to the cache, which cannot fault


@inlined
def byte_at(data: Any, at: int) -> int:
    """As a signed integer: Numba turns a mix of signed and unsigned ones into floats."""
    byte: int = numba.int64(data[at])
    return byte


@inlined
def load_bytes(data: Any, at: int, length: int) -> int:
    """Up to 8 bytes of `data`, the first in the lowest bits."""
    if 0 <= at <= len(data) - 8:
        word: int = _unchecked_load_word(data, at)
        return word if length >= 8 else word & ((1 << 8 * length) - 1)
    word = 0
    for i in range(min(length, 8)):
        word |= byte_at(data, at + i) << 8 * i
    return word


@inlined
def copy_bytes(target: Any, to: int, source: Any, start: int, length: int) -> None:
    if min(to, start, length) < 0 or to + length > len(target) or start + length > len(source):
        raise IndexError("copy out of bounds")
    _unchecked_copy(target, to, source, start, length)


@inlined
def big_endian(data: Any, at: int, length: int) -> int:
    value = 0
    for i in range(length):
        value = value << 8 | byte_at(data, at + i)
    return value


@inlined
def scramble(word: int) -> int:
    """A one-to-one mix in which every input bit moves every output bit (SplitMix64's finaliser)."""
    word = (word ^ (word >> 30 & 0x3FFFFFFFF)) * -0x40A7B892E31B1A47
    word = (word ^ (word >> 27 & 0x1FFFFFFFFF)) * -0x6B2FB644ECCEEE15
    return word ^ (word >> 31 & 0x1FFFFFFFF)
