"""Comparisons of 32 bytes at once, for kernels. Each gives a mask whose bit n speaks of byte `at + n`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streameval.kernels.internals import address_of
from streameval.kernels.jit import inlined

VECTOR_BYTES = 32

_VECTOR = ir.VectorType(ir.IntType(8), VECTOR_BYTES)


def _load(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    address = address_of(context, builder, array_type, array, at)
    return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=1)


def _repeat(builder: Any, byte: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), builder.trunc(byte, ir.IntType(8)), ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), VECTOR_BYTES)(None))


def _mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(VECTOR_BYTES)), ir.IntType(64))


def _between(_: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifted = builder.sub(_load(context, builder, data, *args[:2]), _repeat(builder, args[2]))
        span = _repeat(builder, builder.sub(args[3], args[2]))
        return _mask(builder, builder.icmp_unsigned("<=", shifted, span))

    return types.int64(data, types.int64, types.int64, types.int64), generate


def _different(_: Any, data: Any, at: Any, other: Any, other_at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ours, theirs = _load(context, builder, data, *args[:2]), _load(context, builder, other, *args[2:])
        return _mask(builder, builder.icmp_unsigned("!=", ours, theirs))

    return types.int64(data, types.int64, other, types.int64), generate


_unchecked_between = intrinsic(_between)
_unchecked_different = intrinsic(_different)


@inlined
def _check(data: Any, at: int) -> None:
    if not 0 <= at <= len(data) - VECTOR_BYTES:
        raise IndexError("vector load out of bounds")


@inlined
def bytes_between(data: Any, at: int, low: int, high: int) -> int:
    _check(data, at)
    mask: int = _unchecked_between(data, at, low, high)
    return mask


@inlined
def bytes_different(data: Any, at: int, other: Any, other_at: int) -> int:
    _check(data, at)
    _check(other, other_at)
    mask: int = _unchecked_different(data, at, other, other_at)
    return mask
