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
_SMALL_POPULATION = 50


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
    as many, a genome joins the nearest species and founds none. Among fewer than 50 genomes, the target is at most
    a quarter of them, and the species at most half, so that there is someone to compete with.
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
            state.update(representatives=genomes.take([]), labels=np.arange(0), unused=0)
        # A resumed run can have other settings, and another size of population.
        if self.target is None or state.get("steered_from") != self.threshold:
            state.update(threshold=self.threshold, steered_from=self.threshold)
        old, labels = state["representatives"], state["labels"]
        if labels.shape != (len(old),) or old.genes[-2:] != genomes.genes[-2:]:
            raise ef.EvoframeError("ThresholdSpeciation's state is damaged: it needs one genome for each label.")
        target, room = self._target_and_room(len(genomes), len(old))
        if len(old) > room:
            old, labels = old.take(np.arange(room)), labels[:room]

        sorting = _Sorting(np.empty(len(genomes), np.int64), *np.zeros((3, room), np.int64))
        metric, threshold = (
            Metric(self.excess, self.disjoint, self.weight, self.normalize),
            float(state["threshold"]),
        )
        n_new = _sort(genomes.genes, old.read_only().genes, metric, threshold, context.seed, sorting) - len(old)

        labels = np.concatenate([labels, np.arange(state["unused"], state["unused"] + n_new)])
        alive = sorting.sizes.nonzero()[0]
        state.update(representatives=genomes.take(sorting.samples[alive]), labels=labels[alive])
        state["unused"] += n_new
        if target is not None and len(alive) != target:
            steered = threshold * (_STEERING if len(alive) > target else 1 / _STEERING)
            # The bounds let it come back soon from a long spell of clones, or of too few genomes.
            state["threshold"] = min(max(steered, self.threshold / 100), self.threshold * 1e6)
        return labels[sorting.species]

    def _target_and_room(self, n_genomes: int, n_old: int) -> tuple[int | None, int]:
        """The number of species to steer to, and the most that there may be."""
        if self.target is None:
            return None, n_old + n_genomes
        if n_genomes >= _SMALL_POPULATION:
            return self.target, 2 * self.target
        target = min(self.target, max(1, n_genomes // 4))
        return target, min(2 * target, n_genomes // 2)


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
