"""What a run hands to a plugin's hook."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from evoframe.genomes import Genomes
from evoframe.kernels import Array
from evoframe.tasks.base import Task
from evoframe.workers.spreading import Workers

_Result = TypeVar("_Result")


@dataclass
class RunState:
    """What all the plugins of a run share."""

    task: Task
    seed: int
    workers: Workers
    generation: int = 0
    resumed: bool = False  # No generation has finished since.
    record: dict[str, Any] = field(default_factory=dict)
    traits: dict[str, Array] = field(default_factory=dict)  # of the children being bred
    # The fitness of the last generation's children, and that of each one's fitter parent.
    outcome: tuple[Array, Array] = (np.zeros(0), np.zeros(0))

    def seed_for(self, purpose: str) -> int:
        """A seed below 2**62 that depends only on the run's seed, the generation and the purpose."""
        return self.seed_at(self.generation, purpose)

    def seed_at(self, generation: int, purpose: str) -> int:
        key = f"{self.seed} {generation} {purpose}".encode()
        return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), "little") >> 2


class Context:
    """One plugin's view of the run, for one call of a hook."""

    __slots__ = ("_purpose", "_rng", "_run", "state")

    def __init__(self, run: RunState, purpose: str, state: dict[str, Any]) -> None:
        self._run, self._purpose = run, purpose
        self._rng: np.random.Generator | None = None
        # Plugins are frozen. What one must remember between generations goes here.
        self.state = state

    @property
    def task(self) -> Task:
        return self._run.task

    @property
    def generation(self) -> int:
        """The generation being made. The first population is generation 0."""
        return self._run.generation

    @property
    def record(self) -> dict[str, Any]:
        """Further columns for this generation's row in the logbook."""
        return self._run.record

    @property
    def seed(self) -> int:
        """This call's own seed, for kernels."""
        return self._run.seed_for(self._purpose)

    def seeds(self, count: int) -> Array:
        """One for each of this many rows, as `spread` gives them."""
        return self.seed + np.arange(count)

    @property
    def rng(self) -> np.random.Generator:
        """This call's own generator."""
        if self._rng is None:
            self._rng = np.random.default_rng(self.seed)
        return self._rng

    @property
    def traits(self) -> dict[str, Array]:
        """The traits of the children being bred."""
        return self._run.traits

    @property
    def success(self) -> float | None:
        """The share of the last generation's children that beat their fitter parent; None if there were none."""
        children, parents = self._run.outcome
        if not len(parents):
            return None
        return float(np.mean(children > parents if self.task.maximize else children < parents))

    @property
    def gain(self) -> float | None:
        """By what part of its score the last generation's best parent was beaten by the best child.

        It is negative if no child was as good, infinite over a score of 0, and None if there were no children.
        NaN is the worst score.
        """
        if not len(self._run.outcome[1]):
            return None
        sign = 1 if self.task.maximize else -1
        child, parent = (float(np.fmax(sign * scores, -np.inf).max()) for scores in self._run.outcome)
        if child == parent:
            return 0.0
        return (child - parent) / abs(parent) if 0 < abs(parent) < math.inf else (child - parent) * math.inf

    def part(self, number: int) -> "Context":
        """The same, with other randomness."""
        return Context(self._run, f"{self._purpose} part {number}", self.state)

    def spread(
        self,
        job: Callable[[Task, Genomes, Array], _Result],
        genomes: Genomes,
        work: float | None = None,
        instead: Callable[[Genomes], _Result] | None = None,
    ) -> list[_Result]:
        """Run `job(task, share, seeds)` on shares of the genomes, and return the results in order.

        `seeds` has one for each row of the share, and does not depend on how the rows are shared out. If the
        job releases the GIL, give its `work` in multiply-adds, roughly, so that it can go to threads.
        `instead(genome)` stands in for the result of a genome that costs a worker whenever it is tried.
        """
        return self._run.workers.spread(job, genomes, self.seeds(len(genomes)), work, instead)

    @property
    def shares_memory(self) -> bool:
        """Whether the run's workers are its own threads, so that `spread_rows` can use them."""
        return self._run.workers.shares_memory

    def spread_rows(self, job: Callable[[range], _Result], count: int, work: float | None) -> list[_Result]:
        """As `spread`, for a job that works on arrays in place. Each call gets a part of `range(count)`.

        Unless the run `shares_memory`, there is one call, on this thread and with no time-out.
        """
        return self._run.workers.spread_rows(job, count, work)
