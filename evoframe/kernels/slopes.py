"""The gradient of the weights: for each term, its source's values times its unit's errors, summed over the lanes.

Summing across lanes costs about as much as the product. A block, which is a run of units with the same sources,
avoids it: its sources' values are transposed into a panel, whose lanes are then the terms of a unit.
"""

from typing import NamedTuple

import numpy as np

from evoframe.kernels.compiler import Array, inline
from evoframe.kernels.lanes import (
    HALF,
    WIDTH,
    Lanes,
    as_many,
    folded,
    half_zeros,
    load,
    total,
    zeros_like,
)
from evoframe.kernels.memory import item, part, put
from evoframe.kernels.programs import Program
from evoframe.kernels.shuffles import EIGHT, add_at, add_totals, transpose
from evoframe.kernels.tiles import Tile, for_each_row, new_tile


class Slopes(NamedTuple):
    # By term, the slots of its source and of its unit. Both have `EIGHT` valid slots to spare.
    sources: Array
    targets: Array
    # The first unit and the end of each block, and after them a block of no units at the end of the program.
    blocks: Array
    panel: Array  # a lane buffer, by row of the batch
    tallest: tuple[int, ...]  # from `tallest_tile`


def new_slopes(n_terms: int, n_slots: int, panel: Array, tallest: tuple[int, ...]) -> Slopes:
    sources, targets = np.zeros(n_terms + EIGHT, np.int32), np.zeros(n_terms + EIGHT, np.int32)
    return Slopes(sources, targets, np.zeros(n_slots + 2, np.int32), panel, tallest)


@inline
def _repays_panels(n_units: int, n_sources: int) -> bool:
    """The costs are in cycles, roughly: of whole panels, their transposition and the biases, or of each term."""
    n_lanes = -(-n_sources // HALF) * HALF
    return 2 * n_lanes * n_units + 6 * n_sources + 8 * n_units < 3.5 * n_sources * n_units


@inline
def plan_slopes(program: Program, slopes: Slopes) -> None:
    for unit in program.units:
        for term in range(unit.first, unit.end):
            put(slopes.sources, term, item(program.sources, term))
            put(slopes.targets, term, unit.slot)
    for spare in range(EIGHT):  # An earlier program's targets could make the last terms seem to be of one unit.
        put(slopes.targets, len(program.sources) + spare, 0)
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


class _Product(NamedTuple):
    """A panel times its units' errors, which goes to `width` terms of each from `position` on."""

    panel: Array
    errors: Array
    n_samples: int
    position: int
    width: int
    out: Array


@inline
def _begin_sum(row: int, tile: Tile, zero: Lanes) -> None:
    tile[row] = zero


@inline
def _add_sample(row: int, tile: Tile, units: Array, errors: Array, sample: int, shared: Lanes) -> None:
    tile[row] += item(errors, units[row].slot * WIDTH + sample) * shared


@inline
def _add_sum(row: int, tile: Tile, units: Array, product: _Product) -> None:
    add_at(product.out, units[row].first + product.position, product.width, tile[row])


@inline
def _add_tiles(height: int, zero: Lanes, units: Array, index: int, product: _Product) -> int:
    """For `height` units at a time from this one, in as many lanes as `zero` has. Returns the first left over."""
    tile = new_tile(zero)
    while index + height <= len(units):
        some = part(units, index, index + height)
        for_each_row(height, _begin_sum, tile, zero)
        for sample in range(product.n_samples):
            shared = as_many(zero, load(product.panel, sample))
            for_each_row(height, _add_sample, tile, some, product.errors, sample, shared)
        for_each_row(height, _add_sum, tile, some, product)
        index += height
    return index


@inline
def _add_panel(zero: Lanes, units: Array, product: _Product, tallest: int) -> None:
    index = _add_tiles(8, zero, units, 0, product) if tallest >= 8 else 0
    index = _add_tiles(4, zero, units, index, product) if tallest >= 4 else index
    _add_tiles(2, zero, units, index, product)


@inline
def _add_block(
    units: Array, sources: Array, count: int, values: Array, errors: Array, slopes: Slopes, out: Array
) -> None:
    first, end = units[0].first, units[0].end
    biases_apart = (end - first) % HALF == 1  # In a panel, they would be alone in its further lanes.
    for start in range(first + biases_apart, end, WIDTH):
        product = _Product(slopes.panel, errors, count, start - first, min(WIDTH, end - start), out)
        transpose(values, part(sources, start, start + product.width), slopes.panel, 0)
        if product.width > HALF:
            _add_panel(zeros_like(values), units, product, len(slopes.tallest))
        else:
            _add_panel(half_zeros(), units, product, 2 * len(slopes.tallest))
    if biases_apart:
        for unit in units:
            put(out, unit.first, item(out, unit.first) + total(load(errors, unit.slot)))


@inline
def slope_of(term: int, values: Array, errors: Array, slopes: Slopes) -> Lanes:
    """Each lane's part in the gradient of one weight."""
    return load(values, item(slopes.sources, term)) * load(errors, item(slopes.targets, term))


@inline
def _slope(row: int, tile: Tile, first: int, values: Array, errors: Array, slopes: Slopes) -> None:
    tile[row] = folded(slope_of(first + row, values, errors, slopes))


@inline
def _slope_in_unit(row: int, tile: Tile, first: int, values: Array, error: Lanes, slopes: Slopes) -> None:
    tile[row] = folded(load(values, item(slopes.sources, first + row)) * error)


@inline
def _add_terms(first: int, end: int, values: Array, errors: Array, slopes: Slopes, out: Array) -> None:
    tile = new_tile(half_zeros())
    for term in range(first, end, EIGHT):
        target = item(slopes.targets, term)
        if target == item(slopes.targets, term + EIGHT - 1):  # Loads set the pace, and this halves them.
            for_each_row(EIGHT, _slope_in_unit, tile, term, values, load(errors, target), slopes)
        else:
            for_each_row(EIGHT, _slope, tile, term, values, errors, slopes)
        add_totals(out, term, end - term, tile)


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
