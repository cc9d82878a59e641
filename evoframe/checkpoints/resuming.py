"""Fitting a saved run to an algorithm and data that may have changed."""

import numpy as np

from evoframe.checkpoints.contents import Checkpoint
from evoframe.loop import Loop
from evoframe.population import Population


def resume_loop(loop: Loop, saved: Checkpoint) -> None:
    standing = saved.standing
    if standing.population is None:
        return
    population = _adapted(standing.population, loop)
    if loop.referee is None:
        standing = standing._replace(records=standing.records._replace(champion=None))
    if saved.same_scores:
        loop.restore(standing._replace(population=population))
        loop.run.resumed = True
        return
    # On other data the old scores mean nothing, nor does what plugins have made of them.
    mark = standing.records._replace(famous=[], solution=None)
    loop.restore(standing._replace(states={}, records=mark, outcome=(np.zeros(0), np.zeros(0))))
    loop.run.generation, scores = loop.generation, loop.toolbox.evaluate(population.members.trained)
    loop.population = loop.assess(population.members, scores.fitness, population.species, scores.solved)
    loop.records.evaluations += len(population)


def _adapted(population: Population, loop: Loop) -> Population:
    """A smaller population keeps the best, and a larger one repeats its genomes, the best first."""
    if len(population) != loop.size:
        population = population.take(np.resize(population.ranking, loop.size))
    traits = {
        name: population.traits.get(name, np.full(loop.size, ladder.trait.initial))
        for name, ladder in loop.stages.ladders.items()
    }
    species = population.species if loop.stages["speciate"] else np.zeros(loop.size, np.int64)
    members = population.members._replace(traits=traits)
    return Population(members, population.fitness, population.merit, species, population.task)
