"""Mutations that add and remove nodes."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

import evoframe as ef
from evoframe.kernels import (
    Activation,
    Array,
    Genes,
    NodeKind,
    Noise,
    Stream,
    append_link,
    append_node,
    below,
    copy_genome,
    draw,
    fixed_kernel,
    inline,
    layer_between,
    links_of,
    mark_link,
    new_stream,
    nodes_of,
    remove_node,
    restart,
    split_link,
    sweep_links,
    uniform,
)
from evoframe_plugins.choices import NonNegative, node_kind
from evoframe_plugins.mutation.links import enabled_link

# A gentle node's outgoing weights are this small, but not zero, so that its inputs get a gradient at once.
_FAINT = Noise(0.01, True)


class _Growth(NamedTuple):
    kind: NodeKind
    layered: bool
    depth: float
    gentle: bool
    fan_in: int
    scale: float
    seen: Array  # Scratch space for `_count_layers`.


@ef.settings
class AddNode:
    """Add a hidden node, anywhere or in fully connected layers.

    By default it splits a link, as in NEAT. With `layered=True` it is linked to all nodes of the layers before
    and after its own (Moberg 2020, section 3.6). That layer is a new one with the probability `depth`, and then
    replaces the links that would skip it. Incoming weights are 1; the bias and outgoing weights are normal,
    with the deviation `scale`.

    `gentle=True` loses nothing that was learnt: no link goes, outgoing weights are near zero, and the bias and
    the sum of the inputs each have a deviation near `scale`. Such a node, if not layered, stands beside a
    random link and takes about `fan_in` inputs from earlier layers.
    """

    rate: ef.Probability = 0.03
    layered: bool = False
    depth: ef.Probability = 0.01
    gentle: bool = False
    fan_in: ef.Count = 8
    scale: NonNegative = 1.0
    activation: Activation = "sigmoid"
    gain: ef.Positive = 1.0
    grows: ClassVar[bool] = True

    @ef.hookimpl
    @ef.trusted
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        n_new = int(np.add.reduce(edits))
        n_links = int(edits.dot(offspring.n_nodes + edits)) if self.layered or self.gentle else 2 * n_new
        kind, out = node_kind(self.activation, self.gain), offspring.room_to_grow(n_new, n_links)
        if self.layered or self.gentle:
            seen = np.zeros(len(out.nodes), np.bool_)
            growth = _Growth(kind, self.layered, self.depth, self.gentle, self.fan_in, self.scale, seen)
            _add_nodes(offspring.genes, edits, growth, context.seed, out)
        else:
            _split_links(offspring.genes, edits, kind, context.seed, out)
        return ef.Genomes(out)


@ef.settings
class RemoveNode:
    """Remove a random hidden node with its links, unless those are all the links there are."""

    rate: ef.Probability = 0.03
    shrinks: ClassVar[bool] = True

    @ef.hookimpl
    @ef.trusted
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        out = offspring.room_to_grow()
        _remove_nodes(offspring.genes, edits, context.seed, out)
        return ef.Genomes(out)


@fixed_kernel
def _split_links(genes: Genes, edits: Array, kind: NodeKind, seed: int, out: Genes) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        for _ in range(edits[row]):
            position = enabled_link(links_of(out, row), stream)
            if position >= 0:
                split_link(out, row, position, kind)


@inline
def _layer_after(nodes: Array, layer: int) -> int:
    """The next layer that has nodes. There must be one."""
    after = 2**31
    for node in nodes:
        after = min(after, node.layer if node.layer > layer else after)
    return after


@inline
def _count_layers(nodes: Array, end: int, rank: int, seen: Array) -> tuple[int, int]:
    """How many layers before `end` have nodes, and which of them has this rank.

    Layers can be far apart, so a pass covers as many as there are nodes. `seen` is all false, before and after.
    """
    count = found = first = 0
    while first < end:
        stop, following = min(first + len(nodes), end), end
        for node in nodes:
            if node.layer >= stop:
                following = min(following, node.layer)
            elif node.layer >= first:
                seen[node.layer - first] = True
        for offset in range(stop - first):
            if seen[offset]:
                found = first + offset if count == rank else found
                seen[offset], count = False, count + 1
        first = following
    return count, found


@inline
def _choose_layer(genes: Genes, row: int, growth: _Growth, stream: Stream) -> tuple[int, int]:
    """The layer before a layered node's, and its own, which may be new."""
    nodes = nodes_of(genes, row)
    output_layer = nodes[genes.n_inputs].layer
    n_hidden_layers = _count_layers(nodes, output_layer, 0, growth.seen)[0] - 1
    is_new = n_hidden_layers == 0 or uniform(stream) < growth.depth
    before = _count_layers(nodes, output_layer, below(stream, n_hidden_layers + is_new), growth.seen)[1]
    layer = _layer_after(nodes, before)
    if not is_new:
        return before, layer
    if not growth.gentle:
        links = links_of(genes, row)
        for position in range(len(links)):
            link = links[position]
            if not link.recurrent and nodes[link.source].layer == before and nodes[link.target].layer == layer:
                mark_link(links, position)
        sweep_links(genes, row)
    return before, layer_between(nodes, before, layer)


