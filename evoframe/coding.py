"""What stands between a user's values and a network's: scaling, softmax and labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evoframe.arrays import Matrix, as_numbers, blocks, column_names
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
    n_outputs: int = field(init=False)  # Stored, since every step of a network asks for it.

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_outputs", len(self.scaling) - self.n_inputs)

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
            if outputs.ndim == 1 and not self.softmax:  # NumPy is slow on a single number.
                return self.labels[int(outputs.item(0) > 0.5)]
            return self.labels[outputs.argmax(-1) if self.softmax else (outputs[..., 0] > 0.5).astype(np.intp)]
        outputs = outputs.astype(np.float32) if self.single_precision else outputs
        return outputs.take(0, axis=-1) if self.flat_target else outputs


def no_scaling(n_columns: int) -> Array:
    return np.array([(0.0, 1.0)] * n_columns)


def standard_scaling(columns: Matrix, weights: Array | None = None) -> Array:
    """Each column's mean and standard deviation, by positive weights. A constant column is only moved to zero."""
    ends = np.array([(block.min(axis=0), block.max(axis=0)) for _, block in blocks(columns)])
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    varies = low < high
    peak = np.where(varies, np.maximum(-low, high), 1.0)  # Squares of the values themselves could overflow.

    def moment(centre: Array | float, power: int) -> Array:
        sums = np.zeros(len(peak))
        for rows, block in blocks(columns):
            terms = (block / peak * varies - centre) ** power
            sums += (terms if weights is None else terms * weights[rows, np.newaxis]).sum(axis=0)
        return sums / (len(columns) if weights is None else weights.sum())

    mean = moment(0.0, 1)
    deviation = np.maximum(np.sqrt(moment(mean, 2)) * peak, np.finfo(np.float64).smallest_subnormal)
    return np.column_stack([np.where(varies, mean * peak, low), np.where(varies, deviation, 1.0)])
