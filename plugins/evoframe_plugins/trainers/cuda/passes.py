"""The forward and the backward pass of one block, on up to 32 rows.

A block's threads are (lane, warp). A lane has a row, and the warps share out the units of a stage. Every sum is
made by one thread in one order, so the number of warps does not change a result. Callers set the barriers.

The inner loops are `while` loops, since those over a `range` take half as many instructions again.
"""

from typing import Any, NamedTuple

import numpy as np

from evoframe import kernels
from evoframe.kernels import DEVICE_ROW, WIDTH, Array, Batch, Table, device_function, for_device

item, put, load, store = map(for_device, (kernels.item, kernels.put, kernels.load, kernels.store))
activate, pull_back, needs_sum = map(for_device, (kernels.activate, kernels.pull_back, kernels.needs_sum))
_ZERO = np.float32(0)


class Net(NamedTuple):
    """A child as one thread sees it. All but `units` and `stage_start` begin at the child's own part."""

    lane: int
    warp: int
    n_warps: int
    units: Array
    stage_start: Array
    sources: Array
    targets: Array
    readers: Array
    weights: Array
    gradient: Array
    squares: Array  # empty, or by term the sum of the squares of the rows' parts in the gradient
    whole: Batch
    own: Batch  # the same, from this thread's lane


@device_function
def threads_of(net: Net, count: int) -> Any:
    """This thread's part of `range(count)`."""
    return range(net.warp * WIDTH + net.lane, count, net.n_warps * WIDTH)


@device_function
def _units_of(net: Net, stage: int) -> tuple[int, int]:
    """This warp's first, and the end."""
    return item(net.stage_start, stage) + net.warp, item(net.stage_start, stage + 1)


@device_function
def _sum_of(net: Net, unit: Any) -> Any:
    summed, term = _ZERO, np.int64(unit.first)
    while term < unit.end:
        summed += item(net.weights, term) * load(net.own.values, item(net.sources, term))
        term += 1
    return summed * unit.gain


@device_function
def _error_of(net: Net, unit: Any) -> Any:
    error, reader = _ZERO, np.int64(unit.first_reader)
    while reader < unit.end_reader:
        term = item(net.readers, reader)
        error += item(net.weights, term) * load(net.own.errors, item(net.targets, term))
        reader += 1
    return error


@device_function
def forward_stage(net: Net, stage: int) -> None:
    """Each unit's sum waits in `errors`, until its error takes that place."""
    index, end = _units_of(net, stage)
    while index < end:
        unit = item(net.units, index)
        summed = _sum_of(net, unit)
        store(net.own.errors, unit.slot, summed)
        store(net.own.values, unit.slot, activate(unit.activation, summed))
        index += net.n_warps


@device_function
def backward_stage(net: Net, table: Table, stage: int) -> None:
    (index, end), is_last = _units_of(net, stage), stage == len(net.stage_start) - 2
    while index < end:
        unit = item(net.units, index)
        summed = error = load(net.own.errors, unit.slot)
        if not is_last:
            error = _error_of(net, unit)
        elif needs_sum(unit.activation):
            summed = _sum_of(net, unit)
        if not (is_last and table.cross_entropy):
            error = pull_back(unit.activation, summed, load(net.own.values, unit.slot), error)
        store(net.own.errors, unit.slot, error * unit.gain)
        index += net.n_warps


@device_function
def add_slopes(net: Net, count: int, is_first: bool) -> None:
    """Here a thread has a term, and sums over the first `count` lanes."""
    term = net.warp * WIDTH + net.lane
    while term < len(net.weights):
        source, target = item(net.sources, term) * DEVICE_ROW, item(net.targets, term) * DEVICE_ROW
        total, square, lane = _ZERO, _ZERO, 0
        while lane < count:
            slope = item(net.whole.values, source + lane) * item(net.whole.errors, target + lane)
            total, square, lane = total + slope, square + slope * slope, lane + 1
        put(net.gradient, term, item(net.gradient, term) + total)
        if len(net.squares):
            put(net.squares, term, square if is_first else square + item(net.squares, term))
        term += net.n_warps * WIDTH
