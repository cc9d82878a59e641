"""Fitting a saved run to an algorithm and data that may have changed."""

import numpy as np

from evoframe.checkpoints.contents import Checkpoint
from evoframe.errors import EvoframeError
from evoframe.loop import Loop
from evoframe.population import Population


def resume_loop(loop: Loop, saved: Checkpoint) -> bool:
    """False if the task now scores differently, so that the run has had to start its records afresh."""
    standing, mark = saved.standing, saved.standing.records
    if standing.population is None:
        return True
    population, referee = _adapted(standing.population, loop), loop.referee
    if referee is None or mark.champion is None:
        mark, same_scores = mark._replace(champion=None), saved.same_scores
    else:
        same_scores = saved.same_scores and referee.scores_as_before(mark.champion, mark.n_rows - 1)
    if same_scores:
        loop.restore(standing._replace(population=population, records=mark))
        loop.run.resumed = True
        return True
    # The old scores now mean nothing, nor does what plugins have made of them.
    mark = mark._replace(famous=[], solution=None, champion=None)
    loop.restore(standing._replace(states={}, records=mark, outcome=(np.zeros(0), np.zeros(0))))
    loop.run.generation = loop.generation
    scores = loop.toolbox.evaluate(population.members.trained)
    if np.isnan(scores.fitness).all():
        raise EvoframeError("The task has changed, and gives every saved genome the score NaN.")
    loop.population = loop.assess(population.members, scores.fitness, population.species, scores.solved)
    loop.records.evaluations += len(population)
    return False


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
