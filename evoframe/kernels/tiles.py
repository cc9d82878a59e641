"""A tile: the running sums of 2, 4 or 8 rows of a matrix product, which stay in registers and share each load."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from evoframe.kernels.compiler import inline, intrinsic

Tile: TypeAlias = Any


@cache
def tallest_tile() -> tuple[int, ...]:
    """A place for each sum of `WIDTH` lanes that the registers have room for. It changes the speed, and no result.

    A tuple's length is part of its type, so taller tiles are left out. Even unused, they take others' registers.
    """
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return (0,) * (8 if "+avx512f" in features else 2)


@intrinsic
def new_tile(_: Any, like: Any) -> Any:
    """Room on the calling kernel's stack for eight sums of as many lanes as `like` has."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(like), size=8)

    return types.CPointer(like)(like), emit


@inline
def for_each_row(height: int, action: Callable[..., None], *arguments: Any) -> None:
    """`action(row, *arguments)`, for a height that is a constant. LLVM would not unroll a loop of this size."""
    action(0, *arguments)
    action(1, *arguments)
    if height >= 4:
        action(2, *arguments)
        action(3, *arguments)
    if height >= 8:
        action(4, *arguments)
        action(5, *arguments)
        action(6, *arguments)
        action(7, *arguments)
