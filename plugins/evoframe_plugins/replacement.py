"""Who stays, how many children are bred, and who survives."""

import numpy as np
from deap import tools

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import Fraction, Whole
from evoframe_plugins.contenders import contenders


@ef.settings
class KeepChampions:
    """Keep the best genome of each species with more than `above` members, and the best of all (NEAT)."""

    above: Whole = 5

    @ef.hookimpl
    @ef.trusted
    def plan_replacement(self, population: ef.Population) -> tuple[Array, int]:
        species = population.by_species
        champions = species.champions
        kept = champions[(species.sizes > self.above) | (champions == population.ranking[0])]
        if len(kept) == len(population):
            kept = population.ranking[:-1]
        return kept, len(population) - len(kept)


@ef.settings
class KeepElite:
    """Keep a fixed share of the best, at least one, and replace the rest (Galchenkov and Nevrev)."""

    fraction: Fraction = 0.1

    @ef.hookimpl
    def plan_replacement(self, population: ef.Population) -> tuple[Array, int]:
        count = min(max(1, round(self.fraction * len(population))), len(population) - 1)
        return population.ranking[:count], len(population) - count


class KeepAll:
    """The plan under which every parent meets as many children in survivor selection."""

    @ef.hookimpl
    def plan_replacement(self, population: ef.Population) -> tuple[Array, int]:
        return np.arange(len(population)), len(population)


@ef.settings
class Duel(KeepAll):
    """Halve parents and children together by duels, in which everyone fights once (Moberg 2020).

    Opponents come from one species, except for the odd one of each. The best always survives.
    """

    @ef.hookimpl
    def select_survivors(self, population: ef.Population, context: ef.Context) -> Array:
        groups = [context.rng.permutation(rows) for rows in population.by_species.split()]
        odd_ones = context.rng.permutation([rows[0] for rows in groups if len(rows) % 2])
        rows = np.concatenate([*(rows[len(rows) % 2 :] for rows in groups), odd_ones]).astype(np.int64)
        fighters = contenders(rows, population.merit)
        duels = zip(fighters[::2], fighters[1::2], strict=True)
        return np.array([tools.selBest(pair, 1)[0].row for pair in duels])
