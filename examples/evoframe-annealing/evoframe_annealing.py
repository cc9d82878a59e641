import numpy as np

import evoframe as ef


@ef.trainer
def annealing(child, rng, steps: ef.Count = 200, scale: ef.Positive = 0.5, temperature: ef.Positive = 0.05):
    """Train by simulated annealing: take every step down, and ever fewer steps up."""
    best = here = child.weights
    lowest = height = child.loss(here)
    for heat in np.linspace(temperature, 0, steps):
        trial = here + rng.normal(0, scale, here.size)
        if (loss := child.loss(trial)) < height + heat * rng.exponential():
            here, height = trial, loss
            if loss < lowest:
                best, lowest = trial, loss
    return best
