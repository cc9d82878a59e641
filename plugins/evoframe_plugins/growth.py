"""How many structural edits each child gets."""

import math
from typing import ClassVar

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative, Whole

_PLATEAU = 0.02


@ef.settings
class AdaptiveGrowth:
    """Give larger networks more structural edits (Moberg 2020, eq. 5).

    That makes growth exponential, so `limit` can cap the edits of one child. A share `rest` of the children get
    none, so that selection can see whether growing does any good. After a generation that gained under 2%, a
    share `leap` get the limit, to cross plateaus on which no single edit helps.
    """

    rate: NonNegative = 0.01
    limit: ef.Count | None = None
    rest: ef.Probability = 0.0
    leap: ef.Probability = 0.0

    def __post_init__(self) -> None:
        if self.leap and (self.limit is None or self.rest + self.leap > 1):
            raise ef.EvoframeError("AdaptiveGrowth's leap needs a limit, and rest + leap must be at most 1.")

    @ef.hookimpl
    def structural_edits(self, population: ef.Population, offspring: ef.Genomes, context: ef.Context) -> Array:
        by_size = np.maximum(np.rint(self.rate * offspring.sizes), 1)
        edits = np.minimum(by_size, self.limit or np.inf).astype(np.int64)
        draws = context.rng.random(len(edits))
        edits[draws < self.rest] = 0
        best, before = float(population.merit.max()), context.state.get("best")
        if self.limit and before is not None and best < before + _PLATEAU * abs(before):
            edits[draws >= 1 - self.leap] = self.limit
        context.state["best"] = best
        return edits


@ef.settings
class ConstantGrowth:
    """Give every child the same number of structural `edits`."""

    edits: Whole = 1

    @ef.hookimpl
    def structural_edits(self, offspring: ef.Genomes) -> Array:
        return np.full(len(offspring), self.edits)


@ef.settings
class PhasedGrowth:
    """Grow and prune in turns, with `edits` structural edits for each child.

    Growing ends when the population's mean size is `margin` above where it began, and the best merit has not risen
    for `patience` generations. Pruning ends when the mean size has not fallen for as many.
    """

    edits: ef.Count = 1
    margin: NonNegative = 0.5
    patience: ef.Count = 5
    shrinks: ClassVar[bool] = True

    @ef.hookimpl
    def structural_edits(self, population: ef.Population, offspring: ef.Genomes, context: ef.Context) -> Array:
        state, now, size = context.state, context.generation, float(population.genomes.sizes.mean())
        if not state:
            state.update(growing=True, start=size, peak=-math.inf, since=now)
        measure = float(population.merit.max()) if state["growing"] else -size
        if measure > state["peak"]:
            state.update(peak=measure, since=now)
        has_grown = size >= (1 + self.margin) * state["start"]
        if now - state["since"] >= self.patience and (has_grown or not state["growing"]):
            state.update(growing=not state["growing"], start=size, peak=-math.inf, since=now)
        context.record["phase"] = "growing" if state["growing"] else "pruning"
        return np.full(len(offspring), self.edits if state["growing"] else -self.edits)
