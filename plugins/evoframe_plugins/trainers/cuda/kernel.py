"""Gradient descent on a GPU, with a block for each child.

It takes the batches and the noise that the CPU's kernel takes. The first thread keeps the child's progress, which
the others read only after a barrier.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from evoframe import kernels
from evoframe.kernels import DEVICE_ROW, WIDTH, Array, Batch, Table, device_function, for_device
from evoframe_plugins.trainers import schedule, stopping, updates
from evoframe_plugins.trainers.cuda.passes import (
    Net,
    add_slopes,
    backward_stage,
    forward_stage,
    item,
    put,
    store,
    threads_of,
)
from evoframe_plugins.trainers.cuda.plans import DRAWN, HEADER, IS_BEST, LOSSES, ROWS, Plans, for_kernels
from evoframe_plugins.trainers.schedule import Descent
from evoframe_plugins.trainers.stopping import EVIDENCE, FUNCTION

below, skip, judge = map(for_device, (kernels.below, kernels.skip, kernels.judge))
seed_errors, evidence_of = map(for_device, (kernels.seed_errors, stopping.evidence_of))
step_of, update_row = map(for_device, (updates.step_of, updates.update_row))
wants_held_out, note_held_out = map(for_device, (schedule.wants_held_out, schedule.note_held_out))
is_finished, batch_of = map(for_device, (schedule.is_finished, schedule.batch_of))
begin_update, end_update = map(for_device, (schedule.begin_update, schedule.end_update))
note_evidence = for_device(schedule.note_evidence)

_FLOAT, _INTEGER, _BITS = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.uint64)
_PROGRESS = for_kernels(schedule.PROGRESS)
_ZERO, _ONE = np.float32(0), np.float32(1)


class State(NamedTuple):
    """What lasts from launch to launch."""

    # By term, of all children. `best` is for the rule that keeps the best weights.
    weights: Array
    best: Array
    speeds: Array
    squares: Array
    normals: Array
    # By block.
    children: Array
    progress: Array
    readings: Array
    order: Array  # of the training rows; empty if they are one batch
    room: Array  # empty where shared memory holds the child


class _Block(NamedTuple):
    net: Net
    now: Any
    is_first: bool
    words: Array  # Shared memory, as integers
    floats: Array  # and as floats.


@device_function
def _draw(now: Any, index: int, count: int) -> int:
    """A stream can be read at any place, so all lanes draw at once."""
    stream = cuda.local.array(1, _BITS)
    stream[0] = now.stream
    skip(stream, index)
    return below(stream, count)


@device_function
def _advance_stream(now: Any, count: int) -> None:
    stream = cuda.local.array(1, _BITS)
    stream[0] = now.stream
    skip(stream, count)
    now.stream = stream[0]


@device_function
def _swapped(place: int, one: int, other: int) -> int:
    return other if place == one else one if place == other else place


@device_function
def _shuffle(block: _Block, order: Array, first: int, count: int) -> None:
    """`count` swaps of a Fisher-Yates shuffle at once: each lane traces its two places back through all of them."""
    lane, words, is_used = block.net.lane, block.words, block.net.warp == 0 and block.net.lane < count
    place, drawn, row, displaced = first + lane, 0, 0, 0
    if is_used:
        drawn = place + _draw(block.now, place - block.now.next_row, len(order) - place)
        put(words, DRAWN + lane, drawn)
    cuda.syncthreads()
    if is_used:
        here, there, swap = place, drawn, count
        while swap > 0:
            swap -= 1
            other = item(words, DRAWN + swap)
            here, there = _swapped(here, first + swap, other), _swapped(there, first + swap, other)
        row, displaced = item(order, here), item(order, there)
    cuda.syncthreads()
    if is_used:
        put(order, place, row)
        put(order, drawn, displaced)
        put(words, ROWS + lane, row)
    cuda.syncthreads()


@device_function
def _load_row(net: Net, table: Table, row: int) -> None:
    for column in range(net.warp, table.inputs.shape[1], net.n_warps):
        store(net.own.values, 1 + column, table.inputs[np.uint32(row), np.uint32(column)])
    for column in range(net.warp, table.targets.shape[1], net.n_warps):
        store(net.own.targets, column, table.targets[np.uint32(row), np.uint32(column)])


@device_function
def _add_noise(block: _Block, normals: Array, first_draw: int, n_inputs: int, noise: Any) -> None:
    net = block.net
    for column in range(net.warp, n_inputs, net.n_warps):
        at, drawn = (1 + column) * DEVICE_ROW, _draw(block.now, first_draw + column, len(normals))
        put(net.own.values, at, item(net.own.values, at) + noise * normals[drawn, net.lane])


@device_function
def _forward(block: _Block, table: Table, row: int, count: int, share: Any) -> Any:
    """The first thread gets the loss of the loaded rows. The outputs get the errors of a `share` of it."""
    net, loss = block.net, _ZERO
    for stage in range(len(net.stage_start) - 1):
        cuda.syncthreads()
        forward_stage(net, stage)
    cuda.syncthreads()
    if net.warp == 0:
        weight = item(table.row_weights, row) if len(table.row_weights) else _ONE
        put(block.floats, LOSSES + net.lane, weight * judge(table, net.own))
        seed_errors(table, net.own, weight * share)
    cuda.syncthreads()
    lane = 0
    while block.is_first and lane < count:
        loss, lane = loss + item(block.floats, LOSSES + lane), lane + 1
    return loss


@device_function
def _keep_if_best(block: _Block, held_out: Table, descent: Descent, best: Array) -> None:
    net, n_rows, loss = block.net, len(held_out.rows), 0.0
    for first in range(0, n_rows, WIDTH):
        count = min(WIDTH, n_rows - first)
        row = item(held_out.rows, first + min(net.lane, count - 1))
        _load_row(net, held_out, row)
        loss += _forward(block, held_out, row, count, _ZERO)
    if block.is_first:
        put(block.words, IS_BEST, note_held_out(block.now, descent.rule, loss / n_rows))
    cuda.syncthreads()
    if item(block.words, IS_BEST):
        for term in threads_of(net, len(best)):
            put(best, term, item(net.weights, term))


@device_function
def _add_gradient(block: _Block, table: Table, descent: Descent, order: Array, normals: Array) -> int:
    """Of the batch. Returns its size."""
    net, now, loss = block.net, block.now, 0.0
    start, end = batch_of(now, descent, len(table.rows))
    n_draws, n_jittered = end - start if len(order) else 0, table.inputs.shape[1] if descent.noise else 0
    for first in range(start, end, WIDTH):
        count = min(WIDTH, end - first)
        lane = min(net.lane, count - 1)  # Spare lanes repeat the last row, and are never summed.
        if len(order):
            _shuffle(block, order, first, count)
        row = item(block.words, ROWS + lane) if len(order) else item(table.rows, first + lane)
        _load_row(net, table, row)
        _add_noise(block, normals, n_draws, n_jittered, np.float32(descent.noise))
        loss += _forward(block, table, row, count, _ONE / np.float32(end - start))
        for stage in range(len(net.stage_start) - 2, -1, -1):
            backward_stage(net, table, stage)
            cuda.syncthreads()
        add_slopes(net, count, first == start)
        cuda.syncthreads()
    if block.is_first:
        now.error_sum += loss
        _advance_stream(now, n_draws + n_jittered)
    return end - start


@device_function
def _update(block: _Block, table: Table, descent: Descent, state: State, first_term: int) -> None:
    net, now, step = block.net, block.now, step_of(block.now, descent)
    size = _add_gradient(block, table, descent, state.order[cuda.blockIdx.x], state.normals)
    if descent.rule.kind == EVIDENCE and size > 1:
        if block.is_first:
            note_evidence(now, descent.rule, evidence_of(net.gradient, net.squares, len(net.weights), size))
        cuda.syncthreads()
    for term in threads_of(net, len(net.weights)):
        speeds, squares = state.speeds[first_term + term :], state.squares[first_term + term :]
        update_row(net.weights[term:], net.gradient[term:], speeds, squares, 0, step)
    if block.is_first:
        end_update(now, descent.rule, size, state.readings[cuda.blockIdx.x])
    cuda.syncthreads()


@device_function
def _net_in(room: Array, plans: Plans, child: Any, n_targets: int) -> Net:
    lane, terms, rows = cuda.threadIdx.x, slice(child.term, child.term + child.n_terms), child.n_slots * DEVICE_ROW
    first, n_terms = 2 * rows + n_targets * DEVICE_ROW, child.n_terms
    return Net(
        lane,
        cuda.threadIdx.y,
        cuda.blockDim.y,
        plans.units,
        plans.stage_start[child.stage : child.stage + child.n_stages + 1],
        plans.sources[terms],
        plans.targets[terms],
        plans.readers[terms],
        room[first : first + n_terms],
        room[first + n_terms : first + 2 * n_terms],
        room[first + 2 * n_terms : child.room],
        Batch(room, room[rows:], room[2 * rows :]),
        Batch(room[lane:], room[rows + lane :], room[2 * rows + lane :]),
    )


@device_function
def _enter(block: _Block, table: Table, state: State, weights: Array, n_slots: int) -> None:
    net, order = block.net, state.order[cuda.blockIdx.x]
    store(net.own.values, 0, _ONE)
    store(net.own.values, n_slots - 1, _ZERO)
    for term in threads_of(net, len(weights)):
        put(net.weights, term, item(weights, term))
        put(net.gradient, term, _ZERO)
    if block.now.n_updates == 0:
        for place in threads_of(net, len(order)):
            put(order, place, item(table.rows, place))
    cuda.syncthreads()


@device_function
def _train(
    room: Array, plans: Plans, table: Table, held_out: Table, descent: Descent, state: State, most: int
) -> None:
    """Make `most` updates, or fewer if the child is finished or a Python function must judge a reading."""
    child, progress = plans.children[state.children[cuda.blockIdx.x]], cuda.shared.array(0, _PROGRESS)
    net, is_first = _net_in(room, plans, child, table.targets.shape[1]), cuda.threadIdx.x + cuda.threadIdx.y == 0
    if is_first:
        progress[0] = state.progress[cuda.blockIdx.x]
    cuda.syncthreads()
    now, terms = progress[0], slice(child.term, child.term + child.n_terms)
    if now.finished:
        return
    block = _Block(net, now, is_first, cuda.shared.array(0, _INTEGER), cuda.shared.array(0, _FLOAT))
    weights, n_readings = state.weights[terms], now.n_readings
    _enter(block, table, state, weights, child.n_slots)
    for _ in range(most):
        if wants_held_out(now, descent.rule):
            _keep_if_best(block, held_out, descent, state.best[terms])
        cuda.syncthreads()
        if is_first:
            now.finished = is_finished(now, descent)
            if not now.finished:
                begin_update(now, descent, len(table.rows))
        cuda.syncthreads()
        if now.finished:
            break
        _update(block, table, descent, state, child.term)
        if descent.rule.kind == FUNCTION and now.n_readings > n_readings:
            break
    for term in threads_of(net, len(weights)):
        put(weights, term, item(net.weights, term))
    if is_first:
        state.progress[cuda.blockIdx.x] = progress[0]


@cuda.jit  # type: ignore[untyped-decorator]
def in_shared_memory(
    plans: Plans, table: Table, held_out: Table, descent: Descent, state: State, most: int
) -> None:
    _train(cuda.shared.array(0, _FLOAT)[HEADER:], plans, table, held_out, descent, state, most)


@cuda.jit  # type: ignore[untyped-decorator]
def in_device_memory(
    plans: Plans, table: Table, held_out: Table, descent: Descent, state: State, most: int
) -> None:
    _train(state.room[cuda.blockIdx.x], plans, table, held_out, descent, state, most)
