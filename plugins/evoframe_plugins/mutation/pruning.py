"""Mutations that remove what matters least.

A link matters by its weight times the deviation of its source's value, which is measured on a data task and taken
as 1 on any other. The mean of what a pruned link carried goes into its target's bias.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np

import evoframe as ef
from evoframe.kernels import (
    Array,
    Genes,
    Stream,
    below,
    copy_genome,
    count_enabled,
    inline,
    kernel,
    links_of,
    mark_link,
    new_stream,
    nodes_of,
    remove_node,
    resize,
    restart,
    sweep_links,
    uniform,
)
from evoframe_plugins.choices import NonNegative
from evoframe_plugins.mutation.nodes import has_link_apart_from

# A node's enabled links, the node below it on a stack, and its place after the removals or else -1.
_ENDS = np.dtype([(name, "i4") for name in ("first_in", "n_in", "n_out", "below", "place")], True)


class _Wiring(NamedTuple):
    """Scratch space for one genome. The enabled links into each node form a linked list."""

    ends: Array
    next_in: Array


class _Activity(NamedTuple):
    mean: Array
    deviation: Array


class _Pruning(NamedTuple):
    fraction: float
    candidates: int
    negligible: float


@ef.settings
class PruneLinks:
    """Remove the links that matter least: at least one, at most `fraction` of them, and never all.

    Each is the weakest of `candidates` drawn at random, so that children of one parent try different ones.
    Before those, all go that matter less than `negligible`, as most do after training with an L1 penalty.
    With that and `fraction=0`, no others do. Nodes that then feed nothing go too.
    """

    rate: ef.Probability = 0.3
    fraction: ef.Probability = 0.2
    candidates: ef.Count = 16
    negligible: NonNegative = 0.0
    shrinks: ClassVar[bool] = True

    @ef.hookimpl
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        activity, out = _measure(offspring, edits > 0, context.task), offspring.room_to_grow()
        pruning = _Pruning(self.fraction, self.candidates, self.negligible)
        scratch = _Wiring(np.empty(len(out.nodes), _ENDS), np.empty(len(out.links), np.int32))
        _prune_links(offspring.genes, edits, activity, pruning, context.seed, scratch, out)
        return ef.Genomes(out)


@ef.settings
class PruneNodes:
    """Remove the hidden node whose outgoing links matter least, of `candidates` drawn at random."""

    rate: ef.Probability = 0.3
    candidates: ef.Count = 4
    shrinks: ClassVar[bool] = True

    @ef.hookimpl
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        edits = edits * (offspring.n_hidden > 0)
        for turn in range(edits.max()):  # A removal moves the nodes, so each is measured afresh.
            drawn = edits > turn
            activity, out = _measure(offspring, drawn, context.task), offspring.room_to_grow()
            _prune_nodes(offspring.genes, drawn, activity, self.candidates, context.seed + turn, out)
            offspring = ef.Genomes(out)
        return offspring


def _measure(genomes: ef.Genomes, drawn: Array, task: ef.Task) -> _Activity:
    """Of the nodes of the drawn genomes alone, one genome after the other."""
    return _Activity(*task.activity(genomes.take(drawn.nonzero()[0])) if drawn.any() else np.zeros((2, 0)))


@inline
def _from(activity: _Activity, first: int) -> _Activity:
    return _Activity(activity.mean[first:], activity.deviation[first:])


@inline
def _strength(links: Array, position: int, activity: _Activity) -> float:
    link = links[position]
    return link.enabled * abs(link.weight) * activity.deviation[link.source]


@inline
def _absorb(nodes: Array, links: Array, position: int, activity: _Activity) -> None:
    link = links[position]
    bias = np.float32(nodes[link.target].bias + link.enabled * link.weight * activity.mean[link.source])
    if math.isfinite(bias):
        nodes[link.target].bias = bias


@inline
def _wire(n_nodes: int, links: Array, wiring: _Wiring) -> None:
    for position in range(n_nodes):
        ends = wiring.ends[position]
        ends.first_in, ends.n_in, ends.n_out, ends.place = -1, 0, 0, position
    for position in range(len(links)):
        link = links[position]
        if link.enabled:
            target = wiring.ends[link.target]
            wiring.next_in[position], target.first_in = target.first_in, position
            target.n_in += 1
            wiring.ends[link.source].n_out += link.source != link.target


@inline
def _mark_idle_nodes(first_hidden: int, n_nodes: int, links: Array, wiring: _Wiring) -> None:
    """From the last node down. One that falls idle behind the scan waits on a stack."""
    n_enabled = count_enabled(links)
    for scanned in range(n_nodes - 1, first_hidden - 1, -1):
        top, wiring.ends[scanned].below = scanned, -1
        while top >= 0:
            ends = wiring.ends[top]
            top = ends.below
            if ends.n_out > 0 or ends.n_in == n_enabled:
                continue
            position, ends.place = ends.first_in, -1
            n_enabled -= ends.n_in
            while position >= 0:
                source = links[position].source
                wiring.ends[source].n_out -= 1
                if source > scanned and wiring.ends[source].n_out == 0:
                    wiring.ends[source].below, top = top, source
                position = wiring.next_in[position]


@inline
def _remove_idle_nodes(genes: Genes, row: int, wiring: _Wiring) -> None:
    """Remove hidden nodes with no enabled link to another until none is left, but never the last enabled link."""
    nodes, links, kept = nodes_of(genes, row), links_of(genes, row), 0
    _wire(len(nodes), links, wiring)
    _mark_idle_nodes(genes.n_inputs + genes.n_outputs, len(nodes), links, wiring)
    for position in range(len(nodes)):
        if wiring.ends[position].place >= 0:
            nodes[kept], wiring.ends[position].place = nodes[position], kept
            kept += 1
    for position in range(len(links)):
        link = links[position]
        if link.source >= 0:
            link.source, link.target = wiring.ends[link.source].place, wiring.ends[link.target].place
            if link.target < 0:
                mark_link(links, position)
    resize(genes, row, kept, len(links))
    sweep_links(genes, row)


@inline
def _cut(nodes: Array, links: Array, position: int, activity: _Activity) -> None:
    _absorb(nodes, links, position, activity)
    links[position].enabled = False
    mark_link(links, position)


@inline
def _prune_negligible(nodes: Array, links: Array, activity: _Activity, negligible: float) -> None:
    n_enabled = count_enabled(links)
    for position in range(len(links)):
        if n_enabled > 1 and links[position].enabled and _strength(links, position, activity) < negligible:
            _cut(nodes, links, position, activity)
            n_enabled -= 1


@inline
def _prune_link(nodes: Array, links: Array, activity: _Activity, candidates: int, stream: Stream) -> None:
    """Disable and mark the weakest of some enabled links."""
    weakest, drawn = -1, 0
    while drawn < candidates:
        position = below(stream, len(links))
        if links[position].enabled:
            drawn += 1
            if weakest < 0 or _strength(links, position, activity) < _strength(links, weakest, activity):
                weakest = position
    _cut(nodes, links, weakest, activity)


@kernel
def _prune_links(
    genes: Genes, edits: Array, activity: _Activity, pruning: _Pruning, seed: int, wiring: _Wiring, out: Genes
) -> None:
    stream, first = new_stream(), 0
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        if edits[row] == 0:
            continue
        restart(stream, seed, row)
        nodes, links, own = nodes_of(out, row), links_of(out, row), _from(activity, first)
        first += len(nodes)
        for _ in range(edits[row]):
            _prune_negligible(nodes, links, own, pruning.negligible)
            if pruning.negligible and not pruning.fraction:
                break
            n_enabled = count_enabled(links)
            count = min(1 + int(uniform(stream) * max(pruning.fraction * n_enabled - 1, 0)), n_enabled - 1)
            for _ in range(count):
                _prune_link(nodes, links, own, pruning.candidates, stream)
        _remove_idle_nodes(out, row, wiring)


@inline
def _prune_node(genes: Genes, row: int, activity: _Activity, candidates: int, stream: Stream) -> None:
    nodes, links, first_hidden = nodes_of(genes, row), links_of(genes, row), genes.n_inputs + genes.n_outputs
    weakest, lowest = first_hidden, math.inf
    for _ in range(candidates):
        node, strength = first_hidden + below(stream, len(nodes) - first_hidden), 0.0
        for position in range(len(links)):
            strength += _strength(links, position, activity) if links[position].source == node else 0.0
        if strength < lowest:
            weakest, lowest = node, strength
    if has_link_apart_from(links, weakest):
        for position in range(len(links)):
            if links[position].source == weakest:
                _absorb(nodes, links, position, activity)
        remove_node(genes, row, weakest)


@kernel
def _prune_nodes(genes: Genes, drawn: Array, activity: _Activity, candidates: int, seed: int, out: Genes) -> None:
    stream, first = new_stream(), 0
    for row in range(len(drawn)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        if drawn[row] and len(nodes_of(genes, row)) > genes.n_inputs + genes.n_outputs:
            _prune_node(out, row, _from(activity, first), candidates, stream)
        first += drawn[row] * len(nodes_of(genes, row))
