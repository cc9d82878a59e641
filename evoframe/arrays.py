"""Users' array-likes, as arrays of numbers."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError
from evoframe.kernels import Array

_FLOAT64 = np.dtype(np.float64)
VALUES_IN_A_BLOCK = 2**18


class PickedRows:
    """`matrix[rows]`, of which only the slices that are asked for are ever made."""

    ndim = 2

    def __init__(self, matrix: "Matrix", rows: Array) -> None:
        self._matrix, self._rows = matrix, rows
        self.shape: tuple[int, int] = len(rows), matrix.shape[1]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: slice | Array) -> Array:
        return self._matrix[self._rows[rows]]


Matrix: TypeAlias = Array | PickedRows


def as_numbers(name: str, values: ArrayLike) -> Array:
    """A contiguous, writable float64 array, which is `values` itself where that is one already."""
    try:
        array = np.asarray(values)
        if array.dtype == _FLOAT64 and array.flags.carray:
            return array
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        return array.astype(_FLOAT64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise EvoframeError(f"{name} must be a rectangular array of real numbers: {error}") from None


def as_stored(name: str, values: ArrayLike | PickedRows) -> Matrix:
    """As `as_numbers`, but real numbers of any type and layout are not copied. Read them with `blocks`."""
    if isinstance(values, PickedRows):
        return values
    if hasattr(values, "__array__") and (array := np.asarray(values)).dtype.kind in "biuf":
        return array
    return as_numbers(name, values)


def block_slices(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of a matrix's rows that are small enough to copy, and to work through between two looks at Ctrl-C."""
    step = max(1, VALUES_IN_A_BLOCK // max(1, shape[1]))
    return (slice(first, first + step) for first in range(0, shape[0], step))


def blocks(matrix: Matrix) -> Iterator[tuple[slice, Array]]:
    """Each run of rows, with its values as a contiguous float64 array."""
    return ((rows, np.ascontiguousarray(matrix[rows], np.float64)) for rows in block_slices(matrix.shape))


def require_finite(name: str, matrix: Matrix, fault: str = "NaN or an infinite value") -> None:
    for rows in block_slices(matrix.shape):
        if not (finite := np.isfinite(matrix[rows])).all():
            row, column = np.argwhere(~finite)[0]
            raise EvoframeError(f"{name} has {fault} in row {rows.start + row}, column {column}.")


def as_weights(sample_weight: ArrayLike, n_rows: int) -> Array:
    """One finite weight for each row: none below zero, and some above."""
    weights = as_numbers("sample_weight", sample_weight)
    if weights.shape != (n_rows,):
        raise EvoframeError(f"sample_weight must have one number for each of {n_rows} rows, not {weights.shape}.")
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        row = valid.argmin()
        raise EvoframeError(f"sample_weight must be finite and not negative, but has {weights[row]} in row {row}.")
    if not weights.any():
        raise EvoframeError("sample_weight is zero in every row. At least one weight must be above zero.")
    return weights


def column_names(rows: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, or of the values in one of its rows, if all are text."""
    names = getattr(rows, "columns", getattr(rows, "index", None))
    if isinstance(names, Iterable) and all(isinstance(name, str) for name in names):
        return tuple(map(str, names))
    return None
