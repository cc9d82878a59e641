"""Selection that takes size into account."""

import math

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative

_LEAST_UNIT, _TIE_UNIT = 0.001, 1e-9
_FREE_GENES = 200


@ef.settings
class SizeCost:
    """Make growth pay for itself: to be preferred, a genome twice the size must be better by `cost`.

    That is a part of the best fitness, but at most of all that the run has gained over its first median, so that
    an offset in the scores does not matter; and at least of a thousandth of that gain, so that a loss which only
    creeps towards zero buys nothing. The records, and the result, go by fitness alone.

    While the run has gained nothing, growth is free up to twice the first size and 200 genes more, so that it can
    cross a plateau. Beyond that, the smaller of two equals is preferred.
    """

    cost: NonNegative = 0.02

    @ef.hookimpl
    def weigh(self, population: ef.Population, context: ef.Context) -> Array:
        merit, sizes, state = population.merit, population.genomes.sizes, context.state
        if "start" not in state and len(usable := merit[abs(merit) < 1e300]):
            state["start"] = float(np.median(usable))
        free = state.setdefault("free", 2 * int(sizes.max()) + _FREE_GENES)
        best = float(merit.max())
        gain = best - state.get("start", best)
        if 0 < gain < 1e300:
            unit, doublings = min(max(abs(best), _LEAST_UNIT * gain), gain), np.log2(sizes) - math.log2(sizes.min())
        elif gain <= 0 and abs(best) < 1e300:
            unit, doublings = _TIE_UNIT * (abs(best) or 1), np.log2(np.maximum(sizes / free, 1))
        else:
            return merit
        with np.errstate(over="ignore"):  # The lowest score that there is can go no lower.
            return merit - self.cost * unit * doublings
