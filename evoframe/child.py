"""One child, as a trainer sees it: a flat vector of weights, and their loss."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError
from evoframe.kernels import Array, Batch, Program, Tape, new_batch, new_tape
from evoframe.kernels.backward import loss_and_gradient
from evoframe.kernels.programs import with_weights
from evoframe.tasks.base import Task
from evoframe.tasks.data import DataTask


class Child:
    """`weights` holds the biases and link weights that can affect an output. `evaluations` counts the losses."""

    def __init__(self, task: Task, program: Program, n_slots: int, seed: int) -> None:
        self._task, self._program, self._n_slots, self._seed = task, program, n_slots, seed
        self._buffers: tuple[Batch, Tape] | None = None
        self.weights: Array = program.weights.astype(np.float64)
        self.evaluations = 0

    def loss(self, weights: ArrayLike) -> Any:
        """The loss of one vector, or an array with that of each row of a matrix. Lower is better on any task.

        On data it is the mean over the training rows. A noisy task repeats its noise for each call, so that
        losses can be compared. NaN becomes infinity.
        """
        vectors = self._checked(weights, (1, 2))
        programs = with_weights(self._program, self._n_slots, vectors.reshape(-1, vectors.shape[-1]))
        losses = np.fmin(self._task.losses(programs, self._seed), np.inf)
        self.evaluations += len(losses)
        return losses if vectors.ndim == 2 else float(losses[0])

    def loss_and_gradient(self, weights: ArrayLike) -> tuple[float, Array]:
        """The loss of one vector and its gradient. Only data tasks have one."""
        if not isinstance(self._task, DataTask):
            raise EvoframeError(f"The task {self._task.name} gives only rewards, no gradients. Use child.loss.")
        program, table = self._program._replace(weights=self._checked(weights, (1,))), self._task.training
        size = len(program.weights)
        batch, tape = self._buffers = self._buffers or (
            new_batch(table, self._n_slots),
            new_tape(size, self._n_slots),
        )
        loss = loss_and_gradient(program, table, batch, tape)
        self.evaluations += 1
        return loss, tape.gradient.reshape(-1)[:size].astype(np.float64)

    def _checked(self, weights: ArrayLike, dimensions: tuple[int, ...]) -> Array:
        vectors, size = np.array(weights, np.float32, order="C"), len(self._program.weights)
        if vectors.ndim not in dimensions or vectors.shape[-1] != size:
            raise EvoframeError(f"This child has {size} weights, but got an array of shape {vectors.shape}.")
        return vectors
