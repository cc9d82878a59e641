"""Who breeds, and with whom."""

import math
from typing import Any, NamedTuple

import numpy as np
from deap import tools

import evoframe as ef
from evoframe.kernels import Array, Stream, below, fixed_kernel, inline, new_stream, restart, uniform
from evoframe_plugins.choices import Fraction
from evoframe_plugins.contenders import contenders
from evoframe_plugins.quotas import apportion, species_quotas


@ef.settings
class TopFraction:
    """Pair random parents from the best `fraction` of each species, rounded down, at least two (Moberg 2020).

    A species has children in proportion to its size.
    """

    fraction: Fraction = 0.2

    @ef.hookimpl
    def select_parents(self, population: ef.Population, count: int, context: ef.Context) -> Array:
        pairs = []
        for rows, quota in species_quotas(population, count):
            merit, places = population.merit, min(max(2, int(self.fraction * len(rows) + 1e-9)), len(rows))
            in_reach = contenders(rows[merit[rows] >= merit[rows[places - 1]]], merit)
            pool = np.array([each.row for each in tools.selBest(in_reach, places)])
            first = context.rng.integers(len(pool), size=quota)
            second = (first + context.rng.integers(1, max(2, len(pool)), size=quota)) % len(pool)
            pairs.append(pool[np.array([first, second]).T])
        return np.concatenate(pairs)


class _Mating(NamedTuple):
    fraction: float
    crossover: float
    between_species: float


@ef.settings
class SharedFitness:
    """Give each species children in proportion to its shared fitness (NEAT; Moberg 2020, eq. 1).

    Its best `fraction`, rounded up, breed. A child has two parents with the probability `crossover`, and the
    second is from any species with the probability `between_species`. A species that has not improved for
    `stagnation` generations gets no children, unless it holds the best genome. Scores that cannot be shared as
    they are count by rank: see `Population.shares`.
    """

    fraction: Fraction = 0.2
    crossover: ef.Probability = 0.75
    between_species: ef.Probability = 0.001
    stagnation: ef.Count | None = 15

    @ef.hookimpl
    @ef.trusted
    def select_parents(self, population: ef.Population, count: int, kept: Array, context: ef.Context) -> Array:
        species, pairs = population.by_species, np.empty((count, 2), np.int64)
        places = np.array(self._thriving(population, context), np.float64)
        # Kept parents take up places of their species, unless all are kept.
        seated = population.species[kept if len(kept) < len(population) else kept[:0]]
        _share(species, population.shares, count + len(kept), species.labels.searchsorted(seated), places)
        quotas = apportion(population, places, count)
        mating = _Mating(self.fraction, self.crossover, self.between_species)
        _pair(species.rows, species.start, quotas, mating, context.seed, pairs)
        return pairs

    def _thriving(self, population: ef.Population, context: ef.Context) -> list[bool]:
        species, now, before = population.by_species, context.generation, context.state.get("peaks", {})
        merits = population.merit[species.champions].tolist()
        peaks = context.state["peaks"] = {
            label: peak if (peak := before.get(label)) and peak[0] >= merit else (merit, now)
            for label, merit in zip(species.labels.tolist(), merits, strict=True)
        }
        best, patience = max(merits), self.stagnation or math.inf
        return [
            merit == best or now - peak[1] < patience for merit, peak in zip(merits, peaks.values(), strict=True)
        ]


@fixed_kernel
def _share(species: Any, shares: Array, n_places: int, seated: Array, places: Array) -> None:
    """Turn `places` from whether each species thrives into its part of them, less those that are `seated`."""
    total = 0.0
    for index in range(len(places)):
        first, end, summed = species.start[index], species.start[index + 1], 0.0
        for at in range(first, end):
            summed += shares[species.rows[at]]
        # Eq. 1 divides each fitness by the size of its species, so that a species' sum is its mean.
        places[index] *= summed / (end - first)
        total += places[index]
    for index in range(len(places)):
        places[index] *= n_places / total
    for index in seated:
        places[index] = max(places[index] - 1, 0.0)


@inline
def _breeder(rows: Array, start: Array, species: int, fraction: float, stream: Stream) -> int:
    n_breeders = max(1, math.ceil(fraction * (start[species + 1] - start[species]) - 1e-9))
    return rows[start[species] + below(stream, n_breeders)]


@fixed_kernel
def _pair(rows: Array, start: Array, quotas: Array, mating: _Mating, seed: int, pairs: Array) -> None:
    stream, child = new_stream(), 0
    for species in range(len(quotas)):
        for _ in range(quotas[species]):
            restart(stream, seed, child)
            pairs[child, 0] = pairs[child, 1] = _breeder(rows, start, species, mating.fraction, stream)
            if uniform(stream) < mating.crossover:
                other = below(stream, len(quotas)) if uniform(stream) < mating.between_species else species
                pairs[child, 1] = _breeder(rows, start, other, mating.fraction, stream)
            child += 1
