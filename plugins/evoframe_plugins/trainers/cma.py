"""DEAP's CMA-ES over one child's weights."""

from typing import Annotated, Any

import numpy as np
from deap import cma

import evoframe as ef
from evoframe.kernels import Array

_WORST_CONDITION = 1e7


class _Sample(list[float]):
    """As DEAP's strategy wants it: a sequence of numbers, with a `fitness` of which higher is better."""

    def __init__(self, values: list[float], fitness: float) -> None:
        super().__init__(values)
        self.fitness = fitness


@ef.settings
class CMA(ef.ChildTrainer):
    """Train by DEAP's CMA-ES (Hansen and Ostermeier 2001), which needs no gradients and so works on any task.

    It starts at the child's weights with the step `sigma`, tries `size` vectors in each of its `generations`, and
    returns the best that it saw. None takes a size that grows with the logarithm of the number of weights. Its cost
    grows with their cube, so a child with more than `max_weights` has only that many trained, drawn at random.
    """

    sigma: ef.Positive = 0.5
    generations: ef.Count = 20
    size: Annotated[int, ef.Between(4)] | None = None
    max_weights: ef.Count = 48
    bound: ef.Positive = 30.0

    def fit(self, child: ef.Child, rng: np.random.Generator) -> Array:
        best = np.clip(child.weights, -self.bound, self.bound)
        lowest, trained = child.loss(best), rng.permutation(len(best))[: self.max_weights]
        strategy = cma.Strategy(best[trained], self.sigma, **({"lambda_": self.size} if self.size else {}))
        vectors = np.tile(best, (strategy.lambda_, 1))
        for _ in range(self.generations):
            samples = draw_samples(strategy, rng)
            vectors[:, trained] = np.clip(samples, -self.bound, self.bound)
            losses = child.loss(vectors)
            if losses.min() <= lowest:
                best, lowest = vectors[losses.argmin()].copy(), losses.min()
            if not learn(strategy, samples, losses):
                break
        return best


def draw_samples(strategy: Any, rng: np.random.Generator) -> Array:
    """The strategy's own `generate` draws from NumPy's global state."""
    normals = rng.standard_normal((strategy.lambda_, strategy.dim))
    return strategy.centroid + strategy.sigma * normals @ strategy.BD.T


def learn(strategy: Any, samples: Array, losses: Array) -> bool:
    """False once it has converged or diverged, and rounding errors would take over."""
    with np.errstate(all="ignore"):
        strategy.update(list(map(_Sample, samples.tolist(), (-losses).tolist())))
    return bool(strategy.diagD[-1] < _WORST_CONDITION * strategy.diagD[0] and 1e-12 < strategy.sigma < 1e6)
