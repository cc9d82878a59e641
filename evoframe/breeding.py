"""The first half of a generation: from a scored population to children that await their scores."""

from typing import NamedTuple

import numpy as np

from evoframe.algorithm import name_of
from evoframe.context import RunState
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.hookspecs import Trained
from evoframe.kernels import Array
from evoframe.kernels.allotment import Rates, allot_edits
from evoframe.kernels.numbering import number_new_genes
from evoframe.plugin_settings import Probability, checked
from evoframe.population import Population
from evoframe.stages import Stages

_NONE = np.zeros(0, np.int64)


class Brood(NamedTuple):
    """The kept parents and then the children. The first of them have a fitness already; the rest await one."""

    genomes: Genomes
    species: Array
    known_fitness: Array
    unscored: Genomes
    training_evaluations: int


class Breeder:
    def __init__(self, stages: Stages, run: RunState, size: int) -> None:
        self._stages, self._run, self._size = stages, run, size
        self._unused_number = 0
        self._rates = _mutation_rates(stages)

    def first_brood(self) -> Brood:
        (initializer,) = self._stages["initialize"]
        genomes = self._numbered(initializer.genomes(initializer(size=self._size), self._size))
        return Brood(genomes, np.zeros(self._size, np.int64), np.zeros(0), genomes, 0)

    def next_brood(self, population: Population) -> Brood:
        kept, count = self._plan(population)
        parents = self._select_parents(population, count, kept)
        offspring = self._mutate(population, self._cross_over(population, parents))
        offspring, evaluations = self._train(self._numbered(offspring))
        genomes = Genomes.concatenate([population.genomes.take(kept), offspring])
        species = population.species[np.concatenate([kept, parents[:, 0]])]
        if self._run.task.noisy:
            return Brood(genomes, species, np.zeros(0), genomes, evaluations)
        return Brood(genomes, species, population.fitness[kept], offspring, evaluations)

    def _plan(self, population: Population) -> tuple[Array, int]:
        (planner,) = self._stages["plan_replacement"]
        plan = planner(population=population)
        if not isinstance(plan, tuple) or len(plan) != 2 or not isinstance(plan[1], int | np.integer):
            raise planner.fault(f"{plan!r}, not the rows to keep and a number of children")
        kept, count = planner.integers(plan[0], None, len(population)), int(plan[1])
        surplus = len(kept) + count - self._size
        if count < 1 or surplus < 0 or (surplus > 0 and not self._stages["select_survivors"]):
            raise planner.fault(
                f"{len(kept)} rows to keep and {count} children. A population of {self._size} needs at least "
                "one child and that many genomes in all, or more with a select_survivors hook"
            )
        return kept, count

    def _select_parents(self, population: Population, count: int, kept: Array) -> Array:
        (selector,) = self._stages["select_parents"]
        pairs = selector(population=population, count=count, kept=kept)
        parents = selector.integers(pairs, (count, 2), len(population))
        merit = population.merit[parents]
        return np.where(merit[:, :1] < merit[:, 1:], parents[:, ::-1], parents)

    def _cross_over(self, population: Population, parents: Array) -> Genomes:
        for crossover in self._stages["cross_over"]:
            offspring = crossover.genomes(crossover(population=population, parents=parents), len(parents))
            # Mutations edit in place, and must never reach the parents.
            shared = np.may_share_memory(offspring.genes.nodes, population.genomes.genes.nodes)
            return offspring.take(range(len(parents))) if shared else offspring
        return population.genomes.take(parents[:, 0])

    def _count(self, hook: str, population: Population, offspring: Genomes) -> Array:
        for counter in self._stages[hook]:
            return counter.integers(counter(population=population, offspring=offspring), (len(offspring),))
        return _NONE

    def _mutate(self, population: Population, offspring: Genomes) -> Genomes:
        count, mutations = len(offspring), self._stages["mutate"]
        totals = self._count("count_edits", population, offspring)
        growth = self._count("structural_edits", population, offspring)
        edits = np.zeros((len(mutations), count), np.int64)
        allot_edits(self._rates, totals, growth, self._run.seed_for("edits"), edits)
        for index, mutation in enumerate(mutations):
            offspring = mutation.genomes(mutation(offspring=offspring, edits=edits[index]), count)
        return offspring

    def _train(self, offspring: Genomes) -> Trained:
        for trainer in self._stages["train"]:
            trained = trainer(offspring=offspring)
            if not isinstance(trained, Trained):
                raise trainer.fault(f"{trained!r}, not ef.Trained(offspring, evaluations)")
            offspring = self._numbered(trainer.genomes(trained.offspring, len(offspring)))
            return Trained(offspring, int(trained.evaluations))
        return Trained(offspring, 0)

    def _numbered(self, genomes: Genomes) -> Genomes:
        self._unused_number = number_new_genes(genomes.genes, self._unused_number)
        return genomes


def _mutation_rates(stages: Stages) -> Rates:
    plugins = [holder.plugin for holder in stages["mutate"]]
    rates = [checked(f"{name_of(plugin)}'s rate", getattr(plugin, "rate", 1), Probability) for plugin in plugins]
    growing = [rate * bool(getattr(plugin, "grows", False)) for rate, plugin in zip(rates, plugins, strict=True)]
    for hook, usable, needed in (
        ("count_edits", rates, "a mutation"),
        ("structural_edits", growing, "a mutation that adds nodes or links"),
    ):
        if stages[hook] and not any(usable):
            name = name_of(stages[hook][0].plugin)
            raise EvoframeError(
                f"{name} needs {needed}, with a rate above 0. Add one, or use algorithm.without({name})."
            )
    return Rates(np.array(rates, np.float64), np.array(growing, np.float64))
