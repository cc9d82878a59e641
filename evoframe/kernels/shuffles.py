"""Moves across lanes, eight at a time: totals and transposition."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple

from evoframe.kernels.compiler import Array, inline, intrinsic
from evoframe.kernels.lanes import WIDTH, adder, shuffle, vector_at
from evoframe.kernels.memory import address, item, put

EIGHT = 8

# Each round takes two shuffles of a pair of vectors. Moves within four lanes are the cheap ones.
_ROUNDS = (
    ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
)
# Totals take the same rounds on vectors of twice the length, which hold eight lanes of each of two terms.
_TOTAL_ROUNDS = (
    ([*range(8), *range(16, 24)], [*range(8, 16), *range(24, 32)]),
    *([[half + lane + (lane & 8) for half in (0, 8) for lane in lanes] for lanes in both] for both in _ROUNDS),
)
_LAST_ROUND = ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15])
# Transposition goes by strips of eight rows. Two rounds leave their columns in this order.
_COLUMNS = (0, 2, 1, 3)
_STRIP = len(_COLUMNS)


def _round(builder: Any, vectors: list[Any], lanes: list[int]) -> list[Any]:
    return [shuffle(builder, *pair, lanes) for pair in zip(vectors[::2], vectors[1::2], strict=True)]


def _data(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    return context.make_array(signature.args[position])(context, builder, arguments[position]).data


def _add_first(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> None:
    """Emit the addition of a vector's first lanes, for an intrinsic that takes (array, index, count, ...)."""
    width = vector.type.count
    integers = ir.VectorType(ir.IntType(32), width)
    count = builder.insert_element(integers(None), arguments[2], ir.IntType(32)(0))
    wanted = builder.icmp_signed("<", integers(list(range(width))), shuffle(builder, count, count, [0] * width))
    pointer = vector_at(builder, address(context, builder, signature, arguments), width)
    summed = adder(builder)(builder.load(pointer, align=4), builder.select(wanted, vector, vector.type(None)))
    builder.store(summed, pointer, align=4)


@intrinsic
def add_at(_: Any, array: Any, index: Any, count: Any, lanes: Any) -> Any:
    """Add the first `count` lanes to `array.flat[index:]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _add_first(context, builder, signature, arguments, arguments[3])

    return types.void(array, types.intp, types.int32, lanes), emit


@intrinsic
def add_totals(_: Any, array: Any, index: Any, count: Any, tile: Any) -> Any:
    """Add the totals of the first `count` of a tile's eight `folded` rows to `array.flat[index:]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        add, rows = adder(builder), map(ir.IntType(64), (0, 4, 1, 5, 2, 6, 3, 7))
        vectors = [builder.load(builder.gep(arguments[3], [row])) for row in rows]
        for one, other in _TOTAL_ROUNDS:
            vectors = list(map(add, _round(builder, vectors, one), _round(builder, vectors, other)))
        totals = add(*(shuffle(builder, vectors[0], vectors[0], lanes) for lanes in _LAST_ROUND))
        _add_first(context, builder, signature, arguments, totals)

    return types.void(array, types.intp, types.int32, tile), emit


@intrinsic
def _transpose_strip(_: Any, matrix: Any, starts: Any, column: Any, out: Any, first: Any) -> Any:
    """For i < 8 and j < 4, `out.flat[first + j * WIDTH + i] = matrix.flat[starts[i] + column + j]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, target = (_data(context, builder, signature, arguments, position) for position in (0, 3))
        data, target = builder.gep(data, [arguments[2]]), builder.gep(target, [arguments[4]])
        starts = [builder.gep(data, [start]) for start in unpack_tuple(builder, arguments[1])]
        rows = [builder.load(vector_at(builder, start, _STRIP), align=4) for start in starts]
        vectors = [shuffle(builder, rows[row], rows[row + _STRIP], list(range(EIGHT))) for row in range(_STRIP)]
        for one, other in _ROUNDS:
            vectors = _round(builder, vectors, one) + _round(builder, vectors, other)
        for place, vector in zip(_COLUMNS, vectors, strict=True):
            start = builder.gep(target, [ir.IntType(64)(place * WIDTH)])
            builder.store(vector, vector_at(builder, start, EIGHT), align=4)

    return types.void(matrix, types.UniTuple(types.intp, EIGHT), types.intp, out, types.intp), emit


@inline
def transpose_columns(matrix: Array, rows: Array, out: Array, first_slot: int) -> None:
    """`out[first_slot + column, lane] = matrix[rows[lane], column]`, one number at a time."""
    n_columns = matrix.shape[1]
    for column in range(n_columns):
        for lane in range(len(rows)):
            put(out, (first_slot + column) * WIDTH + lane, item(matrix, item(rows, lane) * n_columns + column))


@inline
def transpose(matrix: Array, rows: Array, out: Array, first_slot: int) -> None:
    """As `transpose_columns`, but in strips if it can. Further lanes may get the last row again."""
    n_columns, last = matrix.shape[1], len(rows) - 1
    if n_columns < _STRIP:
        transpose_columns(matrix, rows, out, first_slot)
        return
    for lane in range(0, len(rows), EIGHT):
        starts = (
            item(rows, lane) * n_columns,
            item(rows, min(lane + 1, last)) * n_columns,
            item(rows, min(lane + 2, last)) * n_columns,
            item(rows, min(lane + 3, last)) * n_columns,
            item(rows, min(lane + 4, last)) * n_columns,
            item(rows, min(lane + 5, last)) * n_columns,
            item(rows, min(lane + 6, last)) * n_columns,
            item(rows, min(lane + 7, last)) * n_columns,
        )
        for strip in range(0, n_columns, _STRIP):
            column = min(strip, n_columns - _STRIP)  # The last strip may overlap the one before.
            _transpose_strip(matrix, starts, column, out, (first_slot + column) * WIDTH + lane)
