"""The decorators that compile kernels, and the few machine operations that kernels cannot write in Python."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streameval.kernels import internals
from streameval.kernels.dependencies import dependency_digest
from streameval.kernels.internals import address_of, cgutils, without_allocator

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with bounds checks and without an allocator: callers pass in the output arrays."""
    function.__qualname__ += f"_{dependency_digest(function.__module__):08x}"
    return cast(Function, without_allocator(function, cache=True))


def inlined(function: Function) -> Function:
    """For the small helpers of kernels, where passing arrays would cost more than the work."""
    return cast(Function, without_allocator(function, forceinline=True))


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
leading_zeros: Callable[[int], int] = internals.leading_zeros
trailing_zeros: Callable[[int], int] = internals.trailing_zeros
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
