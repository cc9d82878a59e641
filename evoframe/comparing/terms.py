"""What all the runs of a comparison share, and what is kept of each."""

import math
from dataclasses import asdict, dataclass, field

from evoframe.plugin_settings import Count, Positive, settings
from evoframe.tasks.base import Task
from evoframe.tasks.builtin import Puzzle


@settings
class Budget:
    """What each run may spend, and the fitness at which it succeeds."""

    evaluations: Count | None = None
    generations: Count | None = None
    seconds: Positive | None = None
    target: float | None = None

    @property
    def limits(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if value is not None and name != "target"}

    def __str__(self) -> str:
        return " or ".join(f"{value:,.15g} {name}" for name, value in self.limits.items()) or "no budget"


@settings
class Terms:
    """All that it takes to read the runs without the task at hand."""

    task: str
    fitness_name: str
    maximize: bool
    has_own_test: bool
    budget: Budget

    @classmethod
    def of(cls, task: Task, budget: Budget) -> "Terms":
        has_own_test = task.has_final_test or task.threshold is not None or isinstance(task, Puzzle)
        return cls(task.name, task.fitness_name, task.maximize, has_own_test, budget)

    @property
    def worst(self) -> float:
        return -math.inf if self.maximize else math.inf


@dataclass(frozen=True)
class Run:
    """One algorithm with one seed, as it stood after its last generation within the budget.

    `late` tells of a success in the generation that passed the budget, which does not count. A run with an `error`
    has no fitness and no size. `curve` has pairs of evaluations and the best fitness from then on.
    """

    algorithm: str
    seed: int
    stop_reason: str
    success: bool = False
    late: bool = False
    generations: int | None = None
    evaluations: int | None = None
    seconds: float | None = None
    fitness: float | None = None
    hidden: int | None = None
    links: int | None = None
    error: str | None = None
    evoframe: str = field(default="", repr=False)
    traceback: str | None = field(default=None, repr=False)
    curve: tuple[tuple[int, float], ...] = field(default=(), repr=False)
