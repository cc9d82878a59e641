"""A program's units in stages, and the weighted sums of a stage.

The units of a stage do not depend on each other, so each step of a pass is one tight loop over them. Forwards a
unit sums the values of its sources, and backwards the errors of its targets, so one kind of plan serves both.
Two neighbours that read nearly the same slots are a pair, and share each load: in a layer, that is a
register-tiled matrix product. Pairs that read the very same slots can form a taller tile, with the same arithmetic.
"""

from typing import Any, NamedTuple

import numpy as np

from evoframe.kernels.compiler import Array, inline
from evoframe.kernels.lanes import Lanes, load, repeated, store, zeros_like
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.programs import UNIT, Program
from evoframe.kernels.tiles import Tile, for_each_row, new_tile

# A pair multiplies by zero where only one unit has a link, and repays that if this part of its links is there.
_LEAST_FULL = 0.8
# Sums of up to this many steps gain nothing from the tallest tile.
_SHORT = 8
_NONE = -1
_SUM = np.dtype([(name, "i4") for name in ("height", "slot", "first", "end")], True)


class Stages(NamedTuple):
    units: Array  # by stage; the last stage is the outputs
    start: Array  # of each stage among `units`, and the end


class Sums(NamedTuple):
    """How each unit gets its sum in one direction."""

    # By unit. The first of a tile stands for all its `height` units, and has the steps of the first pair.
    sums: Array
    # From `first` to `end`: a slot to read and the place of its weight for each unit, over and over.
    # The first slot is always the constant 1.
    steps: Array
    zero: int  # a place among the weights that holds 0, for a link that is not there


class Lists(NamedTuple):
    """Scratch space for planning. The terms that each slot sums form a linked list."""

    first_term: Array
    next_term: Array
    by_slot: Array


def new_stages(n_slots: int) -> Stages:
    return Stages(np.zeros(n_slots, UNIT), np.zeros(n_slots + 2, np.int32))


def new_sums(n_terms: int, n_slots: int, zero: int) -> Sums:
    return Sums(np.zeros(n_slots, _SUM), np.zeros(3 * (n_terms + n_slots), np.int32), zero)


def new_lists(n_terms: int, n_slots: int) -> Lists:
    return Lists(np.zeros(2 * n_slots, np.int32), np.zeros(n_terms, np.int32), np.zeros(2 * n_slots, np.int32))


@inline
def plan_stages(program: Program, first_hidden: int, stages: Stages, depths: Array) -> int:
    """Sort the units by their distance from the inputs. Returns the number of stages."""
    units, start, n_stages = program.units, stages.start, 1
    for slot in range(len(depths)):
        put(depths, slot, _NONE)
    for stage in range(len(start)):
        put(start, stage, 0)
    for unit in units:
        if unit.slot >= first_hidden:
            depth = 0
            for term in range(unit.first, unit.end):
                depth = max(depth, item(depths, item(program.sources, term)) + 1)
            put(depths, unit.slot, depth)
            n_stages = max(n_stages, depth + 2)
    # A counting sort. The counts stand two places late, so that placing the units leaves the starts behind.
    for unit in units:
        if unit.slot < first_hidden:
            put(depths, unit.slot, n_stages - 1)
        put(start, item(depths, unit.slot) + 2, item(start, item(depths, unit.slot) + 2) + 1)
    for stage in range(n_stages):
        put(start, stage + 1, item(start, stage + 1) + item(start, stage))
    for unit in units:
        at = item(start, item(depths, unit.slot) + 1)
        stages.units[at] = unit
        put(start, item(depths, unit.slot) + 1, at + 1)
    return n_stages


@inline
def _write_steps(units: Array, index: int, height: int, reads: Array, out: Sums, lists: Lists) -> bool:
    """Plan one sum for `height` units from this one. False if they share too little."""
    steps, step_of, first, size = out.steps, lists.by_slot, out.sums[index].first, 1 + height
    put(step_of, 0, first)
    for place in range(size):
        put(steps, first + place, out.zero if place else 0)
    end, n_read = first + size, height
    for row in range(height):
        term = item(lists.first_term, units[index + row].slot)
        while term != _NONE:
            slot = item(reads, term)
            if item(step_of, slot) == _NONE:
                put(step_of, slot, end)
                put(steps, end, slot)
                put(steps, end + 1, out.zero)
                put(steps, end + height, out.zero)
                end += size
            put(steps, item(step_of, slot) + 1 + row, term)
            term, n_read = item(lists.next_term, term), n_read + (slot != 0)
    for step in range(first, end, size):
        put(step_of, item(steps, step), _NONE)
    out.sums[index].end = end
    return n_read * size >= _LEAST_FULL * height * (end - first)


