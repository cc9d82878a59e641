"""The gradient of the weights: for each term, its source's values times its unit's errors, summed over the lanes.

Summing across lanes costs about as much as the product. A block, which is a run of units with the same sources,
avoids it: its sources' values are transposed into a panel, whose lanes are then the terms of a unit.
"""

from typing import NamedTuple

import numpy as np

from evoframe.kernels.compiler import Array, inline
from evoframe.kernels.lanes import WIDTH, Lanes, Pair, add_products, lane_buffer, load, total, used, zeros_like
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.programs import Program
from evoframe.kernels.shuffles import EIGHT, add_at, add_totals, transpose


class Slopes(NamedTuple):
    # By term, the slots of its source and of its unit. Both have `EIGHT` valid slots to spare.
    sources: Array
    targets: Array
    # The first unit and the end of each block, and after them a block of no units at the end of the program.
    blocks: Array
    panel: Array  # a lane buffer, by row of the batch
    fours: bool  # whether to serve two pairs at once


def new_slopes(n_terms: int, n_slots: int, fours: bool) -> Slopes:
    sources, targets = np.zeros(n_terms + EIGHT, np.int32), np.zeros(n_terms + EIGHT, np.int32)
    return Slopes(sources, targets, np.zeros(n_slots + 2, np.int32), lane_buffer(WIDTH), fours)


@inline
def _repays_panels(n_units: int, n_sources: int) -> bool:
    """The costs are in cycles, roughly: of whole panels, their transposition and the biases, or of each term."""
    n_lanes = -(-n_sources // WIDTH) * WIDTH
    return 2 * n_lanes * n_units + 6 * n_sources + 8 * n_units < 3.5 * n_sources * n_units


@inline
def plan_slopes(program: Program, slopes: Slopes) -> None:
    for unit in program.units:
        for term in range(unit.first, unit.end):
            put(slopes.sources, term, item(program.sources, term))
            put(slopes.targets, term, unit.slot)
    _plan_blocks(program.units, program.sources, slopes.blocks)


@inline
def _plan_blocks(units: Array, sources: Array, blocks: Array) -> None:
    index = at = 0
    while index < len(units):
        first, length, size = units[index].first, units[index].end - units[index].first, 1
        while index + size < len(units) and units[index + size].end == first + (size + 1) * length:
            term = first + size * length
            end = term + length
            while term < end and item(sources, term) == item(sources, term - length):
                term += 1
            if term < end:
                break
            size += 1
        n_paired = size - size % 2  # Panels serve units in pairs.
        if _repays_panels(n_paired, length - 1):
            blocks[at], blocks[at + 1], at = index, index + n_paired, at + 2
        index += size
    blocks[at] = blocks[at + 1] = len(units)


@inline
def _add_row(pair: Pair, units: Array, errors: Array, row: int, shared: Lanes) -> Pair:
    one, other = item(errors, units[0].slot * WIDTH + row), item(errors, units[1].slot * WIDTH + row)
    return add_products(pair, one, other, shared)


@inline
def _add_pair(out: Array, units: Array, position: int, width: int, pair: Pair) -> None:
    add_at(out, units[0].first + position, used(width, pair[0]))
    add_at(out, units[1].first + position, used(width, pair[1]))


@inline
def _add_block(
    units: Array, sources: Array, count: int, values: Array, errors: Array, slopes: Slopes, out: Array
) -> None:
    first, end, panel = units[0].first, units[0].end, slopes.panel
    zeros, n_in_fours = (zeros_like(panel), zeros_like(panel)), (len(units) - len(units) % 4) * slopes.fours
    for start in range(first + 1, end, WIDTH):
        width = min(WIDTH, end - start)
        transpose(values, part(sources, start, start + width), panel, 0)
        for index in range(0, n_in_fours, 4):
            two, next_two = part(units, index, index + 2), part(units, index + 2, index + 4)
            upper, lower = zeros, zeros
            for row in range(count):
                upper = _add_row(upper, two, errors, row, load(panel, row))
                lower = _add_row(lower, next_two, errors, row, load(panel, row))
            _add_pair(out, two, start - first, width, upper)
            _add_pair(out, next_two, start - first, width, lower)
        for index in range(n_in_fours, len(units), 2):
            two, pair = part(units, index, index + 2), zeros
            for row in range(count):
                pair = _add_row(pair, two, errors, row, load(panel, row))
            _add_pair(out, two, start - first, width, pair)
    for unit in units:
        put(out, unit.first, item(out, unit.first) + total(load(errors, unit.slot)))


@inline
def slope_of(term: int, values: Array, errors: Array, slopes: Slopes) -> Lanes:
    """Each lane's part in the gradient of one weight."""
    return load(values, item(slopes.sources, term)) * load(errors, item(slopes.targets, term))


@inline
def _add_terms(first: int, end: int, values: Array, errors: Array, slopes: Slopes, out: Array) -> None:
    for term in range(first, end, EIGHT):
        eight = (
            slope_of(term, values, errors, slopes),
            slope_of(term + 1, values, errors, slopes),
            slope_of(term + 2, values, errors, slopes),
            slope_of(term + 3, values, errors, slopes),
            slope_of(term + 4, values, errors, slopes),
            slope_of(term + 5, values, errors, slopes),
            slope_of(term + 6, values, errors, slopes),
            slope_of(term + 7, values, errors, slopes),
        )
        add_totals(out, term, end - term, eight)


@inline
def add_slopes(program: Program, count: int, values: Array, errors: Array, slopes: Slopes, out: Array) -> None:
    """Add the first `count` lanes' gradient to `out`, which has a row to spare. The other errors must be zero."""
    term = at = 0
    while True:
        block = part(program.units, item(slopes.blocks, at), item(slopes.blocks, at + 1))
        _add_terms(term, block[0].first if len(block) else len(program.sources), values, errors, slopes, out)
        if not len(block):
            return
        _add_block(block, program.sources, count, values, errors, slopes, out)
        term, at = block[-1].end, at + 2
