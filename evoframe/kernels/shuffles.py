"""Moves across lanes, in squares of eight by eight: totals and transposition."""

from typing import Any

from numba import types

from evoframe.kernels.compiler import Array, inline, intrinsic
from evoframe.kernels.lanes import WIDTH, adder, narrow, shuffle, vector_at
from evoframe.kernels.memory import item, put

EIGHT = 8

# Each round takes two shuffles of a pair of vectors. Moves within four lanes are the cheap ones.
_ROUNDS = (
    ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
)
# Where the rounds of a transposition leave each column.
_COLUMNS = (0, 2, 1, 3, 4, 6, 5, 7)


def _round(builder: Any, vectors: list[Any], lanes: list[int]) -> list[Any]:
    return [shuffle(builder, *pair, lanes) for pair in zip(vectors[::2], vectors[1::2], strict=True)]


def _data(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    return context.make_array(signature.args[position])(context, builder, arguments[position]).data


def _eight_at(builder: Any, data: Any, index: Any, stride: int, offset: int = 0) -> Any:
    start = builder.add(builder.mul(index, index.type(stride)), index.type(offset))
    return vector_at(builder, builder.gep(data, [start]), EIGHT)


def _add_to(builder: Any, start: Any, vector: Any) -> None:
    pointer = vector_at(builder, start, vector.type.count)
    builder.store(adder(builder)(builder.load(pointer, align=4), vector), pointer, align=4)


@intrinsic
def add_at(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Add the lanes to `array.flat[index:]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _add_to(
            builder, builder.gep(_data(context, builder, signature, arguments, 0), [arguments[1]]), arguments[2]
        )

    return types.void(array, types.intp, lanes), emit


@intrinsic
def store_folded(_: Any, folded: Any, index: Any, lanes: Any) -> Any:
    """Set `folded.flat[8 * index:][:8]` to eight numbers with the same total as the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _eight_at(builder, _data(context, builder, signature, arguments, 0), arguments[1], EIGHT)
        builder.store(narrow(builder, arguments[2], EIGHT, adder(builder)), pointer, align=4)

    return types.void(folded, types.intp, lanes), emit


@intrinsic
def add_totals(_: Any, array: Any, index: Any, folded: Any, first: Any) -> Any:
    """Add the totals of eight folded vectors, from `first` on, to `array.flat[index:]`. They share shuffles."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, data = (_data(context, builder, signature, arguments, position) for position in (0, 2))
        pointers = [_eight_at(builder, data, arguments[3], EIGHT, EIGHT * row) for row in range(EIGHT)]
        vectors = [builder.load(pointer, align=4) for pointer in pointers]
        for one, other in _ROUNDS:
            vectors = list(map(adder(builder), _round(builder, vectors, one), _round(builder, vectors, other)))
        _add_to(builder, builder.gep(out, [arguments[1]]), vectors[0])

    return types.void(array, types.intp, folded, types.intp), emit


@intrinsic
def _transpose_square(_: Any, matrix: Any, starts: Any, column: Any, out: Any, first: Any) -> Any:
    """For i and j below eight, `out.flat[first + j * WIDTH + i] = matrix.flat[starts[i] + column + j]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, target = (_data(context, builder, signature, arguments, position) for position in (0, 3))
        indices = [builder.add(builder.extract_value(arguments[1], row), arguments[2]) for row in range(EIGHT)]
        vectors = [builder.load(_eight_at(builder, data, index, 1), align=4) for index in indices]
        for one, other in _ROUNDS:
            vectors = _round(builder, vectors, one) + _round(builder, vectors, other)
        for place, vector in zip(_COLUMNS, vectors, strict=True):
            builder.store(vector, _eight_at(builder, target, arguments[4], 1, place * WIDTH), align=4)

    return types.void(matrix, types.UniTuple(types.intp, EIGHT), types.intp, out, types.intp), emit


@inline
def transpose_columns(matrix: Array, rows: Array, first_column: int, out: Array, first_slot: int) -> None:
    """`out[first_slot + column, lane] = matrix[rows[lane], column]`, one number at a time."""
    n_columns = matrix.shape[1]
    for column in range(first_column, n_columns):
        for lane in range(len(rows)):
            put(out, (first_slot + column) * WIDTH + lane, item(matrix, item(rows, lane) * n_columns + column))


@inline
def transpose(matrix: Array, rows: Array, out: Array, first_slot: int) -> None:
    """As `transpose_columns` for all columns, but mostly in squares. Further lanes may get the last row again."""
    n_columns, last = matrix.shape[1], len(rows) - 1
    n_squared = n_columns - n_columns % EIGHT
    for lane in range(0, len(rows) if n_squared else 0, EIGHT):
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
        for column in range(0, n_squared, EIGHT):
            _transpose_square(matrix, starts, column, out, (first_slot + column) * WIDTH + lane)
    transpose_columns(matrix, rows, n_squared, out, first_slot)
