"""Scored genomes: as columns for plugins, and as individuals for DEAP."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from deap import base

from evoframe.coding import Coding
from evoframe.genomes import Genomes
from evoframe.kernels import Array
from evoframe.network import Network, networks_of
from evoframe.tasks.base import Task

_LOWEST = -sys.float_info.max
_FEW = 8
# A wheel whose parts are all zero, or too small to add up exactly, picks nobody.
_LEAST_SHARE = 1e-100


class _Fitness(base.Fitness):  # type: ignore[misc]
    """Its weighted value is a merit: see `Population`."""

    @classmethod
    def of(cls, *merits: float) -> Self:
        fitness = cls.__new__(cls)  # DEAP's constructor takes several times longer, to the same effect.
        fitness.wvalues = merits
        return fitness

    def _values(self) -> tuple[float, ...]:
        return tuple([self.weights[0] * (-np.inf if merit == _LOWEST else merit) for merit in self.wvalues])

    values = property(_values, base.Fitness.setValues, base.Fitness.delValues)


class Maximized(_Fitness):
    weights = (1.0,)


class Minimized(_Fitness):
    weights = (-1.0,)


class Individual:
    """One genome as DEAP sees it: a view of a row, with a `fitness`. Its length is its number of genes."""

    __slots__ = ("__dict__", "_coding", "_genomes", "fitness", "row")

    def __init__(self, genomes: Genomes, row: int, fitness: _Fitness, coding: Coding) -> None:
        self._genomes, self.row, self.fitness, self._coding = genomes, row, fitness, coding

    @property
    def genome(self) -> Genomes:
        return self._genomes if len(self._genomes) == 1 else self._genomes.take([self.row])

    @cached_property
    def network(self) -> Network:
        return networks_of(self.genome, self._coding)[0]

    def has_genes_of(self, other: "Individual") -> bool:
        return all(map(np.array_equal, self.genome.genes[:2], other.genome.genes[:2]))

    def with_fitness(self, score: float) -> "Individual":
        """A copy that holds no whole population."""
        fitness = self.fitness.of(max(score * self.fitness.weights[0], _LOWEST))
        return Individual(self.genome, 0, fitness, self._coding)

    def __len__(self) -> int:
        return sum(self._genomes.count_genes(np.array([self.row])))

    def __repr__(self) -> str:
        return f"<Individual: fitness {self.fitness.values[0]:g}, {self.network!r}>"

    def __deepcopy__(self, memo: Any) -> "Individual":
        """It holds no whole population, so that a hall of fame does not."""
        fitness = self.fitness.of(*self.fitness.wvalues)
        if len(self._genomes) <= _FEW:
            return Individual(self._genomes, self.row, fitness, self._coding)
        return Individual(self.genome, 0, fitness, self._coding)


class Species(NamedTuple):
    """A population's rows, grouped: species `labels[k]` has `rows[start[k]:start[k + 1]]`, best first."""

    labels: Array
    start: Array
    rows: Array

    @property
    def sizes(self) -> Array:
        return self.start[1:] - self.start[:-1]

    @property
    def champions(self) -> Array:
        return self.rows[self.start[:-1]]

    def split(self) -> list[Array]:
        return [self.rows[first:end] for first, end in pairwise(self.start.tolist())]


class Members(NamedTuple):
    """The `genomes` that breed, the `trained` ones that are scored, which are mostly the same, and their traits."""

    genomes: Genomes
    trained: Genomes
    traits: dict[str, Array]

    def take(self, rows: Array, then: "Members | None" = None) -> "Members":
        """These rows, and after them any further members."""
        genomes = trained = self.genomes.take(rows, then and then.genomes)
        if self.trained is not self.genomes or (then and then.trained is not then.genomes):
            trained = self.trained.take(rows, then and then.trained)
        traits = {
            name: np.concatenate([column[rows], then.traits[name]]) if then else column[rows]
            for name, column in self.traits.items()
        }
        return Members(genomes, trained, traits)

    def read_only(self) -> "Members":
        genomes = self.genomes.read_only()
        return Members(genomes, genomes if self.trained is self.genomes else self.trained.read_only(), self.traits)


