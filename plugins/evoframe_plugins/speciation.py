"""Species of genomes that are near each other."""

import math
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe.kernels import (
    Array,
    Genes,
    below,
    fixed_kernel,
    inline,
    links_of,
    new_stream,
    nodes_of,
    restart,
)
from evoframe_plugins.choices import NonNegative

_STEERING = 1.1


class Metric(NamedTuple):
    excess: float
    disjoint: float
    weight: float
    normalize: bool


class _Sorting(NamedTuple):
    """Each genome's species, and for each species its founder's row, its size and a random member."""

    species: Array
    founders: Array
    sizes: Array
    samples: Array


@ef.settings
class ThresholdSpeciation:
    """Put each genome in the first species whose representative is nearer than `threshold` (NEAT).

    A species' representative is a random member from the generation before. The distance (Moberg 2020, eq. 2)
    weighs `excess` and `disjoint` links, and the mean `weight` difference of matching links and biases.
    `normalize=True` divides the first two by the number of links of the larger genome.

    With a `target` number of species, the threshold moves towards it each generation, and once there are twice
    as many, a genome joins the nearest species and founds none.
    """

    threshold: ef.Positive = 3.0
    excess: NonNegative = 1.0
    disjoint: NonNegative = 1.0
    weight: NonNegative = 0.4
    normalize: bool = False
    target: ef.Count | None = None

    @ef.hookimpl
    def speciate(self, population: ef.Population, context: ef.Context) -> Array:
        state, genomes = context.state, population.genomes
        if not state:
            state.update(representatives=genomes.take([]), labels=np.arange(0), unused=0, threshold=self.threshold)
        n_old = len(state["labels"])
        room = n_old + len(genomes) if self.target is None else max(n_old, 2 * self.target)
        sorting = _Sorting(np.empty(len(genomes), np.int64), *np.zeros((3, room), np.int64))
        metric = Metric(self.excess, self.disjoint, self.weight, self.normalize)
        count = _sort(
            genomes.genes,
            state["representatives"].read_only().genes,
            metric,
            state["threshold"],
            context.seed,
            sorting,
        )

        labels = np.concatenate([state["labels"], np.arange(state["unused"], state["unused"] + count - n_old)])
        alive = sorting.sizes.nonzero()[0]
        state.update(representatives=genomes.take(sorting.samples[alive]), labels=labels[alive])
        state["unused"] += count - n_old
        if self.target is not None and len(alive) != self.target:
            steered = state["threshold"] * (_STEERING if len(alive) > self.target else 1 / _STEERING)
            # The bounds let it come back soon from a long spell of clones, or of too few genomes.
            state["threshold"] = min(max(steered, self.threshold / 100), self.threshold * 1e6)
        return labels[sorting.species]


@inline
def distance(genes: Genes, row: int, others: Genes, other_row: int, metric: Metric, enough: float) -> float:
    """Eq. 2, or infinity as soon as it is known to be at least `enough`."""
    links, other = links_of(genes, row), links_of(others, other_row)
    per_gene = 1.0 / max(len(links), len(other), 1) if metric.normalize else 1.0
    if min(metric.excess, metric.disjoint) * per_gene * abs(len(links) - len(other)) >= enough:
        return math.inf
    here = there = matching = 0
    difference = 0.0
    while here < len(links) and there < len(other):
        mine, theirs = links[here].innovation, other[there].innovation
        matching += mine == theirs
        difference += (mine == theirs) * abs(links[here].weight - other[there].weight)
        here, there = here + (mine <= theirs), there + (theirs <= mine)
    disjoint, excess = here + there - 2 * matching, len(links) - here + len(other) - there
    structural = (metric.excess * excess + metric.disjoint * disjoint) * per_gene
    if structural >= enough:
        return math.inf
    nodes, other_nodes = nodes_of(genes, row), nodes_of(others, other_row)
    here = there = genes.n_inputs
    while here < len(nodes) and there < len(other_nodes):
        mine, theirs = nodes[here].id, other_nodes[there].id
        matching += mine == theirs
        difference += (mine == theirs) * abs(nodes[here].bias - other_nodes[there].bias)
        here, there = here + (mine <= theirs), there + (theirs <= mine)
    return structural + metric.weight * difference / matching


@fixed_kernel
def _sort(genes: Genes, old: Genes, metric: Metric, threshold: float, seed: int, out: _Sorting) -> int:
    """Fill `out`, and return the number of species: the old ones, empty or not, and then the new."""
    stream = new_stream()
    count = n_old = len(old.node_start) - 1
    for row in range(len(out.species)):
        full = count == len(out.founders)
        home, nearest = (0, math.inf) if full else (count, threshold)
        for species in range(count):
            others, other_row = (old, species) if species < n_old else (genes, out.founders[species])
            apart = distance(genes, row, others, other_row, metric, nearest)
            if apart < nearest:
                home, nearest = species, apart
                if apart < threshold:
                    break
        if home == count:
            out.founders[count] = row
            count += 1
        out.species[row] = home
        out.sizes[home] += 1
        restart(stream, seed, row)
        if below(stream, out.sizes[home]) == 0:
            out.samples[home] = row
    return count
