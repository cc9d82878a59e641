"""A network exported by evoframe. This file needs only NumPy.

Import `network` from it, and call `network(rows)`, `network.predict(rows)`, `network.step(observation)` or
`network.reset()`. `copy.copy(network)` has a recurrent state of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
# Values are kept in blocks of columns: the scaled inputs, the state of the step before, each layer in turn, and
# the unscaled outputs. A read is a block's number and some of its columns, or None for all.
Read = tuple[int, list[int] | None]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda x: x,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sine": np.sin,
    "gaussian": lambda x: np.exp(-x * x),
    "abs": np.abs,
}
ROWS_AT_ONCE = 1024


class Product(NamedTuple):
    """Nodes that are computed together: `activation(gain * (bias + what is read @ weights))`."""

    reads: list[Read]
    activation: str
    gain: Array
    bias: Array
    weights: Array  # (columns read, nodes)


@dataclass(eq=False, repr=False)
class Network:
    input_names: list[str] | None
    labels: Array | None
    input_scaling: Array  # An offset and a scale for each input
    output_scaling: Array
    softmax: bool
    flat_target: bool  # `predict` drops the axis of the single output.
    single_precision: bool  # `predict` gives float32.
    output_columns: list[int] | None  # Where each output is in the last layer, unless they are in order
    remembered: list[Read]  # The next step's state
    state_size: int
    layers: list[list[Product]]
    _state: Array | None = field(default=None, init=False)

    def __call__(self, rows: ArrayLike) -> Array:
        """Outputs of shape (rows, outputs), or a flat array for one flat row. Each row starts from a reset."""
        values = self._numbers(rows, dimensions=(1, 2))
        matrix = np.atleast_2d(values)
        outputs = np.empty((len(matrix), len(self.output_scaling)))
        for first in range(0, len(matrix), ROWS_AT_ONCE):
            part = slice(first, first + ROWS_AT_ONCE)
            outputs[part] = self._forward(matrix[part], None)[0]
        return outputs if values.ndim == 2 else outputs[0]

    def predict(self, rows: ArrayLike) -> Any:
        """A classifier's labels, or else values, in the shape in which the task's targets came."""
        outputs = self(rows)
        if self.labels is not None:
            return self.labels[outputs.argmax(-1) if self.softmax else (outputs[..., 0] > 0.5).astype(int)]
        outputs = outputs.astype(np.float32) if self.single_precision else outputs
        return outputs.take(0, axis=-1) if self.flat_target else outputs

    def step(self, observation: ArrayLike) -> Array:
        """The flat array of outputs for one observation. Recurrent state is kept until `reset`."""
        outputs, self._state = self._forward(self._numbers(observation, dimensions=(1,))[np.newaxis], self._state)
        return outputs[0]

    def reset(self) -> None:
        """Forget the recurrent state."""
        self._state = None

    def _numbers(self, rows: Any, dimensions: tuple[int, ...]) -> Array:
        """Where both a data frame, or one of its rows, and the inputs have names, columns go by name."""
        names: Any = getattr(rows, "columns", getattr(rows, "index", None))
        named = np.iterable(names) and all(isinstance(name, str) for name in names)
        if self.input_names and named and list(names) != self.input_names:
            if missing := [name for name in self.input_names if name not in names]:
                raise ValueError(f"The input lacks the columns {missing}.")
            rows = rows[self.input_names]
        values, n_inputs = np.asarray(rows), len(self.input_scaling)
        if values.dtype.kind in "cmM":
            raise ValueError(f"The input must hold real numbers, not {values.dtype}.")
        if values.ndim not in dimensions or values.shape[-1] != n_inputs:
            raise ValueError(f"The network takes {n_inputs} inputs a row, but got shape {values.shape}.")
        return values

    def _forward(self, rows: Array, state: Array | None) -> tuple[Array, Array | None]:
        with np.errstate(over="ignore", under="ignore"):
            offset, scale = self.input_scaling.T
            inputs = ((rows.astype(np.float64) - offset) / scale).astype(np.float32)
            if not np.isfinite(inputs).all():
                raise ValueError("The input holds NaN, an infinite value or one too large for float32.")
            blocks = [inputs, np.zeros((len(rows), self.state_size), np.float32) if state is None else state]
            for layer in self.layers:
                blocks.append(join([compute(product, blocks) for product in layer]))
            outputs = read([(-1, self.output_columns)], blocks)
            if self.softmax:
                outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
                outputs /= outputs.sum(axis=1, keepdims=True)
            blocks.append(outputs)
            offset, scale = self.output_scaling.T
            return outputs * scale + offset, read(self.remembered, blocks) if self.remembered else None


def compute(product: Product, blocks: list[Array]) -> Array:
    sums = read(product.reads, blocks) @ product.weights + product.bias
    return ACTIVATIONS[product.activation](product.gain * sums)


def read(reads: list[Read], blocks: list[Array]) -> Array:
    return join([blocks[at] if columns is None else blocks[at].take(columns, axis=1) for at, columns in reads])


def join(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def matrix(text: str, dtype: str = "float32") -> Array:
    """A row from each line. Python would take far longer to compile as many literals."""
    return np.array([line.split() for line in text.strip().splitlines()], dtype)


def vector(text: str) -> Array:
    return matrix(text)[0]
