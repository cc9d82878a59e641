"""Users' array-likes, as arrays of numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError
from evoframe.kernels import Array

_FLOAT64 = np.dtype(np.float64)


def as_numbers(name: str, values: ArrayLike) -> Array:
    """A contiguous, writable float64 array, which is `values` itself where that is one already."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        return array if array.dtype == _FLOAT64 and array.flags.carray else array.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise EvoframeError(f"{name} must be a rectangular array of real numbers: {error}") from None


def require_finite(name: str, matrix: Array, fault: str = "NaN or an infinite value") -> None:
    if not (finite := np.isfinite(matrix)).all():
        row, column = np.argwhere(~finite)[0]
        raise EvoframeError(f"{name} has {fault} in row {row}, column {column}.")


def column_names(rows: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, or of the values in one of its rows, if all are text."""
    names = getattr(rows, "columns", getattr(rows, "index", None))
    if isinstance(names, Iterable) and all(isinstance(name, str) for name in names):
        return tuple(map(str, names))
    return None
