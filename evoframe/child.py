"""One child, as a trainer sees it: a flat vector of weights, and their loss."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError, NoGradients
from evoframe.kernels import Array, Program, new_batch, new_tape
from evoframe.kernels.backward import loss_and_gradient
from evoframe.kernels.losses import program_loss
from evoframe.kernels.programs import with_weights
from evoframe.tasks.base import Task
from evoframe.tasks.data import DataTask
from evoframe.workers.journal import run_clock


class Child:
    """`weights` holds the biases and link weights that can affect an output. `evaluations` counts the losses."""

    def __init__(self, task: Task, program: Program, n_slots: int, seed: int) -> None:
        self._task, self._n_slots, self._seed = task, n_slots, seed
        self._table = task.training if isinstance(task, DataTask) else None
        # On data, the kernels are bound once to this copy of the weights, which each call overwrites.
        self._trial = program.weights.copy()
        self._program = program._replace(weights=self._trial)
        self._loss: Callable[[], float] | None = None
        self._descent: tuple[Callable[[], float], Array] | None = None
        self.weights: Array = program.weights.astype(np.float64)
        self.evaluations = 0

    def loss(self, weights: ArrayLike) -> Any:
        """The loss of one vector, or an array with that of each row of a matrix. Lower is better on any task.

        On data it is the mean over the training rows. A noisy task repeats its noise for each call, so that
        losses can be compared. NaN becomes infinity.
        """
        vectors = np.asarray(weights)
        if vectors.ndim == 2 and vectors.shape[1:] == self._trial.shape:
            self.evaluations += len(vectors)
            run_clock()
            programs = with_weights(self._program, self._n_slots, vectors.astype(np.float32, order="C"))
            return np.fmin(self._task.losses(programs, self._seed), np.inf)
        self._try(vectors)
        if self._table is None:
            program = Program(self._program.units, self._program.sources, self._trial.copy())
            loss = self._task.loss(program, self._n_slots, self._seed)
        else:
            if self._loss is None:
                self._loss = partial(
                    program_loss, self._program, self._table, new_batch(self._table, self._n_slots)
                )
            loss = self._loss()
        return loss if loss == loss else np.inf

    def loss_and_gradient(self, weights: ArrayLike) -> tuple[float, Array]:
        """The loss of one vector and its gradient. Only data tasks have one."""
        if self._table is None:
            raise NoGradients(f"The task {self._task.name} gives only rewards, no gradients. Use child.loss.")
        self._try(np.asarray(weights))
        if self._descent is None:
            batch, tape = new_batch(self._table, self._n_slots), new_tape(len(self._trial), self._n_slots)
            bound = partial(loss_and_gradient, self._program, self._table, batch, tape)
            self._descent = bound, tape.gradient.reshape(-1)[: len(self._trial)]
        compute, gradient = self._descent
        return compute(), gradient.astype(np.float64)

    def __getstate__(self) -> dict[str, Any]:
        """The bound kernels hold views, which a copy would cut off from their arrays."""
        return vars(self) | {"_loss": None, "_descent": None}

    def _try(self, weights: Array) -> None:
        if weights.shape != self._trial.shape:
            size = len(self._trial)
            raise EvoframeError(f"This child has {size} weights, but got an array of shape {weights.shape}.")
        self._trial[...] = weights
        self.evaluations += 1
        run_clock()
