"""The gradient of the weights: for each term, its source's values times its unit's errors, summed over the lanes.

Summing across lanes costs about as much as the product. A block, which is a run of units with the same sources,
avoids it: its sources' values are transposed into a panel, whose lanes are then the terms of a unit.
"""

from typing import NamedTuple

import numpy as np

from evoframe.kernels.compiler import Array, inline
from evoframe.kernels.lanes import WIDTH, lane_buffer, load, total, used, zeros_like
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.programs import Program
from evoframe.kernels.shuffles import EIGHT, add_at, add_totals, store_folded, transpose

# Folded products are totalled once there are this many, while they are still in the fastest cache.
_ENOUGH_FOLDED = 128


class Slopes(NamedTuple):
    block_sizes: Array  # by unit: how many units the block has that begins there, or 0
    panel: Array  # a lane buffer, by row of the batch
    folded: Array  # a lane buffer, read as `EIGHT` lanes for each term


def new_slopes(n_terms: int, n_slots: int) -> Slopes:
    longest = min(n_terms, _ENOUGH_FOLDED + 2 * n_slots) + EIGHT
    return Slopes(np.zeros(n_slots, np.int32), lane_buffer(WIDTH), lane_buffer(-(-longest * EIGHT // WIDTH)))


@inline
def _repays_panels(n_units: int, n_sources: int) -> bool:
    """The costs are in cycles, roughly: of whole panels, their transposition and the biases, or of each term."""
    n_lanes = -(-n_sources // WIDTH) * WIDTH
    return 2 * n_lanes * n_units + 6 * n_sources + 8 * n_units < 3.5 * n_sources * n_units


@inline
def plan_blocks(program: Program, block_sizes: Array) -> None:
    units, sources, index = program.units, program.sources, 0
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
        for each in range(index, index + size):
            put(block_sizes, each, 0)
        if _repays_panels(size - size % 2, length - 1):
            put(block_sizes, index, size - size % 2)  # Panels serve units in pairs.
        index += size


@inline
def _add_block(
    units: Array, sources: Array, count: int, values: Array, errors: Array, panel: Array, out: Array
) -> None:
    first, end = units[0].first, units[0].end
    for start in range(first + 1, end, WIDTH):
        width = min(WIDTH, end - start)
        transpose(values, part(sources, start, start + width), panel, 0)
        for index in range(0, len(units), 2):
            unit, partner = units[np.uintp(index)], units[np.uintp(index + 1)]
            one = other = zeros_like(panel)
            for row in range(count):
                shared = load(panel, row)
                one += item(errors, unit.slot * WIDTH + row) * shared
                other += item(errors, partner.slot * WIDTH + row) * shared
            add_at(out, unit.first + start - first, used(width, one))
            add_at(out, partner.first + start - first, used(width, other))
    for unit in units:
        put(out, unit.first, item(out, unit.first) + total(load(errors, unit.slot)))


@inline
def add_slopes(program: Program, count: int, values: Array, errors: Array, slopes: Slopes, out: Array) -> None:
    """Add the first `count` lanes' gradient to `out`, which has a row to spare. The other errors must be zero."""
    units, sources, folded, index = program.units, program.sources, slopes.folded, 0
    while index < len(units):
        size = item(slopes.block_sizes, index)
        if size:
            _add_block(part(units, index, index + size), sources, count, values, errors, slopes.panel, out)
            index += size
            continue
        first, n_folded = units[np.uintp(index)].first, 0
        while index < len(units) and n_folded < _ENOUGH_FOLDED and not item(slopes.block_sizes, index):
            unit = units[np.uintp(index)]
            error, end = load(errors, unit.slot), unit.end - first
            store_folded(folded, n_folded, error)
            n_folded += 1
            while n_folded < end:
                store_folded(folded, n_folded, error * load(values, item(sources, first + n_folded)))
                n_folded += 1
            index += 1
        for spare in range(EIGHT - 1):
            store_folded(folded, n_folded + spare, zeros_like(values))
        for term in range(0, n_folded, EIGHT):
            add_totals(out, first + term, folded, term)
