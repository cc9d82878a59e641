"""Crossover of genomes aligned by their historical markings."""

from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe.kernels import (
    Array,
    Genes,
    Stream,
    connect,
    copy_genome,
    fixed_kernel,
    inline,
    links_of,
    new_stream,
    nodes_of,
    resize,
    restart,
    sort_links,
    uniform,
)


class _Parents(NamedTuple):
    """The population's genes, each child's two rows in it, and whether the child unites their topologies."""

    genes: Genes
    rows: Array
    united: Array


@ef.settings
class AlignedCrossover:
    """Take matching genes from either parent at random, and all others from the fitter (NEAT).

    Equally fit parents both pass on theirs if `unite_ties`, except for links that would close a cycle.
    A link disabled in either parent stays so with the probability `keep_disabled`; with None, it is as in the
    fitter. `mix` is the chance that a matching gene comes from the other parent: at 0, a child keeps all that
    the fitter parent has learnt.
    """

    mix: ef.Probability = 0.5
    keep_disabled: ef.Probability | None = 0.75
    unite_ties: bool = True

    @ef.hookimpl
    @ef.trusted
    def cross_over(self, population: ef.Population, parents: Array, context: ef.Context) -> ef.Genomes:
        genomes, first, second = population.genomes, parents[:, 0], parents[:, 1]
        givers, united = first, np.zeros(len(parents), np.bool_)
        if self.unite_ties:
            united = (population.merit[first] == population.merit[second]) & (first != second)
            givers = np.concatenate([first, second[united]])
        out = genomes.blank(len(parents), *genomes.count_genes(givers))
        keep_disabled = -1.0 if self.keep_disabled is None else self.keep_disabled
        moved = np.empty((2, len(out.nodes) * self.unite_ties), np.int32)
        _cross(_Parents(genomes.genes, parents, united), self.mix, keep_disabled, context.seed, moved, out)
        return ef.Genomes(out)


@inline
def _mix_nodes(nodes: Array, other: Array, first: int, mix: float, stream: Stream) -> None:
    match = first
    for position in range(first, len(nodes)):
        node = nodes[position]
        while match < len(other) and other[match].id < node.id:
            match += 1
        if match < len(other) and other[match].id == node.id and uniform(stream) < mix:
            theirs = other[match]
            node.bias, node.gain, node.activation = theirs.bias, theirs.gain, theirs.activation


@inline
def _mix_links(links: Array, other: Array, mix: float, keep_disabled: float, stream: Stream) -> None:
    match = 0
    for link in links:
        while match < len(other) and other[match].innovation < link.innovation:
            match += 1
        if match < len(other) and other[match].innovation == link.innovation:
            link.weight = other[match].weight if uniform(stream) < mix else link.weight
            if keep_disabled >= 0 and not (link.enabled and other[match].enabled):
                link.enabled = uniform(stream) >= keep_disabled


@inline
def _merge_nodes(own: Array, other: Array, out: Genes, child: int, moved: Array) -> None:
    """Give the child the nodes of both, in order. `moved` gets each parent's nodes' new positions."""
    n_links, last_layer = len(links_of(out, child)), own[out.n_inputs].layer
    resize(out, child, len(own) + len(other), n_links)
    nodes = nodes_of(out, child)
    count = in_own = in_other = 0
    while in_own < len(own) or in_other < len(other):
        if in_other == len(other) or (in_own < len(own) and own[in_own].id <= other[in_other].id):
            nodes[count], moved[0, in_own] = own[in_own], count
            in_own += 1
        else:
            nodes[count] = other[in_other]
            nodes[count].layer = 1  # Its links will move it up as far as they need.
            last_layer = max(last_layer, 2)
        if in_other < len(other) and other[in_other].id == nodes[count].id:
            moved[1, in_other] = count
            in_other += 1
        count += 1
    for output in range(out.n_inputs, out.n_inputs + out.n_outputs):
        nodes[output].layer = last_layer
    resize(out, child, count, n_links)


@inline
def _unite(genes: Genes, first: int, second: int, out: Genes, child: int, moved: Array) -> None:
    """Add to a copy of the first parent the genes that only the second has."""
    _merge_nodes(nodes_of(genes, first), nodes_of(genes, second), out, child, moved)
    for link in links_of(out, child):
        link.source, link.target = moved[0, link.source], moved[0, link.target]
    own, match = links_of(genes, first), 0
    for link in links_of(genes, second):
        while match < len(own) and own[match].innovation < link.innovation:
            match += 1
        if match == len(own) or own[match].innovation != link.innovation:
            source, target = moved[1, link.source], moved[1, link.target]
            position = connect(out, child, source, target, link.weight, link.recurrent)
            if position >= 0:
                added = links_of(out, child)[position]
                added.innovation, added.enabled = link.innovation, link.enabled
    sort_links(links_of(out, child))


@fixed_kernel
def _cross(parents: _Parents, mix: float, keep_disabled: float, seed: int, moved: Array, out: Genes) -> None:
    genes, stream = parents.genes, new_stream()
    for child in range(len(parents.rows)):
        first, second = parents.rows[child, 0], parents.rows[child, 1]
        copy_genome(genes, first, out, child)
        if first != second:
            restart(stream, seed, child)
            _mix_links(links_of(out, child), links_of(genes, second), mix, keep_disabled, stream)
            if parents.united[child]:
                _unite(genes, first, second, out, child, moved)
            _mix_nodes(nodes_of(out, child), nodes_of(genes, second), genes.n_inputs, mix, stream)
