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
    restart,
    sweep_links,
    uniform,
)
from evoframe_plugins.choices import NonNegative
from evoframe_plugins.mutation.nodes import has_link_apart_from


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
        activity, out = _Activity(*context.task.activity(offspring)), offspring.room_to_grow()
        pruning = _Pruning(self.fraction, self.candidates, self.negligible)
        _prune_links(offspring.genes, edits, activity, pruning, context.seed, out)
        tidied = offspring.room_to_grow()
        _remove_idle_nodes(out, edits, np.empty(len(out.nodes), np.bool_), tidied)
        return ef.Genomes(tidied)


@ef.settings
class PruneNodes:
    """Remove the hidden node whose outgoing links matter least, of `candidates` drawn at random."""

    rate: ef.Probability = 0.3
    candidates: ef.Count = 4
    shrinks: ClassVar[bool] = True

    @ef.hookimpl
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        for turn in range(edits.max()):  # A removal moves the nodes, so each is measured afresh.
            activity, out = _Activity(*context.task.activity(offspring)), offspring.room_to_grow()
            _prune_nodes(offspring.genes, edits > turn, activity, self.candidates, context.seed + turn, out)
            offspring = ef.Genomes(out)
        return offspring


@inline
def _activity_of(activity: _Activity, genes: Genes, row: int) -> _Activity:
    return _Activity(activity.mean[genes.node_start[row] :], activity.deviation[genes.node_start[row] :])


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
def _idle_node(genes: Genes, row: int, feeds: Array) -> int:
    """The last hidden node that has no enabled link to another and can be spared, or -1."""
    n_nodes, links = len(nodes_of(genes, row)), links_of(genes, row)
    for node in range(n_nodes):
        feeds[node] = False
    for link in links:
        feeds[link.source] |= link.enabled & (link.target != link.source)
    for node in range(n_nodes - 1, genes.n_inputs + genes.n_outputs - 1, -1):
        if not feeds[node] and has_link_apart_from(links, node):
            return node
    return -1


@kernel
def _remove_idle_nodes(genes: Genes, edits: Array, feeds: Array, out: Genes) -> None:
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        while edits[row] > 0:
            node = _idle_node(out, row, feeds)
            if node < 0:
                break
            remove_node(out, row, node)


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
def _prune_links(genes: Genes, edits: Array, activity: _Activity, pruning: _Pruning, seed: int, out: Genes) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        nodes, links, own = nodes_of(out, row), links_of(out, row), _activity_of(activity, genes, row)
        for _ in range(edits[row]):
            _prune_negligible(nodes, links, own, pruning.negligible)
            if pruning.negligible and not pruning.fraction:
                break
            n_enabled = count_enabled(links)
            count = min(1 + int(uniform(stream) * max(pruning.fraction * n_enabled - 1, 0)), n_enabled - 1)
            for _ in range(count):
                _prune_link(nodes, links, own, pruning.candidates, stream)
        sweep_links(out, row)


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
    stream = new_stream()
    for row in range(len(drawn)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        if drawn[row] and len(nodes_of(out, row)) > genes.n_inputs + genes.n_outputs:
            _prune_node(out, row, _activity_of(activity, genes, row), candidates, stream)
