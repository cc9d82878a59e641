"""Random numbers for kernels: SplitMix64 (Steele, Lea and Flood 2014), with one stream for each row.

A NumPy generator costs microseconds to make and to pass in, and would tie a result to the order of the work.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils

from evoframe.kernels.compiler import inline, intrinsic

Stream: TypeAlias = Any

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Noise(NamedTuple):
    """Centred on zero: normal with deviation `scale`, or uniform between `-scale` and `scale`."""

    scale: float
    normal: bool


@intrinsic
def new_stream(_: Any) -> Any:
    """A stream on the stack of the calling kernel, which must `restart` it and must not return it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.uint64), zfill=True)

    return types.CPointer(types.uint64)(), emit


@inline
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def restart(stream: Stream, seed: int, row: int) -> None:
    stream[0] = scramble(np.uint64(seed) + np.uint64(row) * _GOLDEN)


@inline
def skip(stream: Stream, count: int) -> None:
    """Pass over this many draws of `below` or `uniform`."""
    stream[0] += np.uint64(count) * _GOLDEN


@inline
def _bits(stream: Stream) -> np.uint64:
    skip(stream, 1)
    return scramble(stream[0])


@inline
def uniform(stream: Stream) -> float:
    """From 0 up to, but never, 1."""
    return float(np.int64(_bits(stream) >> np.uint64(11))) * 2.0**-53


@inline
def below(stream: Stream, count: int) -> int:
    """A whole number from 0 to `count - 1`, for counts under 2**32."""
    return int(np.int64(((_bits(stream) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)))


@inline
def draw(stream: Stream, noise: Noise) -> float:
    value = 2.0 * uniform(stream) - 1.0
    while noise.normal:  # Marsaglia's polar method
        radius = value * value + (2.0 * uniform(stream) - 1.0) ** 2
        if 0.0 < radius < 1.0:
            return noise.scale * value * math.sqrt(-2.0 * math.log(radius) / radius)
        value = 2.0 * uniform(stream) - 1.0
    return noise.scale * value
