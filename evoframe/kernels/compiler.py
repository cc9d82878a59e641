"""The two decorators through which all compiled code goes."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from numba import extending, njit
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without numba's runtime nothing is reference counted and nothing can be allocated: callers pass buffers in.
# Of the fast-math flags only fused multiply-adds are allowed, so NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}

_HOST_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).digest()


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where possible.

    The cache follows edits to the function's own file and to `evoframe.kernels`, but to no other file.
    """
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # No writable folder, or no source file: every process compiles for itself.
        return dispatcher
    # numba watches only the kernel's own file, and would run stale callees after an upgrade.
    index = dispatcher._cache._cache_file
    index._source_stamp = (index._source_stamp, _HOST_DIGEST)
    return dispatcher


def inline(function: _Function) -> _Function:
    """Make a function callable from kernels, into which it is inlined."""
    return extending.register_jitable(forceinline=True, **_OPTIONS)(function)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """numba's `intrinsic`, with a type that mypy can follow."""
    return extending.intrinsic(function)
