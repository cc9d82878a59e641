"""How many structural edits each child gets."""

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative


@ef.settings
class AdaptiveGrowth:
    """Give larger networks more structural edits (Moberg 2020, eq. 5).

    That makes growth exponential, so `limit` can cap the edits of one child. With `chance` below 1, only
    that share of the children grows, so that selection can see whether growing did any good.
    """

    rate: NonNegative = 0.01
    limit: ef.Count | None = None
    chance: ef.Probability = 1.0

    @ef.hookimpl
    def structural_edits(self, offspring: ef.Genomes, context: ef.Context) -> Array:
        size = offspring.n_nodes + offspring.n_links
        edits = np.clip(np.rint(self.rate * size), 1, self.limit).astype(np.int64)
        return edits * (context.rng.random(len(edits)) < self.chance)
