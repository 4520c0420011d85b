"""Tunes glibc's allocator. With another C library, these functions do nothing."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    """glibc gives each large buffer back to the kernel, and the next batch pays for its pages again."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """For now and then, so that what a backlog took is not held for good."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
