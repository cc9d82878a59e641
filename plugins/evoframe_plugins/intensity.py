"""How many edits each child gets."""

import math
from typing import Annotated

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative


@ef.settings
class MutationControl:
    """Mutate more while the best fitness stands still (Galchenkov and Nevrev).

    Each child gets from 1 to the current intensity edits. The intensity rises by `step` after a generation
    without a better best fitness, and drops to `minimum` after one with. Better means by more than
    `tolerance`, as a part of the best so far.
    """

    initial: ef.Count = 1
    minimum: ef.Count = 1
    maximum: ef.Count = 5
    step: NonNegative = 1.0
    tolerance: NonNegative = 0.001

    def __post_init__(self) -> None:
        if not self.minimum <= self.initial <= self.maximum:
            raise ef.EvoframeError(
                "MutationControl needs minimum <= initial <= maximum, "
                f"not {self.minimum}, {self.initial} and {self.maximum}."
            )

    @ef.hookimpl
    def count_edits(self, population: ef.Population, offspring: ef.Genomes, context: ef.Context) -> Array:
        state, best = context.state, float(population.merit.max())
        if not state:
            state.update(intensity=self.initial, best=best)
        elif best > state["best"] and not math.isclose(best, state["best"], rel_tol=self.tolerance):
            state.update(intensity=self.minimum, best=best)
        else:
            state["intensity"] = min(max(state["intensity"] + self.step, self.minimum), self.maximum)
        intensity = context.record["intensity"] = int(state["intensity"] + 1e-9)
        return context.rng.integers(1, intensity + 1, len(offspring))


@ef.settings
class ConstantIntensity:
    """Give every child the same number of `edits`."""

    edits: ef.Count = 1

    @ef.hookimpl
    def count_edits(self, offspring: ef.Genomes) -> Array:
        return np.full(len(offspring), self.edits)


@ef.settings
class OneFifthRule:
    """Mutate more while over a fifth of the children beat their fitter parent, and less while fewer do.

    That is Rechenberg's rule. The intensity is multiplied or divided by `factor` each generation, between 1 and
    `maximum`. It is a child's mean number of edits.
    """

    initial: Annotated[float, ef.Between(1)] = 2.0
    maximum: Annotated[float, ef.Between(1, 1e6)] = 10.0
    factor: Annotated[float, ef.Between(1)] = 1.2

    @ef.hookimpl
    def count_edits(self, offspring: ef.Genomes, context: ef.Context) -> Array:
        intensity, success = context.state.get("intensity", self.initial), context.success
        if success is not None and success != 1 / 5:
            intensity *= self.factor if success > 1 / 5 else 1 / self.factor
        intensity = min(max(intensity, 1.0), self.maximum)
        context.state["intensity"] = context.record["intensity"] = intensity
        return (intensity + context.rng.random(len(offspring))).astype(np.int64)
