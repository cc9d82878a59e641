"""The decorators through which all compiled code goes."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from numba import config, extending, njit, typeof
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

from evoframe.kernels.inlining import InlinedOnly

Array: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without numba's runtime nothing is reference counted and nothing can be allocated: callers pass buffers in.
# Of the fast-math flags only fused multiply-adds are allowed, so NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first imports all that it can compile, and SciPy with it, which takes half a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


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
    return _cached(function, nogil=True)


def kernel_with_gil(function: Callable[..., Any]) -> Any:
    """As `kernel`, for a short call that reads Python's objects."""
    return _cached(function, nogil=False)


def _cached(function: Callable[..., Any], nogil: bool) -> Any:
    dispatcher = njit(nogil=nogil, **_OPTIONS)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # No writable folder, or no source file: every process compiles for itself.
        return dispatcher
    # numba watches only the kernel's own file, and would run stale callees after an upgrade.
    index = dispatcher._cache._cache_file
    index._source_stamp = (index._source_stamp, _digest("evoframe"), _digest(function.__module__.partition(".")[0]))
    return dispatcher


def fixed_kernel(function: _Function) -> _Function:
    """As `kernel`, but compiled for the types of its first call, which are never looked at again.

    Working them out costs more than a small population takes. Callers must always pass arrays of the same dtype,
    dimensions and layout. With NUMBA_BOUNDSCHECK=1, every call is held to that.
    """
    dispatcher: Any = kernel(function)
    entry_point, seen = None, set[str]()

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        entry_point = entry_point or dispatcher.compile(tuple(map(typeof, arguments)))
        return entry_point(*arguments)

    @wraps(function)
    def checked_call(*arguments: Any) -> Any:
        seen.add(", ".join(typeof(argument).name for argument in arguments).replace("readonly ", ""))
        if len(seen) > 1:
            raise TypeError(f"{function.__name__} was called with different types: {seen}")
        return dispatcher(*arguments)

    return checked_call if config.BOUNDSCHECK else call  # type: ignore[return-value]


def inline(function: _Function) -> _Function:
    """Make a function callable from kernels, into which it is inlined."""
    return extending.register_jitable(forceinline=True, pipeline_class=InlinedOnly, **_OPTIONS)(function)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """numba's `intrinsic`, with a type that mypy can follow."""
    return extending.intrinsic(function)
