"""What stands between a user's values and a network's: scaling, softmax and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evoframe.arrays import as_numbers, column_names
from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.plugin_settings import brief


@dataclass(frozen=True, eq=False)
class Coding:
    """An input enters as `(value - offset) / scale`, and an output leaves as `value * scale + offset`."""

    n_inputs: int
    scaling: Array  # float64, (inputs + outputs, 2): offset, scale
    softmax: bool = False
    labels: Array | None = None
    flat_target: bool = False  # `predict` drops the axis of the single output.
    input_names: tuple[str, ...] | None = None
    single_precision: bool = False  # `predict` gives float32, as most action spaces want.

    @property
    def n_outputs(self) -> int:
        return len(self.scaling) - self.n_inputs

    def inputs(self, rows: Any) -> Array:
        """Rows as numbers. Where both they and the inputs have names, columns go by name."""
        names = self.input_names and column_names(rows)
        if self.input_names and names and names != self.input_names:
            present = set(names)
            if missing := [name for name in self.input_names if name not in present]:
                raise EvoframeError(f"The input lacks the columns {brief(missing)}. It has {brief(list(names))}.")
            rows = rows[list(self.input_names)]
        return as_numbers("The input", rows)

    def predictions(self, outputs: Array) -> Array:
        """Labels or values from outputs, whose last axis is the outputs of one row."""
        if self.labels is not None:
            return self.labels[outputs.argmax(-1) if self.softmax else (outputs[..., 0] > 0.5).astype(np.intp)]
        outputs = outputs.astype(np.float32) if self.single_precision else outputs
        return outputs.take(0, axis=-1) if self.flat_target else outputs


def no_scaling(n_columns: int) -> Array:
    return np.tile([0.0, 1.0], (n_columns, 1))


def standard_scaling(columns: Array) -> Array:
    """Each column's mean and standard deviation. A constant column is only moved to zero."""
    low, high = columns.min(axis=0), columns.max(axis=0)
    varies = low < high
    peak = np.where(varies, np.maximum(-low, high), 1.0)  # Squares of the values themselves could overflow.
    reduced = columns / peak * varies
    offset = np.where(varies, reduced.mean(axis=0) * peak, low)
    deviation = np.maximum(reduced.std(axis=0) * peak, np.finfo(np.float64).smallest_subnormal)
    return np.column_stack([offset, np.where(varies, deviation, 1.0)])
