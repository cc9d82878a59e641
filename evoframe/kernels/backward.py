"""Backpropagation through any acyclic program."""

from typing import NamedTuple

import numpy as np

from evoframe.kernels.activations import SIGMOID, TANH, activate, needs_sum, pull_back
from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.lanes import (
    WIDTH,
    Lanes,
    lane_buffers,
    load,
    repeated,
    store,
    total,
    zeros_like,
)
from evoframe.kernels.losses import Batch, Table, judge, load_rows, output_slots, weighted
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.programs import Program
from evoframe.kernels.slopes import Slopes, add_slopes, new_slopes, plan_slopes, slope_of
from evoframe.kernels.stages import (
    Lists,
    Stages,
    Sums,
    fill_sums,
    join_pairs,
    new_lists,
    new_stages,
    new_sums,
    plan_stages,
    plan_sums,
)
from evoframe.kernels.tiles import tallest_tile


class Tape(NamedTuple):
    """The plans for training one program, and their buffers."""

    n_stages: Array  # one number: 0 until the tape is prepared
    plain: Array  # one flag: no unit has a gain other than 1, or an activation that `needs_sum`
    stages: Stages
    forwards: Sums
    backwards: Sums
    slopes: Slopes
    lists: Lists
    weights: Array  # a lane buffer, read as one flat vector. Its last row stays zero.
    sums: Array  # a lane buffer, by slot: what went into each activation that `needs_sum`
    gradient: Array  # a lane buffer, read as one flat vector
    squares: Array  # empty, or for each term the sum of the squares of the last batch's rows' parts in the gradient
    jitter: Array  # a lane buffer that is added to the inputs, with a row for each or with none


def new_tape(n_terms: int, n_slots: int, squares: bool = False, n_jittered: int = 0) -> Tape:
    """Room for any program of up to this many terms and slots."""
    n_rows = n_terms // WIDTH + 2
    weights, sums, gradient, jitter, panel = lane_buffers(n_rows, n_slots, n_rows, n_jittered, WIDTH)
    return Tape(
        np.zeros(1, np.int32),
        np.zeros(1, np.int32),
        new_stages(n_slots),
        new_sums(n_terms, n_slots, weights.size - 1),
        new_sums(n_terms, n_slots, weights.size - 1),
        new_slopes(n_terms, n_slots, panel, tallest_tile()),
        new_lists(n_terms, n_slots),
        weights,
        sums,
        gradient,
        np.zeros(n_terms * squares, np.float32),
        jitter,
    )


@inline
def _clear(gradient: Array) -> None:
    for row in range(len(gradient)):
        store(gradient, row, zeros_like(gradient))


@inline
def prepare_tape(program: Program, table: Table, tape: Tape) -> None:
    """Fill the tape for this program, with a gradient of zero."""
    _clear(tape.gradient)
    plan_slopes(program, tape.slopes)
    sources, targets = program.sources, part(tape.slopes.targets, 0, len(program.sources))
    tape.plain[0] = True
    for unit in program.units:
        tape.plain[0] &= unit.gain == 1 and not needs_sum(unit.activation)
    n_stages = tape.n_stages[0] = plan_stages(program, output_slots(table)[1], tape.stages, tape.lists.by_slot)
    plan_sums(tape.stages, n_stages, targets, sources, tape.forwards, tape.lists)
    plan_sums(tape.stages, n_stages - 1, sources, targets, tape.backwards, tape.lists)
    join_pairs(tape.stages, n_stages, len(tape.slopes.tallest), tape.forwards)
    join_pairs(tape.stages, n_stages - 1, len(tape.slopes.tallest), tape.backwards)


@inline
def seed_errors(table: Table, batch: Batch, share: Lanes) -> None:
    """Turn the outputs' misses into derivatives of the loss.

    Cross-entropy cancels the derivative of its sigmoid or softmax, so there the miss is all that is left.
    """
    first, end = output_slots(table)
    expected = zeros_like(batch.values)
    for slot in range(first, end):
        error = load(batch.errors, slot) * share
        if not table.cross_entropy:
            error *= 2.0 * item(table.importance, slot - first)
            expected += error * load(batch.values, slot)
        store(batch.errors, slot, error)
    if table.softmax and not table.cross_entropy:
        for slot in range(first, end):
            store(batch.errors, slot, load(batch.values, slot) * (load(batch.errors, slot) - expected))


