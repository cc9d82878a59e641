"""Genomes decoded into programs: the nodes that can affect an output, in an order in which to compute them.

Values live in slots. Slot 0 holds the constant 1, and slot `1 + position` a node's value. From `n_slots` on,
the same slots repeat with the previous step's values, which recurrent links read.

A unit computes one node from a run of terms, each a source slot and a weight. Its first term is the bias,
so a program's weights are the one flat vector that trainers see.
"""

from typing import NamedTuple

import numpy as np

from evoframe.kernels.compiler import Array, fixed_kernel, inline, kernel
from evoframe.kernels.genes import Genes, links_of, nodes_of
from evoframe.kernels.memory import item, part, put

UNIT = np.dtype([("slot", "i4"), ("first", "i4"), ("end", "i4"), ("activation", "i4"), ("gain", "f4")], True)
SPAN = np.dtype([(name, "i8") for name in ("unit", "n_units", "term", "n_terms", "weight")], True)

_END, _UNSEEN = -1, -2


class Program(NamedTuple):
    units: Array
    sources: Array
    weights: Array


class Programs(NamedTuple):
    """Many programs. Each span says where one starts; spans may share units and differ in weights."""

    spans: Array
    units: Array
    sources: Array
    weights: Array
    n_slots: int


class _Walk(NamedTuple):
    """Scratch space for one genome. The enabled links into each node form a linked list."""

    first_link: Array
    next_link: Array
    cursor: Array
    stack: Array
    roots: Array
    order: Array


def decode(genes: Genes, to_train: bool = False) -> tuple[Programs, Array]:
    """The programs, and the gene behind each weight: a link's index, or a node's with its bits inverted.

    A link whose weight is zero affects nothing, and is left out unless the programs are `to_train`.
    """
    n_slots, most_genes = _largest(genes)
    n_genes = len(genes.nodes) + len(genes.links)
    spans, units = np.empty(len(genes.node_start) - 1, SPAN), np.empty(len(genes.nodes), UNIT)
    sources, weights = np.empty(n_genes, np.int32), np.empty(n_genes, np.float32)
    origins = np.empty(n_genes, np.int64)
    programs = Programs(spans, units, sources, weights, n_slots)
    n_units, n_terms = _decode(genes, to_train, np.empty((6, most_genes), np.int32), programs, origins)
    return Programs(spans, units[:n_units], sources[:n_terms], weights[:n_terms], n_slots), origins[:n_terms]


def split(programs: Programs) -> list[Program]:
    """Each program by itself, as views."""
    spans, units, sources, weights, _ = programs
    return [
        Program(units[unit : unit + n_units], sources[term : term + size], weights[weight : weight + size])
        for unit, n_units, term, size, weight in spans.tolist()
    ]


def with_weights(program: Program, n_slots: int, weights: Array) -> Programs:
    """One copy of a program for each row of a contiguous float32 matrix of weights."""
    count, size = weights.shape
    spans = np.array([(0, len(program.units), 0, size, row * size) for row in range(count)], SPAN)
    return Programs(spans, program.units, program.sources, weights.reshape(-1), n_slots)


@inline
def program_at(programs: Programs, row: int) -> Program:
    span = programs.spans[row]
    return Program(
        part(programs.units, span.unit, span.unit + span.n_units),
        part(programs.sources, span.term, span.term + span.n_terms),
        part(programs.weights, span.weight, span.weight + span.n_terms),
    )


@kernel
def write_back(weights: Array, origins: Array, genes: Genes) -> None:
    """Store the weights of decoded programs in the genes that they came from."""
    for term in range(len(origins)):
        if origins[term] >= 0:
            genes.links[origins[term]].weight = weights[term]
        else:
            genes.nodes[~origins[term]].bias = weights[term]


@fixed_kernel
def _largest(genes: Genes) -> tuple[int, int]:
    most_nodes = most_links = 0
    for row in range(len(genes.node_start) - 1):
        most_nodes = max(most_nodes, len(nodes_of(genes, row)))
        most_links = max(most_links, len(links_of(genes, row)))
    return most_nodes + 1, most_nodes + most_links


@inline
def _list_incoming(n_nodes: int, links: Array, keep_zeros: bool, walk: _Walk) -> None:
    for node in range(n_nodes):
        put(walk.first_link, node, _END)
        put(walk.cursor, node, _UNSEEN)
    for position in range(len(links) - 1, -1, -1):
        link = links[np.uintp(position)]
        if link.enabled and (keep_zeros or link.weight != 0):
            put(walk.next_link, position, item(walk.first_link, link.target))
            put(walk.first_link, link.target, position)


@inline
def _order_nodes(links: Array, n_inputs: int, n_outputs: int, walk: _Walk) -> int:
    """Search depth first from the outputs, listing each node after its sources. Returns how many."""
    for node in range(n_inputs):
        put(walk.cursor, node, _END)
    for output in range(n_outputs):
        put(walk.roots, output, n_inputs + output)
    root, n_roots, count = 0, n_outputs, 0
    while root < n_roots:
        node, depth = item(walk.roots, root), 0
        root += 1
        if item(walk.cursor, node) != _UNSEEN:
            continue
        position = item(walk.first_link, node)
        while True:
            if position == _END:
                put(walk.order, count, node)
                put(walk.cursor, node, _END)
                depth, count = depth - 1, count + 1
                if depth < 0:
                    break
                node = item(walk.stack, depth)
                position = item(walk.cursor, node)
                continue
            link, position = links[np.uintp(position)], item(walk.next_link, position)
            if item(walk.cursor, link.source) != _UNSEEN:
                continue
            if link.recurrent:  # Its source is needed, but not before this node.
                put(walk.roots, n_roots, link.source)
                n_roots += 1
            else:
                put(walk.cursor, node, position)
                put(walk.stack, depth, node)
                node, position, depth = link.source, item(walk.first_link, link.source), depth + 1
    return count


@fixed_kernel
def _decode(genes: Genes, keep_zeros: bool, scratch: Array, out: Programs, origins: Array) -> tuple[int, int]:
    walk = _Walk(scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5])
    n_units = term = 0
    for row in range(len(out.spans)):
        nodes, links, span = nodes_of(genes, row), links_of(genes, row), out.spans[row]
        first_node, first_link, first_term = genes.node_start[row], genes.link_start[row], term
        _list_incoming(len(nodes), links, keep_zeros, walk)
        span.unit, span.term, span.weight = n_units, term, term
        span.n_units = _order_nodes(links, genes.n_inputs, genes.n_outputs, walk)
        for index in range(span.n_units):
            place, unit = item(walk.order, index), out.units[np.uintp(n_units + index)]
            node, position = nodes[np.uintp(place)], item(walk.first_link, place)
            unit.slot, unit.first = 1 + place, term - first_term
            unit.activation, unit.gain = node.activation, node.gain
            _write_term(out, origins, term, 0, node.bias, ~(first_node + place))
            term += 1
            while position != _END:
                link = links[np.uintp(position)]
                source = 1 + link.source + link.recurrent * out.n_slots
                _write_term(out, origins, term, source, link.weight, first_link + position)
                term, position = term + 1, item(walk.next_link, position)
            unit.end = term - first_term
        span.n_terms = term - first_term
        n_units += span.n_units
    return n_units, term


@inline
def _write_term(out: Programs, origins: Array, term: int, source: int, weight: float, origin: int) -> None:
    put(out.sources, term, source)
    put(out.weights, term, weight)
    put(origins, term, origin)
