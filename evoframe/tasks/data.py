"""Tasks made of rows and targets."""

import copy
import zlib
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import (
    Matrix,
    PickedRows,
    as_numbers,
    as_stored,
    as_weights,
    blocks,
    column_names,
    require_finite,
)
from evoframe.coding import Coding, no_scaling, standard_scaling
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.kernels import WIDTH, Array, Programs, Table
from evoframe.kernels.activity import measure_activity
from evoframe.kernels.losses import mean_losses
from evoframe.plugin_settings import Between, checked
from evoframe.tasks.base import Scores, Task
from evoframe.tasks.labels import encode_labels

_Share: TypeAlias = Literal["auto"] | Annotated[float, Between(0, 0.9)]

_AUTO_SHARE, _AUTO_MOST_HELD_OUT = 0.2, 10_000
# A few labelled rows are often a truth table, of which none can be spared. Measurements soon overfit.
_ENOUGH_TO_CLASSIFY, _ENOUGH_TO_REGRESS = 100, 25
_ROWS_FOR_ACTIVITY = 1024
_MOST_FRACTIONAL_LABELS = 20
_WIDEST_SPREAD = 1e150
_ALIKE = np.zeros(0, np.float32)


class DataTask(Task):
    """Trainers fit `training`. Fitness is the loss on `selection`: the held-out rows, or all if none are."""

    kind = "data"
    training: Table
    selection: Table
    _fitness_unit = 1.0

    @cached_property
    def fingerprint(self) -> int:
        checksum, table = zlib.crc32(self.fitness_name.encode()), self.selection
        weights = table.row_weights, self.training.row_weights
        for array in (table.inputs, table.targets, table.rows, table.importance, self.coding.scaling, *weights):
            checksum = zlib.crc32(array.data, checksum)
        return checksum

    def score(self, programs: Programs, seed: int) -> Scores:
        return Scores.unsolved(mean_losses(programs, self.selection)[0] * self._fitness_unit)

    def losses(self, programs: Programs, seed: int) -> Array:
        return mean_losses(programs, self.training)[0]

    def activity(self, genomes: Genomes) -> tuple[Array, Array]:
        rows = self.training.rows
        sample = rows[:: -(-len(rows) // _ROWS_FOR_ACTIVITY)].copy()
        return measure_activity(genomes.genes, self.training._replace(rows=sample))

    def work(self, genomes: Genomes, training: bool = False) -> float:
        passes = 3 * len(self.training.rows) if training else len(self.selection.rows)  # A gradient takes three.
        return max(WIDTH, passes) * (len(genomes.genes.nodes) + len(genomes.genes.links))

    def training_on_all_rows(self) -> Self:
        """This task for a last round of training, whose trainers see the held-out rows too. Nothing is copied."""
        task, rows = copy.copy(self), np.arange(len(self.training.inputs), dtype=np.int32)
        task.training = _counting(self.training, rows, self._weights)
        return task

    def _set_tables(self, table: Table, held_out: Array, weights: Array | None, loss_name: str) -> None:
        """`table` counts the training rows."""
        self.training, self._weights = _counting(table, table.rows, weights), weights
        self.holds_out = len(held_out) > 0
        self.selection = _counting(table, held_out, weights) if self.holds_out else self.training
        rows = "rows held out for selection" if self.holds_out else "training rows"
        self.fitness_name = f"{loss_name} on the {rows}"


class Classification(DataTask):
    """Learn labels of any type from rows of numbers.

    Two classes get one output, the probability of the second in sorted order; more get one each.
    `loss="mse"` scores the probabilities by their squared error. `validation` is the share of the rows that is
    held out for selection: "auto" takes a fifth, and at most 10,000, if there are at least 100.
    With `sample_weight`, every mean over rows is weighted, and rows of weight zero are left out.
    """

    name = "Classification"

    def __init__(
        self,
        X: ArrayLike | PickedRows,
        y: Any,
        loss: Literal["cross-entropy", "mse"] = "cross-entropy",
        validation: float | Literal["auto"] = "auto",
        scale: bool = True,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        entropy = checked("loss", loss, Literal["cross-entropy", "mse"]) == "cross-entropy"
        labels, classes = encode_labels(y)
        names = column_names(X)
        X, classes, weights = _rows_that_count(X, classes, sample_weight)
        if not (present := np.bincount(classes, minlength=len(labels)) > 0).all():
            labels, classes = labels[present], (present.cumsum() - 1)[classes]
        if len(labels) < 2:
            raise EvoframeError(f"y has only the class {labels[0]}. Classification needs more than one class.")
        if labels.dtype.kind == "f" and len(labels) > _MOST_FRACTIONAL_LABELS and (labels % 1).any():
            raise EvoframeError(f"y has {len(labels)} different fractional values. For those, use ef.Regression.")
        softmax = len(labels) > 2
        n_outputs = len(labels) if softmax else 1
        training, held_out = _hold_out(classes, validation, _ENOUGH_TO_CLASSIFY)
        inputs, scaling = _scaled("X", X, scale, weights)
        self.output_activation = "identity" if softmax else "sigmoid"
        self.coding = Coding(
            X.shape[1], np.concatenate([scaling, no_scaling(n_outputs)]), softmax, labels, input_names=names
        )
        targets, importance = classes.astype(np.float32).reshape(-1, 1), _equal_importance(n_outputs)
        table = Table(inputs, targets, training, importance, entropy, softmax, _ALIKE)
        self._set_tables(table, held_out, weights, "cross-entropy" if entropy else "mean squared error")


class Regression(DataTask):
    """Learn one or more numbers from rows of numbers. Fitness is mean squared error in the units of `y`.

    Unless `scale=False`, trainers see the targets standardised, so that each counts alike. `validation` and
    `sample_weight` are as in `Classification`, but "auto" holds rows out from 25 on.
    """

    name = "Regression"
    output_activation = "identity"

    def __init__(
        self,
        X: ArrayLike | PickedRows,
        y: ArrayLike,
        validation: float | Literal["auto"] = "auto",
        scale: bool = True,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        y = as_numbers("y", y)
        if y.ndim not in (1, 2) or y.shape[1:] == (0,):
            raise EvoframeError(f"y must have the shape (rows,) or (rows, targets), not {y.shape}.")
        require_finite("y", y[:, np.newaxis] if y.ndim == 1 else y)
        names = column_names(X)
        X, y, weights = _rows_that_count(X, y, sample_weight)
        training, held_out = _hold_out(np.zeros(len(y), np.intp), validation, _ENOUGH_TO_REGRESS)
        inputs, input_scaling = _scaled("X", X, scale, weights)
        targets, target_scaling = _scaled("y", y.reshape(len(y), -1), scale, weights)
        self.coding = Coding(
            X.shape[1], np.concatenate([input_scaling, target_scaling]), flat_target=y.ndim == 1, input_names=names
        )
        table = Table(inputs, targets, training, _equal_importance(self.n_outputs), False, False, _ALIKE)
        self._set_tables(table, held_out, weights, "mean squared error")
        # Kernels work in float32, so the largest variance is factored out.
        deviations = target_scaling[:, 1]
        if not 1 / _WIDEST_SPREAD <= deviations.max() <= _WIDEST_SPREAD:
            raise EvoframeError(
                f"y has a standard deviation of {deviations.max():.3g}, so a float cannot hold its squared errors. "
                "Give it in other units."
            )
        relative = table.importance * (deviations / deviations.max()) ** 2
        self.selection = self.selection._replace(importance=relative.astype(np.float32))
        self._fitness_unit = float(deviations.max()) ** 2


def _equal_importance(n_outputs: int) -> Array:
    return np.full(n_outputs, 1 / n_outputs, np.float32)


def _input_rows(X: ArrayLike | PickedRows, n_targets: int) -> Matrix:
    X = as_stored("X", X)
    if 0 in X.shape:
        raise EvoframeError(f"X has no rows or no columns: its shape is {X.shape}.")
    if X.ndim != 2:
        raise EvoframeError(f"X must have the shape (rows, inputs), not {X.shape}. For one input, reshape(-1, 1).")
    if len(X) != n_targets:
        raise EvoframeError(f"X has {len(X)} rows, but y has {n_targets}.")
    require_finite("X", X)
    return X


def _rows_that_count(
    X: ArrayLike | PickedRows, y: Array, sample_weight: ArrayLike | None
) -> tuple[Matrix, Array, Array | None]:
    """The rows and targets of a weight above zero, and those weights unless they are all equal."""
    X = _input_rows(X, len(y))
    if sample_weight is None:
        return X, y, None
    weights = as_weights(sample_weight, len(y))
    weights = weights / weights.max()  # So that no sum overflows.
    if not weights.all():
        rows = np.flatnonzero(weights)
        X, y, weights = PickedRows(X, rows), y[rows], weights[rows]
    return X, y, None if weights.min() == 1 else weights


def _counting(table: Table, rows: Array, weights: Array | None) -> Table:
    """The table in which only these rows count."""
    if weights is None:
        return table._replace(rows=rows)
    row_weights = np.zeros(len(weights), np.float32)
    row_weights[rows] = weights[rows] / weights[rows].mean()
    return table._replace(rows=rows, row_weights=row_weights)


def _scaled(name: str, matrix: Matrix, scale: bool, weights: Array | None) -> tuple[Array, Array]:
    scaling = standard_scaling(matrix, weights) if checked("scale", scale, bool) else no_scaling(matrix.shape[1])
    scaled = np.empty(matrix.shape, np.float32)
    with np.errstate(over="ignore"):
        for rows, block in blocks(matrix):
            scaled[rows] = (block - scaling[:, 0]) / scaling[:, 1]
    require_finite(name, scaled, "a value too large for float32")
    return scaled, scaling


def _hold_out(classes: Array, validation: Any, enough: int) -> tuple[Array, Array]:
    """The training rows and the held-out rows. Each class gives the same share, and keeps a row to train on."""
    share = checked("validation", validation, _Share)
    if share == "auto":
        share = min(_AUTO_SHARE, _AUTO_MOST_HELD_OUT / len(classes)) * (len(classes) >= enough)
    held = np.zeros(len(classes), np.bool_)
    if share:
        # The split belongs to the task, so runs with different seeds can be compared.
        shuffled = np.random.default_rng(0).permutation(len(classes))
        by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
        for rows in np.split(by_class, np.cumsum(np.bincount(classes))[:-1]):
            held[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
        if validation != "auto" and not held.any():
            raise EvoframeError(
                f"validation={validation} holds out none of {len(classes)} rows. Raise it, or use 0."
            )
    return (~held).nonzero()[0].astype(np.int32), held.nonzero()[0].astype(np.int32)
