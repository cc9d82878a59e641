"""Networks that keep their state from step to step: one inside a compiled simulation, or many in one call."""

from typing import Any, NamedTuple

import numpy as np

from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.forward import advance
from evoframe.kernels.programs import Program, Programs, program_at

_FLOAT32 = np.dtype(np.float32)


class CompiledNetwork(NamedTuple):
    """A network as compiled code takes it. `outputs` holds those of the last step."""

    program: Program
    scaling: Array
    softmax: bool
    state: Array
    outputs: Array


def new_state(n_slots: int, count: int | None = None) -> Array:
    return np.zeros(3 * n_slots if count is None else (count, 3 * n_slots), _FLOAT32)


@inline
def step(network: CompiledNetwork, observation: Any) -> None:
    """As `Network.step`, on a flat array or a tuple of floats."""
    if len(observation) + len(network.outputs) != len(network.scaling):
        raise ValueError("The observation's length is not the network's number of inputs.")
    if not advance(network.program, network.scaling, network.softmax, network.state, observation, network.outputs):
        raise ValueError("The observation holds NaN, an infinite value or one too large for float32.")


@inline
def reset(network: CompiledNetwork) -> None:
    for index in range(len(network.state)):
        network.state[index] = 0


@fixed_kernel
def step_each(
    programs: Programs, scaling: Array, softmax: bool, states: Array, rows: Array, observations: Array, out: Array
) -> int:
    """Step these rows' programs. Returns the first row whose observation is not finite, or -1."""
    for row in rows:
        if not advance(program_at(programs, row), scaling, softmax, states[row], observations[row], out[row]):
            return row
    return -1


@fixed_kernel
def answer_each(program: Program, scaling: Array, softmax: bool, state: Array, rows: Array, out: Array) -> bool:
    """Answer one row after another, each from a reset state. False if an input is not finite."""
    for row in range(len(rows)):
        reset(CompiledNetwork(program, scaling, softmax, state, out[row]))
        if not advance(program, scaling, softmax, state, rows[row], out[row]):
            return False
    return True
