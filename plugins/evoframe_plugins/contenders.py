"""Ways to hand DEAP's selectors less to do, with the same chances. Several take quadratic time on a species."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeAlias

import evoframe as ef
from evoframe.kernels import Array

Pick: TypeAlias = Callable[[list[Any], int], list[Any]]

_FEW, _GROUPS = 64, 12


class Contender:
    """With a plain merit as its `fitness`, it is made and sorted several times as fast as an individual."""

    __slots__ = ("fitness", "row")

    def __init__(self, row: int, fitness: Any) -> None:
        self.row, self.fitness = row, fitness


def contenders(rows: Array, merit: Array) -> list[Contender]:
    return list(map(Contender, rows.tolist(), merit[rows].tolist()))


def _share_of(group: list[ef.Individual]) -> Any:
    fitness = type(group[0].fitness)()
    fitness.wvalues = (sum(each.fitness.wvalues[0] for each in group),)
    return fitness


def in_proportion(pick: Pick, individuals: list[ef.Individual], k: int) -> list[ef.Individual]:
    """Pick among groups by the sums of their shares, and then within each, so that every chance stays the same."""
    if len(individuals) <= _FEW:
        return pick(individuals, k)
    groups = [individuals[first::_GROUPS] for first in range(_GROUPS)]
    wheel = [Contender(number, _share_of(group)) for number, group in enumerate(groups)]
    counts = Counter(each.row for each in pick(wheel, k))
    return [each for number, count in counts.items() for each in in_proportion(pick, groups[number], count)]


def by_fronts(pick: Pick, individuals: list[ef.Individual], k: int) -> list[ef.Individual]:
    """For NSGA-II on two objectives: fronts that fit whole go through, and it picks from the next."""
    if len(individuals) <= _FEW:
        return pick(individuals, k)
    chosen: list[ef.Individual] = []
    for front in _fronts(individuals):
        if len(chosen) + len(front) >= k:
            return chosen + pick(front, k - len(chosen))
        chosen += front
    return chosen


def _fronts(individuals: list[ef.Individual]) -> list[list[ef.Individual]]:
    """In order of the first objective, each joins the first front whose last member is worse in the second."""
    fronts: list[list[ef.Individual]] = []
    lasts: list[float] = []  # negated, and so rising
    previous, place = None, 0
    for each in sorted(individuals, key=lambda each: each.fitness.wvalues, reverse=True):
        if (values := each.fitness.wvalues) != previous:
            previous, place = values, bisect_right(lasts, -values[1])
            lasts[place : place + 1] = [-values[1]]
            if place == len(fronts):
                fronts.append([])
        fronts[place].append(each)
    return fronts
