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
    part,
    restart,
)
from evoframe_plugins.choices import NonNegative
from evoframe_plugins.nearness import (
    Index,
    Metric,
    distance,
    enlist,
    is_too_far,
    lay_out,
    list_of,
    n_keys,
    new_index,
    reserve,
    signature,
)

_STEERING = 1.1
_SMALL_POPULATION = 50

# `met` is the last row that was compared with the species' representative, and `sample` a random member.
_SPECIES = np.dtype([(name, "i8") for name in ("founder", "met", "size", "sample")], True)


class _Before(NamedTuple):
    representatives: Genes
    labels: Array
    unused: int


class _After(NamedTuple):
    """Each genome's label. Then the label and a random member of each species that has one."""

    species: Array
    labels: Array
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
    @ef.trusted
    def speciate(self, population: ef.Population, context: ef.Context) -> Array:
        state, genomes = context.state, population.genomes
        if not state:
            state.update(representatives=genomes.take([]), labels=np.arange(0), unused=0)
        # A resumed run can have other settings, and another size of population.
        if self.target is None or state.get("steered_from") != self.threshold:
            state["threshold"] = state["steered_from"] = self.threshold
        genes, old, labels = genomes.genes, state["representatives"].genes, state["labels"]
        if labels.shape != (len(old.node_start) - 1,) or old[-2:] != genes[-2:]:
            raise ef.EvoframeError("ThresholdSpeciation's state is damaged: it needs one genome for each label.")
        size, threshold = len(genes.node_start) - 1, float(state["threshold"])
        target, room = self._target_and_room(size, len(labels))

        before = _Before(old, np.ascontiguousarray(labels[:room], np.int64), int(state["unused"]))
        after = _After(np.empty(size, np.int64), np.empty(room, np.int64), np.empty(room, np.int64))
        metric = Metric(self.excess, self.disjoint, self.weight, self.normalize, threshold)
        # Under a target, a genome may need the nearest species however far it is, so all are on one list.
        index = new_index(1, room) if target else new_index(room, room + len(genes.links) + len(old.links))
        count, unused = _sort(genes, before, metric, context.seed, index, np.empty(room, _SPECIES), after)

        state["representatives"] = genomes.take(after.samples[:count]).read_only()  # Copies of the state share it.
        state["labels"], state["unused"] = after.labels[:count], unused
        if target is not None and count != target:
            steered = threshold * (_STEERING if count > target else 1 / _STEERING)
            # The bounds let it come back soon from a long spell of clones, or of too few genomes.
            state["threshold"] = min(max(steered, self.threshold / 100), self.threshold * 1e6)
        return after.species

    def _target_and_room(self, n_genomes: int, n_old: int) -> tuple[int | None, int]:
        """The number of species to steer to, and the most that there may be."""
        if self.target is None:
            return None, n_old + n_genomes
        if n_genomes >= _SMALL_POPULATION:
            return self.target, 2 * self.target
        target = min(self.target, max(1, n_genomes // 4))
        return target, min(2 * target, n_genomes // 2)


@inline
def _found(table: Array, species: int, founder: int, links: Array, metric: Metric, index: Index) -> None:
    record = table[species]
    record.founder, record.met, record.size = founder, -1, 0
    enlist(index, species, links, metric)


@inline
def _home(genes: Genes, row: int, before: _Before, metric: Metric, index: Index, table: Array, count: int) -> int:
    """The first of `count` species that is near. If none is: `count`, or the nearest once the table is full."""
    nodes, links, old = nodes_of(genes, row), links_of(genes, row), before.representatives
    home, enough = (0, math.inf) if count == len(table) else (count, metric.threshold)
    own, first_near = signature(links), count
    for key in range(n_keys(index, links, metric)):
        span = index.lists[list_of(index, links, key)]
        for entry in part(index.entries, span.start, span.end):
            species = entry.member
            if species >= first_near:
                break
            if is_too_far(own, entry.signature, len(links), metric, enough) or table[species].met == row:
                continue
            record, is_old = table[species], species < len(before.labels)
            record.met = row
            other_nodes = nodes_of(old, species) if is_old else nodes_of(genes, record.founder)
            other_links = links_of(old, species) if is_old else links_of(genes, record.founder)
            apart = distance((nodes, links), (other_nodes, other_links), genes.n_inputs, metric, enough)
            if apart < metric.threshold:
                home, first_near, enough = species, species, metric.threshold
            elif apart < enough:
                home, enough = species, apart
    return home


@fixed_kernel
def _sort(
    genes: Genes, before: _Before, metric: Metric, seed: int, index: Index, table: Array, after: _After
) -> tuple[int, int]:
    """Fill `after`. Returns the number of species that have members, and the next unused label."""
    stream, count = new_stream(), len(before.labels)
    reserve(index, before.representatives, metric)
    reserve(index, genes, metric)
    lay_out(index)
    for species in range(count):
        _found(table, species, -1, links_of(before.representatives, species), metric, index)
        after.labels[species] = before.labels[species]
    for row in range(len(after.species)):
        home = _home(genes, row, before, metric, index, table, count)
        if home == count:
            _found(table, home, row, links_of(genes, row), metric, index)
            after.labels[home] = before.unused + home - len(before.labels)
            count += 1
        after.species[row] = after.labels[home]
        table[home].size += 1
        restart(stream, seed, row)
        if below(stream, table[home].size) == 0:
            table[home].sample = row
    alive = 0
    for species in range(count):
        if table[species].size:
            after.labels[alive], after.samples[alive] = after.labels[species], table[species].sample
            alive += 1
    return alive, before.unused + count - len(before.labels)
