"""Class labels of any type, as class numbers."""

from contextlib import suppress
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.kernels import Array


def encode_labels(y: Any) -> tuple[Array, Array]:
    """The distinct labels, sorted if they can be, and each row's index among them."""
    column = _as_column(y)
    if column.dtype.kind == "O":
        try:
            distinct = list(dict.fromkeys(column))
        except TypeError as error:
            raise EvoframeError(f"y must hold labels, such as text or numbers, but has an {error}.") from None
        with suppress(TypeError):
            distinct = sorted(distinct)
        index = {label: number for number, label in enumerate(distinct)}
        labels, classes = np.fromiter(distinct, object), np.fromiter(map(index.get, column), np.intp)
    else:
        labels, classes = np.unique(column, return_inverse=True)
    for number, label in enumerate(labels):
        if _is_missing(label):
            raise EvoframeError(f"y has {label} in place of a label in row {np.argmax(classes == number)}.")
    return labels, classes


def _as_column(y: Any) -> Array:
    # NumPy would turn the list [1, "a"] into text, and a list of tuples into a matrix.
    if isinstance(y, list | tuple) and (len(kinds := set(map(type, y))) > 1 or kinds == {tuple}):
        return np.fromiter(y, object)
    try:
        column = np.asarray(y)
    except ValueError:
        raise EvoframeError("y must hold one label for each row, but its rows differ in length.") from None
    if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
        raise EvoframeError(f"y must hold one label for each row, but has the shape {column.shape}.")
    return column.reshape(-1).astype(object) if column.dtype.kind == "T" else column.reshape(-1)


def _is_missing(label: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA answers a comparison with NA.
    same = label == label
    return (
        label is None
        or (same is not True and same is not np.True_)
        or (isinstance(label, float | np.floating) and np.isinf(label))
    )
