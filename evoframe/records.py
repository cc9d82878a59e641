"""The record of a run, kept in DEAP's statistics, logbook and hall of fame."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from deap import tools

from evoframe.errors import EvoframeError
from evoframe.kernels import Array, decode
from evoframe.kernels.genes import count_all_enabled
from evoframe.network import Network
from evoframe.population import Individual, Population
from evoframe.tasks.base import Task

_HALL_SIZE = 5
# Each species and its size, as in "3:20 7:30", unless all are in species 0. It is not printed. As text it takes a
# fifth of a dictionary's memory.
SPECIES_SIZES = "species_sizes"
_OWN_COLUMNS = {
    "generation",
    "evaluations",
    "lost",
    "best",
    "mean",
    "hidden",
    "links",
    "mean_hidden",
    "mean_links",
    "species",
    SPECIES_SIZES,
}


class Tradeoff(NamedTuple):
    network: Network
    fitness: float

    @property
    def size(self) -> int:
        return self.network.n_hidden + self.network.n_links


@dataclass(frozen=True)
class Result:
    """A run so far. `network` is the best one found, or on a solved task the best that solves it."""

    network: Network
    fitness: float
    generations: int
    evaluations: int
    lost: int
    stop_reason: str | None
    seed: int
    logbook: tools.Logbook = field(repr=False)
    hall_of_fame: tools.HallOfFame = field(repr=False)
    _population: Population = field(repr=False)

    @property
    def task(self) -> Task:
        return self._population.task

    def _repr_html_(self) -> str:
        from evoframe.report import for_notebook

        return for_notebook(self)

    @cached_property
    def front(self) -> list[Tradeoff]:
        """The networks that no other beats on both fitness and size, smallest first.

        They come from the population and the hall of fame. A network's size is its hidden nodes plus its links.
        """
        population, sign = self._population, 1 if self._population.task.maximize else -1
        rows = np.flatnonzero(~np.isnan(population.fitness))
        rows = rows[(-sign * population.fitness[rows]).argsort(kind="stable")]
        sizes = decode(population.members.trained.genes)[0].spans["n_terms"]
        best_of_each_size = rows[np.unique(sizes[rows], return_index=True)[1]]
        individuals = population.individuals(best_of_each_size, scores="fitness")
        points = [
            Tradeoff(copy.copy(each.network), each.fitness.values[0]) for each in [*individuals, *self.hall_of_fame]
        ]
        front: list[Tradeoff] = []
        for point in sorted(points, key=lambda point: (point.size, -sign * point.fitness)):
            if not front or sign * point.fitness > sign * front[-1].fitness:
                front.append(point)
        return front


class Champion(NamedTuple):
    """The best network on a noisy task. Its fitness is the mean of its latest `scores`, newest first."""

    individual: Individual
    scores: Array
    report: float | None = None  # its mean over 100 further trials


class Mark(NamedTuple):
    """The records at one moment. The logbook then had the first `n_rows` of `rows`."""

    famous: list[Individual]
    solution: Individual | None
    champion: Champion | None
    evaluations: int
    lost: int
    rows: list[dict[str, Any]]
    n_rows: int


class ColumnStatistics(tools.Statistics):  # type: ignore[misc]
    """DEAP's statistics, compiled on `[population]`: each function gets one array, not a tuple of values."""

    def register(self, name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        super().register(name, lambda columns: function(*args, columns[0], **kwargs))


class Records:
    def __init__(self) -> None:
        self.statistics = ColumnStatistics(_valid_fitness)
        self.statistics.register("mean", _mean)
        self.logbook = tools.Logbook()
        self.hall_of_fame = tools.HallOfFame(_HALL_SIZE)
        self.solution: Individual | None = None
        self.champion: Champion | None = None
        self.evaluations = self.lost = 0

    @property
    def leader(self) -> Individual:
        return self.hall_of_fame[0] if self.champion is None else self.champion.individual

    @property
    def best(self) -> Individual:
        if self.solution is not None:
            return self.solution
        report = self.champion and self.champion.report
        return self.leader if report is None else self.leader.with_fitness(report)

    def mark(self) -> Mark:
        famous, rows = self.hall_of_fame.items.copy(), self.logbook
        return Mark(famous, self.solution, self.champion, self.evaluations, self.lost, rows, len(rows))

    def rewind(self, mark: Mark) -> None:
        self.solution, self.evaluations, self.lost = mark.solution, mark.evaluations, mark.lost
        self.champion = mark.champion
        self.hall_of_fame.clear()
        for individual in mark.famous[:_HALL_SIZE]:
            self.hall_of_fame.insert(individual)
        self.logbook[:] = mark.rows[: mark.n_rows]
        if self.logbook:
            self.amend({})

    def admit(self, candidates: Population, solved: Array) -> None:
        """Look for the best among kept parents and children. `solved` is true for the last rows that solve."""
        hall, merit = self.hall_of_fame, candidates.merit
        if candidates.task.noisy:
            hall.clear()  # The best score ever seen would be the luckiest.
        known = [fitness.wvalues[0] for fitness in hall.keys]  # worst first
        rows = (merit > (known[0] if len(known) == _HALL_SIZE else -math.inf)).nonzero()[0]
        if len(rows):
            first_with = dict(zip(merit[rows[::-1]].tolist(), rows[::-1].tolist(), strict=True))
            best = sorted(first_with.keys() | known, reverse=True)[:_HALL_SIZE]
            for individual in candidates.detached([first_with[score] for score in best if score not in known]):
                hall.insert(individual)  # `update` would compare it with each member, though their scores differ.
            while len(hall) > _HALL_SIZE:
                hall.remove(-1)
        if np.count_nonzero(solved):
            rows = np.flatnonzero(solved) + (len(candidates) - len(solved))
            (solver,) = candidates.detached([rows[merit[rows].argmax()]])
            if self.solution is None or solver.fitness > self.solution.fitness:
                self.solution = solver

    def log(self, generation: int, population: Population, extra: dict[str, Any]) -> None:
        genomes, best, species = population.genomes, self.leader, population.by_species
        genes = genomes.genes
        n_fixed = genes.n_inputs + genes.n_outputs
        row = {
            "generation": generation,
            "evaluations": self.evaluations,
            "lost": self.lost,
            "best": best.fitness.values[0],
            **self.statistics.compile([population]),
            "hidden": best.network.n_hidden,
            "links": best.network.n_links,
            "mean_hidden": len(genes.nodes) / len(genomes) - n_fixed,
            "mean_links": count_all_enabled(genes) / len(genomes),
            "species": len(species.labels),
        }
        for name, column in population.traits.items():
            row[name] = float(np.median(column))
        if species.labels[-1]:
            row[SPECIES_SIZES] = " ".join(map("{}:{}".format, species.labels.tolist(), species.sizes.tolist()))
        self.logbook.record(**row)
        self.amend(extra)

    def amend(self, extra: dict[str, Any]) -> None:
        """Add columns to the last row."""
        if taken := _OWN_COLUMNS & extra.keys():
            raise EvoframeError(
                f"A plugin records {min(taken)!r}, which is one of the logbook's own columns. Rename it."
            )
        self.logbook[-1].update(extra)
        self.logbook.header = [name for name in self.logbook[-1] if name != SPECIES_SIZES]

    def result(self, population: Population, stop_reason: str | None, seed: int) -> Result:
        """A snapshot, which later generations leave as it is."""
        logbook, hall = tools.Logbook(), copy.copy(self.hall_of_fame)
        logbook[:], logbook.header = self.logbook, self.logbook.header
        hall.keys, hall.items = list(hall.keys), list(hall.items)
        best, generations = self.best, len(logbook) - 1
        network = copy.copy(best.network)
        return Result(
            network,
            best.fitness.values[0],
            generations,
            self.evaluations,
            self.lost,
            stop_reason,
            seed,
            logbook,
            hall,
            population,
        )


def _valid_fitness(population: Population) -> Array:
    return population.fitness[population.merit > -np.inf]


def _mean(column: Array) -> float:
    return sum((column / len(column)).tolist())  # Unlike NumPy's, it takes infinities of both signs in silence.
