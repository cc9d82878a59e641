"""A vector of float32 for kernels, with one sample in each lane.

numba vectorises neither short loops nor `exp`. With samples side by side, one kernel serves any graph, and
LLVM splits the vector into whatever registers the processor has.

A row of a `lane_buffer` loads as `WIDTH` lanes, and an element of a flat array as one lane, so the same
source serves a batch and a single observation. Arithmetic mixes lanes with plain numbers.
"""

import operator
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from evoframe.kernels.compiler import Array, inline, intrinsic
from evoframe.kernels.memory import address

WIDTH, HALF = 32, 16
_CACHE_LINE = 64
_FUSE = ("contract",)

Lanes: TypeAlias = Any


def lane_buffer(rows: int) -> Array:
    """Zeros of shape (rows, WIDTH), aligned so that no load straddles two cache lines."""
    raw = np.zeros(4 * rows * WIDTH + _CACHE_LINE, np.uint8)
    return np.ndarray((rows, WIDTH), np.float32, raw, -raw.ctypes.data % _CACHE_LINE)


def lane_buffers(*rows: int) -> list[Array]:
    """Several, one after the other in memory."""
    ends = [0, *accumulate(rows)]
    whole = lane_buffer(ends[-1])
    return [whole[first:end] for first, end in pairwise(ends)]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes({width})")
        self.width = width


def _vector(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind.width)))


def _lanes_of(array: Any) -> _LanesType:
    return _LanesType(WIDTH if array.ndim == 2 else 1)


def _lanes_among(*kinds: Any) -> _LanesType | None:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _widen(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, _LanesType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(_vector(1)(None), number, ir.IntType(32)(0))
    return shuffle(builder, single, single, [0] * width)


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments as vectors: a plain number is repeated in every lane."""
    width = signature.return_type.width
    return [_widen(context, builder, *each, width) for each in zip(arguments, signature.args, strict=True)]


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*_operands(context, builder, signature, arguments), flags=_FUSE)

    type_callable(function)(lambda _: lambda left, right: _lanes_among(left, right))
    lower_builtin(function, _LanesType, _LanesType)(emit)
    lower_builtin(function, _LanesType, types.Number)(emit)
    lower_builtin(function, types.Number, _LanesType)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, "i" + _name), _instruction)


def _lanewise(build: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of an intrinsic that is `build(builder, *vectors)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *_operands(context, builder, signature, arguments))

    result = _lanes_among(*kinds)
    return result and (result(*kinds), emit)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{kind.count}f32")
    return builder.call(function, vectors)


def _if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""
    return _lanewise(_if_less, left, right, then, otherwise)


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    """The larger in each lane, or `first` where either is NaN."""
    return _lanewise(lambda builder, a, b: _if_less(builder, a, b, b, a), first, second)


@intrinsic
def minimum(_: Any, first: Any, second: Any) -> Any:
    """The smaller in each lane, or `first` where either is NaN."""
    return _lanewise(lambda builder, a, b: _if_less(builder, b, a, b, a), first, second)


@intrinsic
def magnitude(_: Any, lanes: Any) -> Any:
    return _lanewise(lambda builder, vector: _call(builder, "fabs", vector), lanes)


@intrinsic
def square_root(_: Any, lanes: Any) -> Any:
    return _lanewise(lambda builder, vector: _call(builder, "sqrt", vector), lanes)


@intrinsic
def low_bits_as_exponent(_: Any, lanes: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of these."""

    def build(builder: Any, vector: Any) -> Any:
        integers = ir.VectorType(ir.IntType(32), lanes.width)
        shifted = builder.shl(builder.bitcast(vector, integers), integers([23] * lanes.width))
        return builder.bitcast(shifted, vector.type)

    return _lanewise(build, lanes)


@intrinsic
def zeros_like(_: Any, array: Any) -> Any:
    """Zero, in as many lanes as `array` loads."""
    lanes = _lanes_of(array)
    return lanes(array), lambda *_: _vector(lanes.width)(None)


@intrinsic
def repeated(_: Any, array: Any, number: Any) -> Any:
    """The number, in as many lanes as `array` loads."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _widen(context, builder, arguments[1], number, signature.return_type.width)

    return _lanes_of(array)(array, number), emit


@intrinsic
def half_zeros(_: Any) -> Any:
    return _LanesType(HALF)(), lambda *_: _vector(HALF)(None)


@intrinsic
def as_many(_: Any, like: Any, lanes: Any) -> Any:
    """The first lanes, as many as `like` has."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return shuffle(builder, arguments[1], arguments[1], list(range(like.width)))

    return like(like, lanes), emit


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ..., WIDTH - 1."""
    return _LanesType(WIDTH)(), lambda *_: _vector(WIDTH)([float(lane) for lane in range(WIDTH)])


def vector_at(builder: Any, start: Any, width: int) -> Any:
    """Emit a pointer to the vector that begins at this address."""
    return builder.bitcast(start, _vector(width).as_pointer())


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, width: int) -> Any:
    return vector_at(builder, address(context, builder, signature, arguments, width), width)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    lanes = _lanes_of(array)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, lanes.width), align=4)

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    lanes = _lanes_of(array)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments, lanes.width), align=4)

    return types.void(array, types.intp, lanes), emit


def _narrow(builder: Any, vector: Any, width: int, combine: Callable[..., Any]) -> Any:
    """Emit the combination of a vector's halves, again and again until it has this width."""
    while (half := vector.type.count // 2) >= width:
        vector = combine(*(shuffle(builder, vector, vector, list(range(at, at + half))) for at in (0, half)))
    return vector


def adder(builder: Any) -> Callable[..., Any]:
    return lambda first, second: builder.fadd(first, second, flags=_FUSE)


def _reduction(lanes: Any, combiner: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = _narrow(builder, arguments[0], 1, combiner(builder))
        return builder.extract_element(single, ir.IntType(32)(0))

    return types.float32(lanes), emit


@intrinsic
def folded(_: Any, lanes: Any) -> Any:
    """The sum of the two halves."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _narrow(builder, arguments[0], HALF, adder(builder))

    return _LanesType(HALF)(lanes), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    return _reduction(lanes, adder)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    return _reduction(lanes, lambda builder: lambda a, b: _if_less(builder, a, b, b, a))


@inline
def used(count: int, lanes: Lanes) -> Lanes:
    """Zero in all but the first `count` lanes."""
    return if_less(lane_numbers(), count, lanes, 0.0)