@inline
def plan_sums(stages: Stages, n_stages: int, adds: Array, reads: Array, out: Sums, lists: Lists) -> None:
    """For each term, the unit in slot `adds[term]` adds the weight times slot `reads[term]`."""
    for slot in range(len(lists.first_term)):
        put(lists.first_term, slot, _NONE)
        put(lists.by_slot, slot, _NONE)
    for term in range(len(adds) - 1, -1, -1):
        put(lists.next_term, term, item(lists.first_term, item(adds, term)))
        put(lists.first_term, item(adds, term), term)
    first = 0
    for stage in range(n_stages):
        index, end, may_pair = item(stages.start, stage), item(stages.start, stage + 1), True
        while index < end:
            each, height = out.sums[index], 2 if may_pair and index + 1 < end else 1
            each.height, each.first = height, first
            for at in range(index, index + height):
                out.sums[at].slot = stages.units[at].slot
            may_pair = _write_steps(stages.units, index, height, reads, out, lists)
            if may_pair:
                index, first = index + height, each.end


@inline
def _read_alike(pair: Any, other: Any, steps: Array) -> bool:
    if pair.height != 2 or other.height != 2 or pair.end - pair.first != other.end - other.first:
        return False
    step = pair.first
    while step < pair.end and item(steps, step) == item(steps, step + other.first - pair.first):
        step += 3
    return step == pair.end


@inline
def join_pairs(stages: Stages, n_stages: int, tallest: int, out: Sums) -> None:
    """Make taller tiles of the pairs that allow it."""
    for stage in range(n_stages):
        index, end = item(stages.start, stage), item(stages.start, stage + 1)
        while index < end:
            each, height = out.sums[index], 2
            while height < min(tallest, end - index) and _read_alike(each, out.sums[index + height], out.steps):
                height += 2
            if height >= 4:
                each.height = 8 if height == 8 and each.end - each.first > 3 * _SHORT else 4
            index += each.height


@inline
def _weight(row: int, steps: Array, step: int, length: int, weights: Array) -> float:
    """The steps of a tile's pairs follow each other, and are of this length."""
    return item(weights, item(steps, step + (row >> 1) * length + 1 + (row & 1)))


@inline
def _begin_sum(row: int, tile: Tile, steps: Array, step: int, length: int, weights: Array, slots: Array) -> None:
    tile[row] = repeated(slots, _weight(row, steps, step, length, weights))


@inline
def _add_step(row: int, tile: Tile, steps: Array, step: int, length: int, weights: Array, shared: Lanes) -> None:
    tile[row] += _weight(row, steps, step, length, weights) * shared


@inline
def _store_sum(row: int, tile: Tile, sums: Array, slots: Array) -> None:
    store(slots, sums[row].slot, tile[row])


@inline
def _fill_tile(height: int, sums: Array, steps: Array, weights: Array, slots: Array) -> None:
    tile, first, end = new_tile(zeros_like(slots)), sums[0].first, sums[0].end
    for_each_row(height, _begin_sum, tile, steps, first, end - first, weights, slots)
    step = first + 3
    while step < end:
        for_each_row(height, _add_step, tile, steps, step, end - first, weights, load(slots, item(steps, step)))
        step += 3
    for_each_row(height, _store_sum, tile, sums, slots)


@inline
def _fill_one(each: Any, steps: Array, weights: Array, slots: Array) -> None:
    one = repeated(slots, item(weights, item(steps, each.first + 1)))
    other = zeros_like(slots)  # Two chains hide the latency of a multiply-add.
    step, last = each.first + 2, each.end
    while step + 2 < last:
        one += item(weights, item(steps, step + 1)) * load(slots, item(steps, step))
        other += item(weights, item(steps, step + 3)) * load(slots, item(steps, step + 2))
        step += 4
    if step < last:
        one += item(weights, item(steps, step + 1)) * load(slots, item(steps, step))
    store(slots, each.slot, one + other)


@inline
def fill_sums(plan: Sums, first: int, end: int, weights: Array, slots: Array, tallest: int) -> None:
    """Put the weighted sums of the units from `first` to `end` in their slots."""
    index, sums, steps = first, plan.sums, plan.steps
    while index < end:  # Steps of a constant size let the processor run ahead of the load of `height`.
        each, rest = sums[np.uintp(index)], part(sums, index, end)
        if each.height == 1:
            _fill_one(each, steps, weights, slots)
            index += 1
        elif tallest == 2 or each.height == 2:
            _fill_tile(2, rest, steps, weights, slots)
            index += 2
        elif each.height == 4:
            _fill_tile(4, rest, steps, weights, slots)
            index += 4
        else:
            _fill_tile(8, rest, steps, weights, slots)
            index += 8
