"""How many structural edits each child gets."""

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative


@ef.settings
class AdaptiveGrowth:
    """Give larger networks more structural edits (Moberg 2020, eq. 5).

    That makes growth exponential, so `limit` can cap the edits of one child.
    """

    rate: NonNegative = 0.01
    limit: ef.Count | None = None

    @ef.hookimpl
    def structural_edits(self, offspring: ef.Genomes) -> Array:
        size = offspring.n_nodes + offspring.n_links
        return np.clip(np.rint(self.rate * size), 1, self.limit).astype(np.int64)
