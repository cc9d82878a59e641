"""The record of a run, kept in DEAP's statistics, logbook and hall of fame."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from deap import tools

from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.network import Network
from evoframe.population import Individual, Population

_HALL_SIZE = 5


@dataclass(frozen=True)
class Result:
    """A run so far. `network` is the best one found, or on a solved task the best that solves it."""

    network: Network
    fitness: float
    generations: int
    evaluations: int
    stop_reason: str | None
    seed: int
    logbook: tools.Logbook = field(repr=False)
    hall_of_fame: tools.HallOfFame = field(repr=False)


class ColumnStatistics(tools.Statistics):  # type: ignore[misc]
    """DEAP's statistics, compiled on `[population]`: each function gets one array, not a tuple of values."""

    def register(self, name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        super().register(name, lambda columns: function(*args, columns[0], **kwargs))


class Records:
    def __init__(self) -> None:
        self.statistics = ColumnStatistics(_valid_fitness)
        self.statistics.register("mean", _mean)
        self.logbook = tools.Logbook()
        self.hall_of_fame = tools.HallOfFame(_HALL_SIZE, similar=_equally_fit)
        self.solution: Individual | None = None
        self.evaluations = 0

    @property
    def best(self) -> Individual:
        return self.hall_of_fame[0] if self.solution is None else self.solution

    def admit(self, candidates: Population, solved: Array) -> None:
        """Look for the best among kept parents and children. `solved` is true for the last rows that solve."""
        hall, merit = self.hall_of_fame, candidates.merit
        contenders = candidates.ranking[:_HALL_SIZE].tolist()
        if merit[contenders[0]] == -math.inf:
            raise EvoframeError("Every score of this generation is NaN, so there is nothing to select on.")
        if candidates.task.noisy:
            hall.clear()  # The best score ever seen would be the luckiest.
        bar = hall[-1].fitness.wvalues[0] if len(hall) == _HALL_SIZE else -math.inf
        known = [individual.fitness.wvalues[0] for individual in hall]
        if contenders := [row for row in contenders if merit[row] > bar and merit[row] not in known]:
            hall.update(candidates.individuals(contenders))
        if solved.any():
            rows = np.flatnonzero(solved) + (len(candidates) - len(solved))
            (solver,) = candidates.individuals([rows[merit[rows].argmax()]])
            if self.solution is None or solver.fitness > self.solution.fitness:
                self.solution = copy.deepcopy(solver)

    def log(self, generation: int, population: Population, extra: dict[str, Any]) -> None:
        genomes, best = population.genomes, population.ranking[0]
        genes, n_links = genomes.genes, genomes.n_links
        n_fixed = genes.n_inputs + genes.n_outputs
        row = {
            "generation": generation,
            "evaluations": self.evaluations,
            "best": float(population.fitness[best]),
            **self.statistics.compile([population]),
            "hidden": int(genes.node_start[best + 1] - genes.node_start[best]) - n_fixed,
            "links": int(n_links[best]),
            "mean_hidden": len(genes.nodes) / len(genomes) - n_fixed,
            "mean_links": _mean(n_links),
            "species": len(population.by_species.labels),
            **extra,
        }
        self.logbook.record(**row)
        self.logbook.header = list(row)

    def result(self, stop_reason: str | None, seed: int) -> Result:
        """A snapshot, which later generations leave as it is."""
        logbook, hall = copy.copy(self.logbook), copy.copy(self.hall_of_fame)
        logbook.chapters = copy.deepcopy(logbook.chapters)
        hall.keys, hall.items = list(hall.keys), list(hall.items)
        best, generations = self.best, len(logbook) - 1
        network = copy.copy(best.network)
        return Result(
            network, best.fitness.values[0], generations, self.evaluations, stop_reason, seed, logbook, hall
        )


def _valid_fitness(population: Population) -> Array:
    return population.fitness[population.merit > -np.inf]


def _mean(column: Array) -> float:
    with np.errstate(invalid="ignore"):  # Infinite scores of both signs have no mean.
        return float(np.add.reduce(column / len(column)))


def _equally_fit(first: Individual, second: Individual) -> bool:
    return first.fitness == second.fitness
