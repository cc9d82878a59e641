"""The forward pass, for a batch of rows in lanes and for a single observation."""

import math
from typing import Any

import numpy as np

from evoframe.kernels.activations import activate, exp, log
from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.lanes import WIDTH, Lanes, if_less, load, maximum, store, zeros_like
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.programs import Program, Programs, program_at

_LARGEST = float(np.finfo(np.float32).max)


@inline
def weighted_sum(weights: Array, sources: Array, values: Array, first: int, end: int) -> Lanes:
    even = odd = zeros_like(values)  # Two chains hide the latency of a multiply-add.
    term = first
    while term + 1 < end:
        even += item(weights, term) * load(values, item(sources, term))
        odd += item(weights, term + 1) * load(values, item(sources, term + 1))
        term += 2
    if term < end:
        even += item(weights, term) * load(values, item(sources, term))
    return even + odd


@inline
def sum_of(program: Program, unit: Any, values: Array) -> Lanes:
    """What goes into a unit's activation."""
    linked = weighted_sum(program.weights, program.sources, values, unit.first + 1, unit.end)
    return (linked + item(program.weights, unit.first)) * unit.gain


@inline
def forward(program: Program, values: Array, sums: Array, first_hidden: int) -> None:
    """Compute every unit from the inputs in `values`. `sums` gets what went into the outputs' activations."""
    for unit in program.units:
        summed = sum_of(program, unit, values)
        if unit.slot < first_hidden:
            store(sums, unit.slot, summed)
        store(values, unit.slot, activate(unit.activation, summed))


@inline
def softmax(values: Array, first: int, end: int) -> Lanes:
    """Turn these slots into probabilities, and return the log of the sum of their exponentials."""
    highest, summed = load(values, first), zeros_like(values)
    for slot in range(first + 1, end):
        highest = maximum(highest, load(values, slot))
    for slot in range(first, end):
        value = load(values, slot)
        store(values, slot, exp(if_less(_LARGEST, value, 0.0, value - highest)))  # Infinity takes all.
        summed += load(values, slot)
    for slot in range(first, end):
        store(values, slot, load(values, slot) / summed)
    return highest + log(maximum(summed, 1.0))


@inline
def _read_inputs(observation: Any, scaling: Array, values: Array, width: int, lane: int) -> bool:
    """Scale one row into a lane. False if it holds a value that float32 cannot."""
    finite = True
    for column in range(len(observation)):
        at = (1 + column) * width + lane
        put(values, at, (observation[column] - scaling[column, 0]) / scaling[column, 1])
        finite &= math.isfinite(item(values, at))
    return finite


@inline
def _write_outputs(values: Array, width: int, lane: int, scaling: Array, out: Array) -> None:
    n_inputs = len(scaling) - len(out)
    for column in range(n_inputs, len(scaling)):
        value = item(values, (1 + column) * width + lane)
        put(out, column - n_inputs, value * scaling[column, 1] + scaling[column, 0])


@fixed_kernel
def answer_rows(
    programs: Programs, scaling: Array, use_softmax: bool, rows: Array, buffer: Array, out: Array
) -> bool:
    """Fill `out`, of shape (programs, rows, outputs). False if an input is not finite.

    `scaling` holds an offset and a scale for each input, then for each output. `buffer` is a zeroed lane
    buffer of three times `n_slots` rows.
    """
    values, sums = buffer[: 2 * programs.n_slots], buffer[2 * programs.n_slots :]
    first_output, first_hidden = 1 + rows.shape[1], 1 + len(scaling)
    for first in range(0, len(rows), WIDTH):
        count = min(WIDTH, len(rows) - first)
        for lane in range(count):
            if not _read_inputs(rows[first + lane], scaling, values, WIDTH, lane):
                return False
        for index in range(len(programs.spans)):
            forward(program_at(programs, index), values, sums, first_hidden)
            if use_softmax:
                softmax(values, first_output, first_hidden)
            for lane in range(count):
                _write_outputs(values, WIDTH, lane, scaling, out[index, first + lane])
    return True


@inline
def advance(
    program: Program, scaling: Array, use_softmax: bool, state: Array, observation: Any, out: Array
) -> bool:
    """Fill `out` for one observation, and advance `state`, a flat array of three times `n_slots`."""
    n_slots, first_hidden = len(state) // 3, 1 + len(scaling)
    if not _read_inputs(observation, scaling, state, 1, 0):
        return False
    forward(program, state, part(state, 2 * n_slots, len(state)), first_hidden)
    if use_softmax:
        softmax(state, 1 + len(observation), first_hidden)
    _write_outputs(state, 1, 0, scaling, out)
    for slot in range(n_slots):
        put(state, n_slots + slot, item(state, slot))
    return True
