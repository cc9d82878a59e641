"""`@inline` functions, compiled for a GPU too.

There a thread has one lane, so lanes are plain float32 numbers. A function is taken as it is written, with other
meanings for the operations on lanes, and with float32 constants, or numba would widen each result to float64.
"""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import config

from evoframe.kernels import activations, lanes, memory

# The lanes of a row lie side by side. One spare puts the same lane of neighbouring rows in different memory banks.
DEVICE_ROW = lanes.WIDTH + 1
_ZERO, _NAN = np.float32(0), np.float32(math.nan)


def _if_less(left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return np.float32(then) if np.float32(left) < np.float32(right) else np.float32(otherwise)


def _store(array: Any, row: int, value: Any) -> None:
    array[np.uint64(row * DEVICE_ROW)] = value


def _put(array: Any, index: int, value: Any) -> None:
    array[np.uint64(index)] = value


# A lane buffer is a flat array that starts at the thread's lane. Unsigned indices need no check for a sign.
_ON_ONE_LANE: dict[Any, Callable[..., Any]] = {
    lanes.if_less: _if_less,
    lanes.maximum: lambda first, second: _if_less(first, second, second, first),
    lanes.minimum: lambda first, second: _if_less(second, first, second, first),
    lanes.magnitude: lambda value: abs(np.float32(value)),
    lanes.square_root: lambda value: np.float32(math.sqrt(value)),
    lanes.low_bits_as_exponent: lambda value: np.int32(np.float32(value).view(np.int32) << 23).view(np.float32),
    lanes.zeros_like: lambda array: _ZERO,
    lanes.load: lambda array, row: array[np.uint64(row * DEVICE_ROW)],
    lanes.store: _store,
    memory.item: lambda array, index: array[np.uint64(index)],
    memory.put: _put,
    activations.call_registered: lambda activation, column, value: _NAN,  # They are compiled for the CPU.
}


@cache
def for_device(function: Callable[..., Any]) -> Any:
    """A CUDA device function from one that is written for kernels, with all that it calls."""
    source: Any = _ON_ONE_LANE.get(function, function)
    names = {
        name: _translated(source.__globals__[name])
        for name in source.__code__.co_names
        if name in source.__globals__
    }
    code = source.__code__.replace(co_consts=tuple(map(_translated, source.__code__.co_consts)))
    return device_function(FunctionType(code, {"__name__": source.__module__, **names}))


def device_function(function: Callable[..., Any]) -> Any:
    """For what is written for the GPU alone. numba's simulator runs it as the Python that it is."""
    from numba import cuda

    return function if config.ENABLE_CUDASIM else cuda.jit(device=True, forceinline=True)(function)


def _translated(value: Any) -> Any:
    if type(value) is float:
        return np.float32(value)
    is_code = isinstance(value, FunctionType) or (callable(value) and value in _ON_ONE_LANE)
    return for_device(value) if is_code else value
