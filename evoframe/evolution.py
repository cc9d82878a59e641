"""The one loop, as `evolve` and as `ask` and `tell`."""

import secrets
import sys
import weakref
from typing import Annotated, Literal, Self

import numpy as np
from deap.base import Toolbox
from deap.tools import Statistics
from numpy.typing import ArrayLike

from evoframe import registry
from evoframe.algorithm import Algorithm
from evoframe.arrays import as_numbers
from evoframe.breeding import Breeder, Brood
from evoframe.context import RunState
from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.limits import Limits
from evoframe.network import Network, networks_of
from evoframe.plugin_settings import Between, Count, checked
from evoframe.population import Population, as_merit
from evoframe.progress import Progress
from evoframe.records import Records, Result
from evoframe.scoring import evaluate, training_losses
from evoframe.stages import Holder, Stages
from evoframe.tasks.base import Scores, Task
from evoframe.workers import Workers


class Evolution:
    """One run of an algorithm on a task. Either may be given by its registered name.

    `seed` is drawn if it is omitted. With `workers=None`, compiled work uses every core through threads, and
    Python code stays in this process; `1` uses one core; more start a pool of that many processes, which lasts
    until the run is closed or dropped. `progress="auto"` prints to standard error if that is a terminal.
    """

    def __init__(
        self,
        algorithm: Algorithm | str,
        task: Task | str,
        *,
        seed: int | None = None,
        workers: int | None = None,
        progress: bool | Literal["auto"] = "auto",
    ) -> None:
        self.task: Task = registry.resolve("task", task, Task)
        self.algorithm: Algorithm = registry.resolve("algorithm", algorithm, Algorithm).for_task(self.task)
        self.seed: int = secrets.randbits(32) if seed is None else checked("seed", seed, Annotated[int, Between(0)])
        self.population: Population | None = None

        self.toolbox = Toolbox()
        pool = Workers(checked("workers", workers, Count | None), self.task, self.toolbox)
        self._run = RunState(self.task, self.seed, pool)
        self._stages = Stages(self.algorithm, self._run)
        self.toolbox.register("map", pool.map)
        self.toolbox.register("evaluate", evaluate, self._run)
        self.toolbox.register("select", _select, self._stages)
        weakref.finalize(self, pool.close)

        self._breeder = Breeder(self._stages, self._run, self.algorithm.size)
        self._records = Records()
        self._brood: Brood | None = None
        self._stop_reason: str | None = None
        if checked("progress", progress, bool | Literal["auto"]) == "auto":
            progress = bool(sys.stderr and sys.stderr.isatty())
        self._progress = Progress() if progress else None

    def evolve(
        self, generations: int | None = None, target: float | None = None, seconds: float | None = None
    ) -> Result:
        """Run until the first limit is met, a built-in task is solved, or a stop rule gives a reason.

        Limits count from this call, and are checked between generations. With none given, the run ends when
        progress has.
        """
        if self.task.kind == "told":
            raise EvoframeError("evolve() needs an Objective with a fitness function. Use ask() and tell().")
        limits = Limits(self.task, max(0, len(self._records.logbook) - 1), generations, target, seconds)
        self._stop_reason = None
        while not (reason := self._reason_to_stop(limits)):
            brood = self._breed()
            self._settle(brood, self.toolbox.evaluate(brood.unscored))
        self._stop_reason = reason
        if self._progress:
            self._progress.show(self._records.logbook[-1], final=True)
        return self.result

    def ask(self) -> list[Network]:
        """The networks that await a score. Until `tell` gets their scores, they stay the same."""
        return networks_of(self._breed().unscored, self.task.coding)

    def tell(self, scores: ArrayLike) -> None:
        """Finish the generation, with one score for each network from `ask`. NaN ranks last."""
        if self._brood is None:
            raise EvoframeError("No networks await a score. Call ask() before each tell().")
        fitness, count = as_numbers("The scores", scores), len(self._brood.unscored)
        if fitness.shape != (count,):
            raise EvoframeError(f"tell() needs one score for each of {count} networks, not shape {fitness.shape}.")
        self._settle(self._brood, Scores.unsolved(fitness))

    @property
    def result(self) -> Result:
        if self.population is None:
            raise EvoframeError("There is no result before the first scores. Call evolve(), or ask() and tell().")
        return self._records.result(self.population, self._stop_reason, self.seed)

    @property
    def statistics(self) -> Statistics:
        """DEAP's statistics of the fitness column. Each registered function adds a column to the logbook."""
        return self._records.statistics

    def close(self) -> None:
        """End the run's threads and processes."""
        self._run.workers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _breed(self) -> Brood:
        if self._brood is None:
            self._run.generation, self._run.record = len(self._records.logbook), {}
            population = self.population
            self._brood = (
                self._breeder.first_brood() if population is None else self._breeder.next_brood(population)
            )
        return self._brood

    def _settle(self, brood: Brood, scores: Scores) -> None:
        fitness = np.concatenate([brood.known_fitness, scores.fitness])
        merit = as_merit(fitness if self.task.maximize else -fitness)
        candidates = Population(brood.members.read_only(), fitness, merit, brood.species, self.task)
        self._records.admit(candidates, scores.solved)
        if self.task.holds_out and not self._stages["train"]:
            candidates = candidates.with_merit(-training_losses(self._run, brood.members.trained))
        for judge in self._stages["weigh"]:
            candidates = candidates.with_merit(judge.numbers(judge(population=candidates), len(fitness)))
        for speciation in self._stages["speciate"]:
            candidates = candidates.with_species(
                speciation.integers(speciation(population=candidates), fitness.shape)
            )
        if len(candidates) > self.algorithm.size:
            candidates = candidates.take(self.toolbox.select(candidates, self.algorithm.size))
        self.population, self._brood, self._stop_reason = candidates, None, None
        self._run.outcome = fitness[len(fitness) - len(brood.parents_fitness) :], brood.parents_fitness
        self._records.evaluations += brood.training_evaluations + len(brood.unscored)
        self._records.log(self._run.generation, candidates, self._run.record)
        if watchers := self._stages["observe"] + self._stages["stop_reason"]:
            self._show_to(watchers, candidates)
        if self._progress:
            self._progress.show(self._records.logbook[-1])

    def _show_to(self, watchers: list[Holder], population: Population) -> None:
        for watcher in watchers:
            reason = watcher(population=population, logbook=self._records.logbook)
            self._records.amend(self._run.record)
            if reason and watcher in self._stages["stop_reason"]:
                self._stop_reason = self._stop_reason or str(reason)

    def _reason_to_stop(self, limits: Limits) -> str | None:
        if self.population is None:
            return None
        return limits.reached(len(self._records.logbook) - 1, self.population, self._records) or self._stop_reason


def _select(stages: Stages, population: Population, size: int) -> Array:
    """The rows of the population that survive."""
    (selector,) = stages["select_survivors"]
    return selector.integers(selector(population=population, size=size), (size,), len(population))
