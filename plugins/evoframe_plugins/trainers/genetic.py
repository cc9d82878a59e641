"""A genetic algorithm over one child's weights."""

from typing import Annotated

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import Fraction


@ef.settings
class GeneticTrainer(ef.ChildTrainer):
    """Train by a genetic algorithm, which needs no gradients and so works on any task.

    Each of its `generations` breeds `size` vectors by uniform crossover among the best `fraction` so far, and
    adds normal noise to each weight with the probability `each`. A vector's noise has a deviation between
    `finest * scale` and `scale`, uniform in its logarithm, so that both leaps and fine steps are tried.
    """

    size: Annotated[int, ef.Between(2)] = 12
    generations: ef.Count = 8
    fraction: Fraction = 0.25
    each: ef.Probability = 1.0
    scale: ef.Positive = 3.0
    finest: Fraction = 0.03
    bound: ef.Positive = 30.0

    def fit(self, child: ef.Child, rng: np.random.Generator) -> Array:
        elite = np.clip(child.weights, -self.bound, self.bound)[np.newaxis]
        losses, shape = child.loss(elite), (self.size, elite.shape[1])
        for _ in range(self.generations):
            mothers, fathers = elite[rng.integers(len(elite), size=(2, self.size))]
            deviations = self.scale * self.finest ** rng.random((self.size, 1))
            noise = deviations * rng.normal(size=shape) * (rng.random(shape) < self.each)
            brood = np.clip(np.where(rng.random(shape) < 0.5, mothers, fathers) + noise, -self.bound, self.bound)
            # The brood comes first and so wins ties, which lets the search drift across plateaus.
            vectors, losses = np.concatenate([brood, elite]), np.concatenate([child.loss(brood), losses])
            best = losses.argsort(kind="stable")[: max(1, round(self.fraction * self.size))]
            elite, losses = vectors[best], losses[best]
        return elite[0]
