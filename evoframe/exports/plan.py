"""A program's nodes, grouped into matrix products. Every export writes this plan out.

A layer holds the nodes at one depth, and has a product for each activation. A product reads only the columns that
its nodes link to, and one that would be mostly zeros is cut up, so a plan's size is linear in the links.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.exports.standalone import ACTIVATIONS, Product, Read
from evoframe.kernels import Array, Program, activation_name

_INPUTS, _STATE, FIRST_LAYER = range(3)
# A matrix may have this many entries for each link and bias that it holds.
_MOST_ENTRIES_A_TERM = 16


class Plan(NamedTuple):
    """`standalone.Network` describes the fields, and is the plain way to run them."""

    layers: list[list[Product]]
    output_columns: list[int] | None
    remembered: list[Read]
    state_size: int


class _Places:
    """The block and the column of each slot."""

    def __init__(self, n_slots: int) -> None:
        self.block, self.column = np.zeros((2, 2 * n_slots), np.intp)
        self.widths: list[int] = []

    def put(self, block: int, slots: Array) -> None:
        self.block[slots], self.column[slots] = block, np.arange(len(slots))
        self.widths += [0] * (block + 1 - len(self.widths))
        self.widths[block] = len(slots)

    def in_order(self, slots: Array) -> Array:
        return np.lexsort((self.column[slots], self.block[slots]))

    def reads(self, ordered_slots: Array) -> list[Read]:
        places = zip(self.block[ordered_slots].tolist(), self.column[ordered_slots].tolist(), strict=True)
        runs = ((block, [column for _, column in run]) for block, run in groupby(places, lambda place: place[0]))
        return [(block, None if len(columns) == self.widths[block] else columns) for block, columns in runs]


def make_plan(program: Program, n_slots: int, coding: Coding) -> Plan:
    _require_built_in(program.units["activation"])
    outputs = np.arange(1 + coding.n_inputs, 1 + len(coding.scaling))
    layers, places = _layers(program, n_slots, outputs), _Places(n_slots)
    places.put(_INPUTS, np.arange(1, 1 + coding.n_inputs))
    for block, units in enumerate(layers, FIRST_LAYER):
        places.put(block, units["slot"])
    output_columns = places.column[outputs].tolist()
    # Only recurrent links read outputs, and they see them after the softmax.
    places.put(FIRST_LAYER + len(layers), outputs)
    remembered = np.unique(program.sources[program.sources >= n_slots]) - n_slots
    remembered = remembered[places.in_order(remembered)]
    places.put(_STATE, remembered + n_slots)
    products = [
        [product for alike in _runs(units, units["activation"]) for product in _products(alike, program, places)]
        for units in layers
    ]
    in_order = output_columns == sorted(output_columns)
    return Plan(products, None if in_order else output_columns, places.reads(remembered), len(remembered))


def _require_built_in(activations: Array) -> None:
    for name in map(activation_name, np.unique(activations).tolist()):
        if name not in ACTIVATIONS:
            raise EvoframeError(
                f"Cannot export the registered activation {name!r}. Evolve with the built-in ones "
                f"({', '.join(ACTIVATIONS)}), or use network.save."
            )


def _layers(program: Program, n_slots: int, outputs: Array) -> list[Array]:
    """The units at each depth, sorted by activation. The outputs make up the last layer."""
    units, depth = program.units, np.zeros(2 * n_slots, np.intp)
    for slot, first, end, _, _ in units.tolist():
        depth[slot] = 1 + depth[program.sources[first:end]].max()
    depth[outputs] = depth.max() + 1
    units = units[np.lexsort((units["slot"], units["activation"], depth[units["slot"]]))]
    return _runs(units, depth[units["slot"]])


def _runs(units: Array, keys: Array) -> list[Array]:
    return np.split(units, np.flatnonzero(np.diff(keys)) + 1)


def _products(units: Array, program: Program, places: _Places) -> Iterator[Product]:
    """One product for these units, or more if its matrix would be mostly zeros."""
    terms = np.concatenate([np.arange(first + 1, end) for _, first, end, _, _ in units.tolist()])
    slots, rows = np.unique(program.sources[terms], return_inverse=True)
    if len(slots) * len(units) > _MOST_ENTRIES_A_TERM * (len(terms) + len(units)):
        for half in np.array_split(units, 2):
            yield from _products(half, program, places)
        return
    if not len(slots):  # Nodes without links read the first input with weight zero, which gives them their rows.
        slots = np.array([1])
    weights, order = np.zeros((len(slots), len(units)), np.float32), places.in_order(slots)
    columns = np.repeat(np.arange(len(units)), units["end"] - units["first"] - 1)
    np.add.at(weights, (rows, columns), program.weights[terms])  # Two links may join the same nodes.
    activation, bias = activation_name(int(units["activation"][0])), program.weights[units["first"]]
    yield Product(places.reads(slots[order]), activation, units["gain"], bias, weights[order])
