"""
Tells Numba's cache about the other files that a kernel is compiled from.

A kernel has imported helpers and constants compiled into it, but the cache looks only at the kernel's own
file. So each kernel's name ends in a digest of all that its module imported. Without that, an upgrade could
run stale code.
"""

import sys
import zlib
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np


@cache
def dependency_digest(module_name: str) -> int:
    """Of the module's source, its constants, and each module of its package that it imports from."""
    module, package = sys.modules[module_name], module_name.partition(".")[0]
    digest = zlib.crc32(Path(str(module.__file__)).read_bytes())
    for name, value in list(vars(module).items()):
        origin = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
        if name.startswith("__") or origin == module_name:
            continue
        if origin.partition(".")[0] == package and not hasattr(sys.modules[origin], "__path__"):
            digest = zlib.crc32(dependency_digest(origin).to_bytes(4), digest)
        elif isinstance(value, int | float | str | bytes | tuple | np.dtype | np.generic):
            digest = zlib.crc32(repr(value).encode(), digest)
        elif isinstance(value, np.ndarray):
            digest = zlib.crc32(value.tobytes(), digest)
    return digest
