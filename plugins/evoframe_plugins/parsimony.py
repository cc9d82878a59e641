"""Selection that takes size into account."""

import math

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative

_LEAST_UNIT = 0.001


@ef.settings
class SizeCost:
    """Make growth pay for itself: to be preferred, a genome twice the size must be better by `cost`.

    That is a part of the best fitness, but at most of all that the run has gained over its first median, so that
    an offset in the scores does not matter; and at least of a thousandth of that gain, so that a loss which only
    creeps towards zero buys nothing. The records, and the result, go by fitness alone.
    """

    cost: NonNegative = 0.02

    @ef.hookimpl
    def weigh(self, population: ef.Population, context: ef.Context) -> Array:
        merit, state = population.merit, context.state
        if "start" not in state and len(usable := merit[abs(merit) < 1e300]):
            state["start"] = float(np.median(usable))
        best = float(merit.max())
        gain = best - state.get("start", best)
        if not 0 < gain < 1e300:
            return merit
        unit = min(max(abs(best), _LEAST_UNIT * gain), gain)
        sizes = population.genomes.sizes
        return merit - self.cost * unit * (np.log2(sizes) - math.log2(sizes.min()))
