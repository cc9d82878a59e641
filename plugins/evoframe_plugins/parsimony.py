"""Selection that takes size into account."""

import math
from statistics import median

import evoframe as ef
from evoframe.kernels import Array, fixed_kernel
from evoframe_plugins.choices import NonNegative

_LEAST_UNIT, _TIE_UNIT = 0.001, 1e-9
_FREE_GENES = 200
# Merits beyond this stand for infinite or NaN scores, or their differences could overflow.
LARGEST_MERIT = 1e300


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
    @ef.trusted
    def weigh(self, population: ef.Population, context: ef.Context) -> Array:
        merit, sizes, state = population.merit, population.genomes.sizes, context.state
        if "start" not in state and len(usable := merit[abs(merit) < LARGEST_MERIT]):
            state["start"] = median(usable.tolist())
        if "free" not in state:
            state["free"] = 2 * int(sizes.max()) + _FREE_GENES
        best, charged = merit.item(merit.argmax()), merit.copy()
        gain = best - state.get("start", best)
        if 0 < gain < LARGEST_MERIT:
            unit, free = min(max(abs(best), _LEAST_UNIT * gain), gain), 0.0
        elif gain <= 0 and abs(best) < LARGEST_MERIT:
            unit, free = _TIE_UNIT * (abs(best) or 1), float(state["free"])
        else:
            return charged
        _charge(sizes, float(self.cost * unit), free, charged)
        return charged


@fixed_kernel
def _charge(sizes: Array, price: float, free: float, merit: Array) -> None:
    """Take the price of each doubling beyond the size that is `free`, or if that is 0, beyond the smallest."""
    smallest = math.inf
    for size in sizes:
        smallest = min(smallest, size)
    for row in range(len(merit)):
        if free:
            merit[row] -= price * math.log2(max(sizes[row] / free, 1.0))
        else:
            merit[row] -= price * (math.log2(sizes[row]) - math.log2(smallest))