@dataclass(eq=False)
class Population:
    """Genomes, with a `fitness` and a `species` number each. Its arrays are read-only.

    Selection goes by `merit`, of which higher is better: the fitness or its negative, unless a plugin weighs it.
    """

    members: Members
    fitness: Array
    merit: Array
    species: Array
    task: Task

    def __post_init__(self) -> None:
        for column in (self.fitness, self.merit, self.species, *self.traits.values()):
            column.setflags(write=False)

    def __len__(self) -> int:
        return len(self.fitness)

    @property
    def genomes(self) -> Genomes:
        return self.members.genomes

    @property
    def traits(self) -> dict[str, Array]:
        return self.members.traits

    @cached_property
    def ranking(self) -> Array:
        """All rows, best first. Equals stay in order."""
        rows = (-self.merit).argsort(kind="stable")
        rows.setflags(write=False)
        return rows

    @cached_property
    def by_species(self) -> Species:
        rows = self.ranking[self.species[self.ranking].argsort(kind="stable")]
        labels = self.species[rows]
        boundary = np.empty(len(rows) + 1, np.bool_)
        boundary[0], boundary[1:-1], boundary[-1] = True, labels[1:] != labels[:-1], True
        start = boundary.nonzero()[0]
        return Species(labels[start[:-1]], start, rows)

    @property
    def n_worse(self) -> Array:
        """For each genome, how many have a lower merit."""
        rows = self.ranking[::-1]
        counts, worst_first = np.empty(len(self), np.int64), self.merit[rows]
        counts[rows] = worst_first.searchsorted(worst_first)  # In order, the searches stay in the cache.
        return counts

    @property
    def shares(self) -> Array:
        """Fitness as a number that is positive and maximised, for selecting in proportion to it.

        Maximised scores that are finite, not negative and not all zero keep their ratios, down to 1e-100. Any
        others are replaced by their rank: one more than the number of genomes that are worse.
        """
        best, worst = self.merit[self.ranking[0]], self.merit[self.ranking[-1]]
        if self.task.maximize and worst >= 0 and 0 < best < np.inf:
            return np.maximum(self.merit / best, _LEAST_SHARE)
        return self.n_worse + 1.0

    def individuals(
        self, rows: Sequence[int] | Array | None = None, scores: Literal["merit", "shares", "fitness"] = "merit"
    ) -> list[Individual]:
        """These rows, or all, for DEAP. Their `fitness` is made from these `scores`."""
        rows = np.arange(len(self)) if rows is None else np.asarray(rows, np.int64)
        kind = Maximized if self.task.maximize or scores == "shares" else Minimized
        merits = as_merit(self.fitness * kind.weights[0]) if scores == "fitness" else getattr(self, scores)
        return [
            Individual(self.members.trained, row, kind.of(merit), self.task.coding)
            for row, merit in zip(rows.tolist(), merits[rows].tolist(), strict=True)
        ]

    def detached(self, rows: list[int]) -> list[Individual]:
        """As `individuals`, for keeping: they hold only the genes of these rows."""
        genomes, kind = self.members.trained.take(rows), Maximized if self.task.maximize else Minimized
        return [
            Individual(genomes, at, kind.of(self.merit.item(row)), self.task.coding) for at, row in enumerate(rows)
        ]

    def take(self, rows: Array) -> "Population":
        return Population(
            self.members.take(rows).read_only(), self.fitness[rows], self.merit[rows], self.species[rows], self.task
        )

    def with_species(self, species: Array) -> "Population":
        return Population(self.members, self.fitness, self.merit, species, self.task)

    def with_merit(self, merit: Array) -> "Population":
        merit = as_merit(merit)
        merit[self.merit == -np.inf] = -np.inf
        return Population(self.members, self.fitness, merit, self.species, self.task)


def as_merit(scores: Array) -> Array:
    """Scores of which higher is better. This is the one gate for NaN, which alone becomes -inf."""
    return np.fmax(np.maximum(scores, _LOWEST), -np.inf)
