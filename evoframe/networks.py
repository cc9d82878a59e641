"""A generation's networks, which can all be stepped in one call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.kernels import Array, Programs
from evoframe.kernels.stepping import new_state, step_each
from evoframe.network import Network, networks_in


class Networks(list[Network]):
    """What `ask` returns: a list. `step` keeps to its original order, with a state apart from each network's."""

    def __init__(self, programs: Programs, coding: Coding) -> None:
        super().__init__(networks_in(programs, coding))
        self._programs, self._coding, self._count = programs, coding, len(self)
        self._states: Array | None = None

    def step(self, observations: ArrayLike, active: ArrayLike | None = None) -> Array:
        """Outputs of shape (networks, outputs), from a row of inputs for each network, or one row for all.

        Where the mask `active` is false, a network rests: its observation is not read, and its outputs are zero.
        """
        coding, shape = self._coding, (self._count, self._coding.n_inputs)
        observations = coding.inputs(observations)
        if observations.shape == shape[1:]:
            observations = np.tile(observations, (self._count, 1))
        if observations.shape != shape:
            raise EvoframeError(
                f"The observations must have the shape {shape} or {shape[1:]}, not {observations.shape}."
            )
        if self._states is None:
            self._states = new_state(self._programs.n_slots, self._count)
        out, rows = np.zeros((self._count, coding.n_outputs)), self._rows("active", active)
        faulty = step_each(self._programs, coding.scaling, coding.softmax, self._states, rows, observations, out)
        if faulty >= 0:
            raise EvoframeError(f"Observation {faulty} holds NaN, an infinite value or one too large for float32.")
        return out

    def reset(self, which: ArrayLike | None = None) -> None:
        """Forget the state that `step` has kept: of all, or of those where this mask is true."""
        rows = self._rows("which", which)
        if self._states is not None:
            self._states[rows] = 0

    def _rows(self, name: str, mask: Any) -> Array:
        if mask is None:
            return np.arange(self._count)
        if (mask := np.asarray(mask)).dtype != np.bool_ or mask.shape != (self._count,):
            raise EvoframeError(f"{name} must be {self._count} booleans, not {mask.dtype} of shape {mask.shape}.")
        return np.ascontiguousarray(mask.nonzero()[0])
