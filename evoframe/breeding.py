"""The first half of a generation: from a scored population to children that await their scores."""

from typing import NamedTuple

import numpy as np

from evoframe.context import RunState
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.hookspecs import Trained
from evoframe.kernels import Array, fixed_kernel
from evoframe.kernels.allotment import allot_edits
from evoframe.kernels.numbering import number_new_genes
from evoframe.kernels.validation import find_fault
from evoframe.mutation_rates import MutationRates
from evoframe.population import Members, Population
from evoframe.stages import Stages

_NONE = np.zeros(0, np.int64)


class Brood(NamedTuple):
    """The kept parents and then the children. The first of them have a fitness already; the rest await one."""

    members: Members
    species: Array
    known_fitness: Array
    unscored: Genomes
    parents_fitness: Array  # of each child's fitter parent
    training_evaluations: int


class Breeder:
    def __init__(self, stages: Stages, run: RunState, size: int) -> None:
        self._stages, self._run, self._size = stages, run, size
        self.unused_number = 0
        self._rates = MutationRates(stages)
        trusted = [mutation.trusted for mutation in stages["mutate"]] + [False]
        # One check follows each run of trusted mutations, so that the next plugin is not blamed for an overflow.
        self._last_trusted = {index for index, each in enumerate(trusted) if each and not trusted[index + 1]}

    def first_brood(self) -> Brood:
        (initializer,) = self._stages["initialize"]
        genomes = self._numbered(initializer.genomes(initializer(size=self._size), self._size))
        traits = {name: np.full(self._size, ladder.trait.initial) for name, ladder in self._stages.ladders.items()}
        species, nothing = np.zeros(self._size, np.int64), np.zeros(0)
        return Brood(Members(genomes, genomes, traits), species, nothing, genomes, nothing, 0)

    def next_brood(self, population: Population) -> Brood:
        kept, count = self._plan(population)
        parents = self._select_parents(population, count, kept)
        fitter = parents[:, 0]
        traits = self._run.traits = self._inherit_traits(population, fitter)
        offspring = self._mutate(population, self._cross_over(population, parents))
        trained, evaluations, inherited = self._train(self._numbered(offspring))
        children = Members(trained if inherited is None else inherited, trained, traits)
        members = population.members.take(kept, children)
        species = population.species[np.concatenate([kept, fitter])]
        if self._run.task.noisy:  # Kept parents are scored again.
            known, unscored = np.zeros(0), members.trained
        else:
            known, unscored = population.fitness[kept], trained
        return Brood(members, species, known, unscored, population.fitness[fitter], evaluations)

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
        _put_fitter_first(parents, population.merit)
        return parents

    def _inherit_traits(self, population: Population, parents: Array) -> dict[str, Array]:
        return {
            name: ladder.mutate(population.traits[name][parents], np.random.default_rng(self._run.seed_for(name)))
            for name, ladder in self._stages.ladders.items()
        }

    def _cross_over(self, population: Population, parents: Array) -> Genomes:
        for crossover in self._stages["cross_over"]:
            return crossover.genomes(crossover(population=population, parents=parents), len(parents))
        return population.genomes.take(parents[:, 0])

    def _count(self, hook: str, population: Population, offspring: Genomes, lowest: int) -> Array:
        for counter in self._stages[hook]:
            counts = counter(population=population, offspring=offspring.read_only())
            return counter.integers(counts, (len(offspring),), lowest=lowest)
        return _NONE

    def _mutate(self, population: Population, offspring: Genomes) -> Genomes:
        count, mutations = len(offspring), self._stages["mutate"]
        totals = self._count("count_edits", population, offspring, lowest=0)
        growth = self._count("structural_edits", population, offspring, lowest=-(2**31))
        if len(growth) and growth.min() < 0:
            self._rates.require_shrinking()
        edits = np.zeros((len(mutations), count), np.int64)
        rates = self._rates.for_children(self._run.traits, count)
        allot_edits(rates, totals, growth, self._run.seed_for("edits"), edits)
        for index, mutation in enumerate(mutations):
            offspring = mutation.genomes(mutation(offspring=offspring, edits=edits[index]), count)
            if index in self._last_trusted and (fault := find_fault(offspring.genes)):
                raise EvoframeError(
                    f"The mutations made a genome that {fault}. Is one of their settings too large?"
                )
        return offspring

    def _train(self, offspring: Genomes) -> Trained:
        for trainer in self._stages["train"]:
            trained, evaluations, inherited = trainer.trained(trainer(offspring=offspring), len(offspring))
            return Trained(self._numbered(trained), evaluations, inherited and self._numbered(inherited))
        return Trained(offspring, 0)

    def _numbered(self, genomes: Genomes) -> Genomes:
        self.unused_number = number_new_genes(genomes.genes, self.unused_number)
        return genomes


@fixed_kernel
def _put_fitter_first(parents: Array, merit: Array) -> None:
    for child in range(len(parents)):
        first, second = parents[child, 0], parents[child, 1]
        swap = merit[first] < merit[second]
        parents[child, 0], parents[child, 1] = second if swap else first, first if swap else second
