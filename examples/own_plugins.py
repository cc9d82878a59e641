"""Plugins of one's own: a trainer and a mutation as functions, and a growth policy as a class."""

import numpy as np

import evoframe as ef
import evoframe_plugins as ep


@ef.trainer
def hill_climb(child, rng, steps=50):
    best, low = child.weights, child.loss(child.weights)
    for _ in range(steps):
        trial = best + rng.normal(0, 0.3, best.size)
        if (loss := child.loss(trial)) < low:
            best, low = trial, loss
    return best


@ef.mutation(rate=0.05)
def flip_sign(genome, rng):
    genome.weights[rng.integers(genome.n_links)] *= -1


@ef.settings
class GrowEvery:
    """Give each child one structural edit, but only once in `period` generations."""

    period: ef.Count = 2

    @ef.hookimpl
    def structural_edits(self, offspring, context):
        return np.full(len(offspring), int(context.generation % self.period == 0))


algorithm = ep.cheat().swap(hill_climb(steps=20), GrowEvery(period=3)).add(flip_sign())
print(algorithm)
print(ef.Evolution(algorithm, "xor", seed=1).evolve())
