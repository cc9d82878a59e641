"""Backpropagation through any acyclic program."""

from typing import NamedTuple

import numpy as np

from evoframe.kernels.activations import needs_sum, pull_back
from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.forward import sum_of, weighted_sum
from evoframe.kernels.lanes import WIDTH, Lanes, add_totals, lane_buffer, load, store, total, zeros_like
from evoframe.kernels.losses import Batch, Table, batch_loss, load_rows, output_slots, weighted
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.programs import Program


class Tape(NamedTuple):
    """One program's terms as the backward pass needs them, padded to whole rows of lanes."""

    sources: Array
    targets: Array
    # The terms that leave hidden nodes, grouped by source slot: errors are gathered, never scattered.
    out_start: Array
    out_terms: Array
    out_targets: Array
    out_weights: Array
    gradient: Array  # a lane buffer, read as one flat vector
    squares: Array  # empty, or for each term the sum of the squares of the last batch's rows' parts in the gradient
    jitter: Array  # a lane buffer that is added to the inputs, with a row for each or with none


def new_tape(n_terms: int, n_slots: int, squares: bool = False, n_jittered: int = 0) -> Tape:
    """Room for any program of up to this many terms and slots."""
    gradient = lane_buffer(-(-n_terms // WIDTH))
    sources, targets, out_terms, out_targets = np.zeros((4, gradient.size), np.int32)
    out_start, out_weights = np.zeros(n_slots + 2, np.int32), np.zeros(n_terms, np.float32)
    return Tape(
        sources,
        targets,
        out_start,
        out_terms,
        out_targets,
        out_weights,
        gradient,
        np.zeros(n_terms * squares, np.float32),
        lane_buffer(n_jittered),
    )


@inline
def prepare_tape(program: Program, table: Table, tape: Tape) -> None:
    """Fill the tape for this program, with a gradient of zero."""
    first_hidden, n_slots = output_slots(table)[1], len(tape.out_start) - 2
    for row in range(len(tape.gradient)):
        store(tape.gradient, row, zeros_like(tape.gradient))
    for slot in range(n_slots + 2):
        tape.out_start[slot] = 0
    for term in range(len(program.sources), len(tape.sources)):
        tape.sources[term] = tape.targets[term] = 0
    for unit in program.units:
        for term in range(unit.first, unit.end):
            source = program.sources[term]
            tape.sources[term], tape.targets[term] = source, unit.slot
            if first_hidden <= source < n_slots:
                tape.out_start[source + 2] += 1
    # A counting sort. The counts stand two places late, so that placing the terms leaves the starts behind.
    for slot in range(1, n_slots + 2):
        tape.out_start[slot] += tape.out_start[slot - 1]
    for term in range(len(program.sources)):
        source = program.sources[term]
        if first_hidden <= source < n_slots:
            at = tape.out_start[source + 1]
            tape.out_terms[at], tape.out_targets[at] = term, tape.targets[term]
            tape.out_start[source + 1] = at + 1


@inline
def _seed_errors(table: Table, batch: Batch, share: Lanes) -> None:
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
def _backward(program: Program, table: Table, batch: Batch, tape: Tape) -> None:
    first_hidden = output_slots(table)[1]
    for index in range(len(program.units) - 1, -1, -1):
        unit = program.units[np.uintp(index)]
        if unit.slot < first_hidden:
            error = load(batch.errors, unit.slot)
        else:
            first, end = item(tape.out_start, unit.slot), item(tape.out_start, unit.slot + 1)
            error = weighted_sum(tape.out_weights, tape.out_targets, batch.errors, first, end)
        if unit.slot >= first_hidden or not table.cross_entropy:
            value = load(batch.values, unit.slot)
            summed = sum_of(program, unit, batch.values) if needs_sum(unit.activation) else value
            error = pull_back(unit.activation, summed, value, error)
        store(batch.errors, unit.slot, error * unit.gain)


@inline
def _slope(batch: Batch, tape: Tape, term: int) -> Lanes:
    return load(batch.values, item(tape.sources, term)) * load(batch.errors, item(tape.targets, term))


@inline
def _add_slopes(n_terms: int, batch: Batch, tape: Tape) -> None:
    for group in range((n_terms + 7) // 8):
        term = 8 * group
        eight = (
            _slope(batch, tape, term),
            _slope(batch, tape, term + 1),
            _slope(batch, tape, term + 2),
            _slope(batch, tape, term + 3),
            _slope(batch, tape, term + 4),
            _slope(batch, tape, term + 5),
            _slope(batch, tape, term + 6),
            _slope(batch, tape, term + 7),
        )
        add_totals(tape.gradient, group, eight)


@inline
def add_gradient(program: Program, table: Table, rows: Array, batch: Batch, tape: Tape) -> float:
    """Add the gradient of the mean loss on these rows to the tape, and return the sum of their losses."""
    for index in range(item(tape.out_start, len(tape.out_start) - 1)):
        put(tape.out_weights, index, item(program.weights, item(tape.out_terms, index)))
    loss = 0.0
    for first in range(0, len(rows), WIDTH):
        count = min(WIDTH, len(rows) - first)
        load_rows(table, part(rows, first, first + count), batch)
        for column in range(len(tape.jitter)):
            store(batch.values, 1 + column, load(batch.values, 1 + column) + load(tape.jitter, column))
        loss += batch_loss(program, table, count, batch)
        _seed_errors(table, batch, weighted(table, batch, count, zeros_like(batch.values) + 1.0 / len(rows)))
        _backward(program, table, batch, tape)
        _add_slopes(len(program.sources), batch, tape)
        for term in range(min(len(tape.squares), len(program.sources))):
            slope = _slope(batch, tape, term)
            put(tape.squares, term, total(slope * slope) + (item(tape.squares, term) if first else 0.0))
    return loss


@fixed_kernel
def loss_and_gradient(program: Program, table: Table, batch: Batch, tape: Tape) -> float:
    """The mean loss over the table's rows. Its gradient is left on the tape."""
    prepare_tape(program, table, tape)
    return add_gradient(program, table, table.rows, batch, tape) / len(table.rows)
