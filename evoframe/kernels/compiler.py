"""The two decorators through which all compiled code goes."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from numba import extending, njit
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without numba's runtime nothing is reference counted and nothing can be allocated: callers pass buffers in.
# Of the fast-math flags only fused multiply-adds are allowed, so NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _digest(package: str) -> bytes:
    """Of the files from which a package's kernels could inline code."""
    folders = [Path(folder) for folder in getattr(sys.modules.get(package), "__path__", ())]
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(text for text in sources if re.search(b"@inline|@intrinsic", text))).digest()


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where possible.

    The cache follows edits to the function's file, and to files with `@inline` code in its package and evoframe.
    """
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # No writable folder, or no source file: every process compiles for itself.
        return dispatcher
    # numba watches only the kernel's own file, and would run stale callees after an upgrade.
    index = dispatcher._cache._cache_file
    index._source_stamp = (index._source_stamp, _digest("evoframe"), _digest(function.__module__.partition(".")[0]))
    return dispatcher


def inline(function: _Function) -> _Function:
    """Make a function callable from kernels, into which it is inlined."""
    return extending.register_jitable(forceinline=True, **_OPTIONS)(function)


def bind(compiled: Any, *arguments: Any) -> Callable[[], Any]:
    """A kernel with its arguments fixed, which saves numba working out their types at each call."""
    if len(compiled.overloads) != 1:  # Not loaded yet, or it has more than the one signature that it should.
        return partial(compiled, *arguments)
    return partial(next(iter(compiled.overloads.values())).entry_point, *arguments)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """numba's `intrinsic`, with a type that mypy can follow."""
    return extending.intrinsic(function)
