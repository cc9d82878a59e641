"""The stages of a generation, as pluggy hooks, in the order in which they run.

    ask:   plan_replacement -> select_parents -> cross_over -> count_edits, structural_edits -> mutate -> train
    tell:  kept parents + scored offspring -> weigh -> speciate -> select_survivors -> observe, stop_reason

Hooks run in the parent process, once a generation, on the whole population. An implementation names only the
arguments that it needs. "Rows" are integer arrays that index a population.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import pluggy

from evoframe.genomes import Genomes

if TYPE_CHECKING:
    from deap.tools import Logbook

    from evoframe.algorithm import Algorithm
    from evoframe.context import Context
    from evoframe.kernels import Array
    from evoframe.population import Population
    from evoframe.tasks.base import Task

hookspec = pluggy.HookspecMarker("evoframe")
hookimpl = pluggy.HookimplMarker("evoframe")

_Method = TypeVar("_Method", bound=Callable[..., object])

STAGES = {
    "initialize": "initialisation",
    "plan_replacement": "replacement",
    "select_survivors": "replacement",
    "select_parents": "parent selection",
    "cross_over": "crossover",
    "count_edits": "mutation intensity",
    "structural_edits": "growth",
    "mutate": "mutation",
    "train": "trainer",
    "weigh": "merit",
    "speciate": "speciation",
    "observe": "observer",
    "stop_reason": "stop rule",
}
# Any number of plugins can hold these stages, and they run in the algorithm's order. Others take one.
SHARED_STAGES = ("mutation", "observer", "stop rule")
REQUIRED_HOOKS = ("initialize", "plan_replacement", "select_parents")


def trusted(method: _Method) -> _Method:
    """Spare a hook's result the host's checks, which cost as much as a quick kernel does.

    The result must be new, valid, and in contiguous int64 or float64 arrays, or else a kernel may crash. It is
    still checked inside a wrapper, and so by `check_plugin`.
    """
    vars(method)["evoframe_trusted"] = method  # No flag, which `functools.wraps` would pass on to other code.
    return method


class Trained(NamedTuple):
    """A trainer's result. One pass over the training rows counts as one evaluation.

    `offspring` are scored. They also breed, unless `inherited` gives other genomes for that.
    """

    offspring: Genomes
    evaluations: int
    inherited: Genomes | None = None

    @classmethod
    def untrained(cls, offspring: Genomes) -> Trained:
        return cls(offspring, 0)

    @classmethod
    def join(cls, shares: Iterable[Trained]) -> Trained:
        offspring, evaluations, inherited = zip(*shares, strict=True)
        heritable = None if inherited[0] is None else Genomes.concatenate(inherited)
        return cls(Genomes.concatenate(offspring), sum(evaluations), heritable)


@hookspec
def check_setup(algorithm: Algorithm, task: Task) -> None:
    """Before the run: raise `EvoframeError`, with a way out, to refuse this algorithm or task."""


@hookspec(firstresult=True)
def initialize(size: int, context: Context) -> Genomes:
    """Make the first population. It is scored untrained."""


@hookspec(firstresult=True)
def plan_replacement(population: Population, context: Context) -> tuple[Array, int]:
    """Return the rows that stay as they are, and how many children to breed."""


@hookspec(firstresult=True)
def select_parents(population: Population, count: int, kept: Array, context: Context) -> Array:
    """Return rows of shape (count, 2): two parents for each child, which may be the same one."""


@hookspec(firstresult=True)
def cross_over(population: Population, parents: Array, context: Context) -> Genomes:
    """Make a child of each pair. The first parent is at least as fit, and is copied if nobody crosses over."""


@hookspec(firstresult=True)
def count_edits(population: Population, offspring: Genomes, context: Context) -> Array:
    """Return how many edits each child gets in all. The mutations' rates then act as shares."""


@hookspec(firstresult=True)
def structural_edits(population: Population, offspring: Genomes, context: Context) -> Array:
    """Return how many edits each child gets, at least, from the mutations whose `grows` is true.

    A negative count asks for that many from those whose `shrinks` is true instead. A policy that may do so has
    `shrinks = True` itself, so that an algorithm without such a mutation is refused before it starts.
    """


@hookspec(firstresult=True)
def mutate(offspring: Genomes, edits: Array, context: Context) -> Genomes:
    """Apply `edits[row]` edits to each child, in place or not. The counts follow the plugin's `rate`."""


@hookspec(firstresult=True)
def train(offspring: Genomes, context: Context) -> Trained:
    """Improve the children's weights, in place or not. `context.spread` shares out the work."""


@hookspec(firstresult=True)
def weigh(population: Population, context: Context) -> Array:
    """Return the merit by which to select, higher being better, in place of `population.merit`.

    The records go by fitness all the same, and a NaN score still ranks last.
    """


@hookspec(firstresult=True)
def speciate(population: Population, context: Context) -> Array:
    """Return a species number for each of the kept parents and scored children."""


@hookspec(firstresult=True)
def select_survivors(population: Population, size: int, context: Context) -> Array:
    """Return the `size` rows, of the kept parents and children, that live on. Called if there are more."""


@hookspec(firstresult=True)
def observe(population: Population, logbook: Logbook, context: Context) -> None:
    """Look at a finished generation."""


@hookspec(firstresult=True)
def stop_reason(population: Population, logbook: Logbook, context: Context) -> str | None:
    """Return a reason to end `evolve` after this generation, or None."""