@inline
def _add_with_inputs(genes: Genes, row: int, layers: tuple[int, int, int], growth: _Growth, stream: Stream) -> int:
    """Add a node that draws its inputs from a range of layers: (first, last, the node's own)."""
    nodes, (first, last, layer) = nodes_of(genes, row), layers
    node = append_node(genes, row, layer, draw(stream, Noise(growth.scale, True)), growth.kind)
    n_left = 0
    for source in nodes:
        n_left += first <= source.layer <= last
    n_wanted = n_left if growth.layered else min(n_left, growth.fan_in)
    noise = Noise(growth.scale / math.sqrt(n_wanted), True)
    for position in range(len(nodes)):
        if first <= nodes[position].layer <= last:
            if below(stream, n_left) < n_wanted:
                append_link(genes, row, position, node, draw(stream, noise) if growth.gentle else 1.0, False)
                n_wanted -= 1
            n_left -= 1
    return node


@inline
def _add_node(genes: Genes, row: int, growth: _Growth, stream: Stream) -> None:
    nodes, links, target = nodes_of(genes, row), links_of(genes, row), -1
    if growth.layered:
        first, layer = _choose_layer(genes, row, growth, stream)
        last, fed = first, _layer_after(nodes, layer)
    else:
        position = enabled_link(links, stream)
        target = genes.n_inputs if position < 0 else links[position].target
        lower = 0 if position < 0 or links[position].recurrent else nodes[links[position].source].layer
        layer = layer_between(nodes, lower, nodes[target].layer)
        first, last, fed = 0, layer - 1, nodes[genes.n_inputs].layer
    node = _add_with_inputs(genes, row, (first, last, layer), growth, stream)
    for position in range(len(nodes)):
        if nodes[position].layer == fed or position == target:
            weight = draw(stream, _FAINT if growth.gentle else Noise(growth.scale, True))
            append_link(genes, row, node, position, weight, False)


@fixed_kernel
def _add_nodes(genes: Genes, edits: Array, growth: _Growth, seed: int, out: Genes) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        for _ in range(edits[row]):
            _add_node(out, row, growth, stream)


@inline
def has_link_apart_from(links: Array, node: int) -> bool:
    found = False
    for link in links:
        found |= link.enabled and link.source != node and link.target != node
    return found


@fixed_kernel
def _remove_nodes(genes: Genes, edits: Array, seed: int, out: Genes) -> None:
    stream, first_hidden = new_stream(), genes.n_inputs + genes.n_outputs
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        for _ in range(edits[row]):
            n_hidden = len(nodes_of(out, row)) - first_hidden
            node = first_hidden + below(stream, n_hidden)
            if n_hidden > 0 and has_link_apart_from(links_of(out, row), node):
                remove_node(out, row, node)