@inline
def _activate_run(activation: int, units: Array, index: int, values: Array) -> int:
    while index < len(units) and units[np.uintp(index)].activation == activation:
        slot = units[np.uintp(index)].slot
        store(values, slot, activate(activation, load(values, slot)))
        index += 1
    return index


@inline
def _pull_back_run(activation: int, units: Array, index: int, sums: Array, values: Array, errors: Array) -> int:
    while index < len(units) and units[np.uintp(index)].activation == activation:
        slot = units[np.uintp(index)].slot
        store(errors, slot, pull_back(activation, load(sums, slot), load(values, slot), load(errors, slot)))
        index += 1
    return index


@inline
def _forward(batch: Batch, tape: Tape) -> None:
    """Runs of the costly activations get loops of their own, in which the choice is made at compile time."""
    n_stages, values = item(tape.n_stages, 0), batch.values
    for stage in range(n_stages):
        first, end = item(tape.stages.start, stage), item(tape.stages.start, stage + 1)
        fill_sums(tape.forwards, first, end, tape.weights, values, len(tape.slopes.tallest))
        units, index = part(tape.stages.units, first, end), 0
        if stage == n_stages - 1 or not item(tape.plain, 0):
            for unit in units:
                summed = load(values, unit.slot) * unit.gain
                store(values, unit.slot, summed)
                if stage == n_stages - 1:
                    store(batch.errors, unit.slot, summed)
                if needs_sum(unit.activation):
                    store(tape.sums, unit.slot, summed)
        while index < len(units):
            activation = units[index].activation
            if activation == SIGMOID:
                index = _activate_run(SIGMOID, units, index, values)
            elif activation == TANH:
                index = _activate_run(TANH, units, index, values)
            else:
                index = _activate_run(activation, units, index, values)


@inline
def _backward(table: Table, batch: Batch, tape: Tape) -> None:
    n_stages, errors = item(tape.n_stages, 0), batch.errors
    for stage in range(n_stages - 1, -1, -1):
        first, end = item(tape.stages.start, stage), item(tape.stages.start, stage + 1)
        units, index = part(tape.stages.units, first, end), 0
        if stage < n_stages - 1:
            fill_sums(tape.backwards, first, end, tape.weights, errors, len(tape.slopes.tallest))
        elif table.cross_entropy:
            index = len(units)
        while index < len(units):
            activation = units[index].activation
            if activation == SIGMOID:
                index = _pull_back_run(SIGMOID, units, index, tape.sums, batch.values, errors)
            elif activation == TANH:
                index = _pull_back_run(TANH, units, index, tape.sums, batch.values, errors)
            else:
                index = _pull_back_run(activation, units, index, tape.sums, batch.values, errors)
        if not item(tape.plain, 0):
            for unit in units:
                store(errors, unit.slot, load(errors, unit.slot) * unit.gain)


@inline
def add_gradient(program: Program, table: Table, rows: Array, batch: Batch, tape: Tape) -> float:
    """Add the gradient of the mean loss on these rows to the tape, and return the sum of their losses."""
    if program.weights.ctypes.data != tape.weights.ctypes.data:  # A trainer can keep them there.
        for term in range(len(program.weights)):
            put(tape.weights, term, item(program.weights, term))
    loss = 0.0
    for first in range(0, len(rows), WIDTH):
        count = min(WIDTH, len(rows) - first)
        load_rows(table, part(rows, first, first + count), batch)
        for column in range(len(tape.jitter)):
            store(batch.values, 1 + column, load(batch.values, 1 + column) + load(tape.jitter, column))
        _forward(batch, tape)
        loss += total(weighted(table, batch, count, judge(table, batch)))
        seed_errors(table, batch, weighted(table, batch, count, repeated(batch.values, 1.0 / len(rows))))
        _backward(table, batch, tape)
        add_slopes(program, count, batch.values, batch.errors, tape.slopes, tape.gradient)
        for term in range(min(len(tape.squares), len(program.sources))):
            slope = slope_of(term, batch.values, batch.errors, tape.slopes)
            put(tape.squares, term, total(slope * slope) + (item(tape.squares, term) if first else 0.0))
    return loss


@fixed_kernel
def loss_and_gradient(program: Program, table: Table, batch: Batch, tape: Tape) -> float:
    """The mean loss over the table's rows. Its gradient is left on the tape, which serves no other program."""
    if item(tape.n_stages, 0) == 0:
        prepare_tape(program, table, tape)
    _clear(tape.gradient)
    return add_gradient(program, table, table.rows, batch, tape) / len(table.rows)
