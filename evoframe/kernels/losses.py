"""Losses of programs on a table, and their derivatives at the outputs."""

from typing import NamedTuple

import numpy as np

from evoframe.kernels.activations import softplus
from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.forward import forward, softmax
from evoframe.kernels.lanes import (
    WIDTH,
    Lanes,
    if_less,
    lane_buffers,
    largest,
    load,
    magnitude,
    maximum,
    store,
    total,
    used,
    zeros_like,
)
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.pausing import WORK_BETWEEN_PAUSES, pause
from evoframe.kernels.programs import Program, Programs, program_at
from evoframe.kernels.shuffles import transpose, transpose_columns


class Table(NamedTuple):
    """Scaled rows, and how outputs are judged against them."""

    inputs: Array  # float32, (all rows, inputs)
    targets: Array  # float32, (all rows, outputs); under softmax, one column of class numbers
    rows: Array  # int32: the rows that count
    importance: Array  # float32: what each output's squared error is multiplied by
    cross_entropy: bool  # or else squared error
    softmax: bool
    row_weights: Array  # float32, (all rows,), with a mean of 1 over `rows`; empty if all count alike


class Batch(NamedTuple):
    """Lane buffers for up to `WIDTH` rows."""

    values: Array  # by slot
    errors: Array  # by slot: the outputs' sums after a forward pass, derivatives after a backward one
    targets: Array  # and after them the rows' weights


def new_batch(table: Table, n_slots: int) -> Batch:
    batch = Batch(*lane_buffers(2 * n_slots, n_slots, table.targets.shape[1] + 1))
    batch.values[0] = 1
    return batch


def mean_losses(programs: Programs, table: Table) -> tuple[Array, Array]:
    """Each program's mean loss over the table's rows, and the largest error of any of its outputs."""
    losses, worst = np.zeros(len(programs.spans)), np.zeros(len(programs.spans))
    batch, work = new_batch(table, programs.n_slots), WIDTH * max(1, len(programs.weights))
    step = WIDTH * max(1, WORK_BETWEEN_PAUSES // work)
    for first in range(0, len(table.rows), step):
        pause()
        _add_losses(programs, table, table.rows[first : first + step], batch, losses, worst)
    return losses / len(table.rows), worst


@inline
def output_slots(table: Table) -> tuple[int, int]:
    first = 1 + table.inputs.shape[1]
    return first, first + len(table.importance)


@inline
def load_rows(table: Table, rows: Array, batch: Batch) -> None:
    """Put up to `WIDTH` rows in the first lanes."""
    transpose(table.inputs, rows, batch.values, 1)
    transpose_columns(table.targets, rows, batch.targets, 0)
    if len(table.row_weights):
        for lane in range(len(rows)):
            put(batch.targets, table.targets.shape[1] * WIDTH + lane, item(table.row_weights, item(rows, lane)))


@inline
def weighted(table: Table, batch: Batch, count: int, lanes: Lanes) -> Lanes:
    """Each of the first `count` lanes times its row's weight, and zero in the others."""
    if len(table.row_weights):
        lanes = lanes * load(batch.targets, table.targets.shape[1])
    return used(count, lanes)


@inline
def target_of(table: Table, batch: Batch, output: int) -> Lanes:
    if table.softmax:
        return if_less(magnitude(load(batch.targets, 0) - output), 0.5, 1.0, 0.0)
    return load(batch.targets, output)


@inline
def judge(table: Table, batch: Batch) -> Lanes:
    """Each lane's loss after a forward pass. Leaves output minus target in the outputs' `errors`."""
    first, end = output_slots(table)
    loss = log_sum = zeros_like(batch.values)
    if table.softmax:
        log_sum = softmax(batch.values, first, end)
    for slot in range(first, end):
        target, summed = target_of(table, batch, slot - first), load(batch.errors, slot)
        miss = load(batch.values, slot) - target
        store(batch.errors, slot, miss)
        # Cross-entropy comes from the sums, because a float32 probability rounds to 0 or 1.
        if not table.cross_entropy:
            loss += miss * miss * item(table.importance, slot - first)
        elif table.softmax:
            loss += target * (log_sum - summed)
        else:
            loss += softplus(summed * (1.0 - 2.0 * target))
    return loss


@inline
def batch_loss(program: Program, table: Table, count: int, batch: Batch) -> float:
    """The weighted sum of the losses of the `count` rows that are loaded."""
    forward(program, batch.values, batch.errors, output_slots(table)[1])
    return total(weighted(table, batch, count, judge(table, batch)))


@inline
def mean_loss(program: Program, table: Table, batch: Batch) -> float:
    loss, n_rows = 0.0, len(table.rows)
    for first in range(0, n_rows, WIDTH):
        count = min(WIDTH, n_rows - first)
        load_rows(table, part(table.rows, first, first + count), batch)
        loss += batch_loss(program, table, count, batch)
    return loss / n_rows


program_loss = fixed_kernel(mean_loss)


@fixed_kernel
def _add_losses(programs: Programs, table: Table, rows: Array, batch: Batch, losses: Array, worst: Array) -> None:
    first_output, first_hidden = output_slots(table)
    n_rows = len(rows)
    # Rows are the outer loop, so that each is fetched and transposed once for the whole population.
    for first in range(0, n_rows, WIDTH):
        count = min(WIDTH, n_rows - first)
        load_rows(table, part(rows, first, first + count), batch)
        for index in range(len(losses)):
            losses[index] += batch_loss(program_at(programs, index), table, count, batch)
            miss = zeros_like(batch.values)
            for slot in range(first_output, first_hidden):
                miss = maximum(miss, magnitude(load(batch.errors, slot)))
            worst[index] = max(worst[index], largest(used(count, miss)))
