"""Any of DEAP's selectors, as parent or survivor selection."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from deap import base, tools

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.contenders import Pick, by_fronts, in_proportion
from evoframe_plugins.quotas import species_quotas
from evoframe_plugins.replacement import KeepAll
from evoframe_plugins.seeding import seeded

Selector: TypeAlias = Callable[..., list[ef.Individual]]

# These select in proportion to the raw score, and so prefer the worst when it is minimised or negative.
_PROPORTIONAL = (tools.selRoulette, tools.selStochasticUniversalSampling)
_ON_SEVERAL_OBJECTIVES = (tools.selNSGA2, tools.selNSGA3, tools.selSPEA2, tools.selTournamentDCD)
_WITHOUT_REPEATS = (tools.selBest, tools.selWorst, tools.selNSGA2, tools.selNSGA3, tools.selSPEA2)
# The standard sort of NSGA-II is a hundred times slower on a thousand genomes.
_DEFAULTS: dict[Any, dict[str, Any]] = {
    tools.selNSGA2: {"nd": "log"},
    tools.selNSGA3: {"ref_points": tools.uniform_reference_points(2, 12)},
}


class _MeritAndSize(base.Fitness):  # type: ignore[misc]
    weights = (1.0, -1.0)


@dataclass(frozen=True, init=False)
class _DeapSelection:
    selector: Selector
    shares: bool
    options: dict[str, Any]

    def __init__(self, selector: Selector | str = tools.selBest, *, shares: bool = False, **options: Any) -> None:
        function: Any = getattr(tools, selector, selector) if isinstance(selector, str) else selector
        vars(self).update(selector=function, shares=shares, options=options)
        try:
            inspect.signature(function).bind([], 0, **self._options)
        except TypeError as error:
            raise ef.EvoframeError(
                f"{type(self).__name__} cannot call {getattr(function, '__name__', repr(function))}"
                f"(individuals, k) with the options {options}: {error}."
            ) from None

    @property
    def _options(self) -> dict[str, Any]:
        return _DEFAULTS.get(self.selector, {}) | self.options

    def _is_one_of(self, selectors: tuple[Selector, ...]) -> bool:
        """Whether it is, as it comes or behind `functools.partial` or a toolbox."""
        function = getattr(self.selector, "func", self.selector)
        return (tools.selNSGA3 if isinstance(function, tools.selNSGA3WithMemory) else function) in selectors

    def _groups(self, population: ef.Population, places: int) -> list[tuple[list[ef.Individual], int]]:
        """Each species' individuals, and its part of the places."""
        # Ranks also stand in for scores on which a selector's arithmetic would fail.
        shares = self.shares or self._is_one_of(_PROPORTIONAL) or abs(population.merit).max() > 1e150
        individuals = population.individuals(scores="shares" if shares else "merit")
        if self._is_one_of(_ON_SEVERAL_OBJECTIVES):
            # Ranks keep crowding distances finite, and free of the scale of the scores.
            ranks, sizes = population.n_worse, np.where(population.merit > -np.inf, population.genomes.sizes, 2**31)
            for individual, *objectives in zip(individuals, ranks.tolist(), sizes.tolist(), strict=True):
                individual.fitness = _MeritAndSize(objectives)
        return [([individuals[row] for row in rows], quota) for rows, quota in species_quotas(population, places)]

    def _select(self, selector: Selector, individuals: list[ef.Individual], k: int) -> list[int]:
        wanted = k
        if self._is_one_of(_WITHOUT_REPEATS) and k >= len(individuals):
            return [individual.row for individual in individuals]
        if self._is_one_of((tools.selTournamentDCD,)):  # It picks by fours, and no more than it is given.
            tools.emo.assignCrowdingDist(individuals)
            k = -(-k // 4) * 4
            individuals = individuals * -(-k // len(individuals))
        pick: Pick = partial(selector, **self._options)
        if self._is_one_of(_PROPORTIONAL):
            pick = partial(in_proportion, pick)
        elif self._is_one_of((tools.selNSGA2,)):
            pick = partial(by_fronts, pick)
        with np.errstate(all="ignore"):
            return [individual.row for individual in pick(individuals, k)[:wanted]]


class SelectParents(_DeapSelection):
    """Choose parents within each species with `selector(individuals, k, **options)`, as in `deap.tools`.

    A selector that picks nobody twice, such as `selBest`, chooses the better half, from which pairs are drawn.
    DEAP's selectors for several objectives get two: merit, and smallness. Those that select in proportion to the
    score get `Population.shares`, which are positive and maximised; for one of your own, pass `shares=True`.
    `selSPEA2`, `selNSGA3` and the lexicase selectors take time that grows with the square of a species' size.

    DEAP's selectors draw from generators of their own. For one of yours, `random` and `np.random` are seeded and
    then restored, so its picks repeat only if no other thread draws from those meanwhile.
    """

    @ef.hookimpl
    def select_parents(self, population: ef.Population, count: int, context: ef.Context) -> Array:
        pairs = []
        with seeded(self.selector, context.rng) as selector:
            for individuals, quota in self._groups(population, count):
                # Only a selector that repeats its picks can return more than there are.
                rows = self._select(selector, individuals, max(2 * quota, len(individuals) + 1))
                if len(rows) <= len(individuals):
                    rows = self._select(selector, individuals, (len(individuals) + 1) // 2)
                pairs.append(context.rng.choice(rows, (quota, 2), replace=len(rows) < 2 * quota))
        return np.concatenate(pairs)


class SelectSurvivors(_DeapSelection, KeepAll):
    """Halve parents and children together, within each species, with `selector(individuals, k, **options)`.

    Selectors get their scores as in `SelectParents`.
    """

    @ef.hookimpl
    def select_survivors(self, population: ef.Population, size: int, context: ef.Context) -> Array:
        groups = self._groups(population, size)
        with seeded(self.selector, context.rng) as selector:
            return np.array([row for group in groups for row in self._select(selector, *group)])


class ParetoSurvivors(SelectSurvivors):
    """Select survivors on merit and size at once, with DEAP's NSGA-II (Deb and others 2002).

    The population then spreads along the trade-off, which `result.front` gives.
    """

    def __init__(self) -> None:
        super().__init__(tools.selNSGA2)
