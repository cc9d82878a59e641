"""The forward and the backward pass of one block, on up to 32 rows.

A block's threads are (lane, warp). A lane has a row, and the warps share out the units of a stage. Every sum is
made by one thread in one order, so the number of warps does not change a result. Callers set the barriers.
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
def _units_of(net: Net, stage: int) -> Any:
    return range(item(net.stage_start, stage) + net.warp, item(net.stage_start, stage + 1), net.n_warps)


@device_function
def _sum_of(net: Net, unit: Any) -> Any:
    summed = _ZERO
    for term in range(unit.first, unit.end):
        summed += item(net.weights, term) * load(net.own.values, item(net.sources, term))
    return summed * unit.gain


@device_function
def forward_stage(net: Net, stage: int) -> None:
    """Each unit's sum waits in `errors`, until its error takes that place."""
    for index in _units_of(net, stage):
        unit = item(net.units, index)
        summed = _sum_of(net, unit)
        store(net.own.errors, unit.slot, summed)
        store(net.own.values, unit.slot, activate(unit.activation, summed))


@device_function
def backward_stage(net: Net, table: Table, stage: int) -> None:
    values, errors, is_last = net.own.values, net.own.errors, stage == len(net.stage_start) - 2
    for index in _units_of(net, stage):
        unit = item(net.units, index)
        summed = error = load(errors, unit.slot)
        if not is_last:
            error = _ZERO
            for reader in range(unit.first_reader, unit.end_reader):
                term = item(net.readers, reader)
                error += item(net.weights, term) * load(errors, item(net.targets, term))
        elif needs_sum(unit.activation):
            summed = _sum_of(net, unit)
        if not (is_last and table.cross_entropy):
            error = pull_back(unit.activation, summed, load(values, unit.slot), error)
        store(errors, unit.slot, error * unit.gain)


@device_function
def add_slopes(net: Net, count: int, is_first: bool) -> None:
    """Here a thread has a term, and sums over the first `count` lanes."""
    for term in threads_of(net, len(net.weights)):
        source, target = item(net.sources, term) * DEVICE_ROW, item(net.targets, term) * DEVICE_ROW
        total = square = _ZERO
        for lane in range(count):
            slope = item(net.whole.values, source + lane) * item(net.whole.errors, target + lane)
            total += slope
            square += slope * slope
        put(net.gradient, term, item(net.gradient, term) + total)
        if len(net.squares):
            put(net.squares, term, square if is_first else square + item(net.squares, term))
