"""Any of DEAP's selectors, as parent or survivor selection."""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import tools

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.quotas import species_quotas
from evoframe_plugins.replacement import KeepAll

# These select in proportion to the raw score, and so prefer the worst when it is minimised or negative.
_PROPORTIONAL = (tools.selRoulette, tools.selStochasticUniversalSampling)


@dataclass(frozen=True, init=False)
class _DeapSelection:
    selector: Callable[..., list[ef.Individual]]
    options: dict[str, Any]

    def __init__(self, selector: Callable[..., list[ef.Individual]] = tools.selBest, **options: Any) -> None:
        try:
            inspect.signature(selector).bind([], 0, **options)
        except TypeError as error:
            raise ef.EvoframeError(
                f"{type(self).__name__} cannot call {getattr(selector, '__name__', repr(selector))}"
                f"(individuals, k) with the options {options}: {error}."
            ) from None
        vars(self).update(selector=selector, options=options)

    def _groups(self, population: ef.Population, places: int) -> list[tuple[list[ef.Individual], int]]:
        """Each species' individuals, and its part of the places."""
        individuals = population.individuals(shares=self.selector in _PROPORTIONAL)
        return [([individuals[row] for row in rows], quota) for rows, quota in species_quotas(population, places)]

    def _select(self, individuals: list[ef.Individual], k: int) -> list[int]:
        return [individual.row for individual in self.selector(individuals, k, **self.options)]


class SelectParents(_DeapSelection):
    """Choose parents within each species with `selector(individuals, k, **options)`, as in `deap.tools`.

    A selector that picks nobody twice, such as `selBest`, chooses the better half, from which pairs are drawn.
    """

    @ef.hookimpl
    def select_parents(self, population: ef.Population, count: int, context: ef.Context) -> Array:
        pairs = []
        with _seeded_globals(context.rng):
            for individuals, quota in self._groups(population, count):
                # Only a selector that repeats its picks can return more than there are.
                rows = self._select(individuals, max(2 * quota, len(individuals) + 1))
                if len(rows) <= len(individuals):
                    rows = self._select(individuals, (len(individuals) + 1) // 2)
                pairs.append(context.rng.choice(rows, (quota, 2), replace=len(rows) < 2 * quota))
        return np.concatenate(pairs)


class SelectSurvivors(_DeapSelection, KeepAll):
    """Halve parents and children together, within each species, with `selector(individuals, k, **options)`."""

    @ef.hookimpl
    def select_survivors(self, population: ef.Population, size: int, context: ef.Context) -> Array:
        with _seeded_globals(context.rng):
            return np.array([row for group in self._groups(population, size) for row in self._select(*group)])


@contextmanager
def _seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """DEAP draws from the global random states. A run must neither depend on them nor disturb them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    seed = int(rng.integers(2**32))
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
