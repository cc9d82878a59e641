"""When a call of `evolve` ends."""

import math
import sys
import time
from typing import Annotated

from evoframe.plugin_settings import Between, checked
from evoframe.population import Population
from evoframe.records import Records
from evoframe.tasks.base import Task

# Progress is a gain of at least this part of the best score. The bar stays within these parts of all that has
# been gained, so that neither a large offset nor a loss that only nears zero decides the matter.
_LEAST_GAIN, _BAR_RANGE = 0.01, (0.0001, 0.01)
# It has ended after this many generations without any, once they have also taken this many multiply-adds.
_PATIENT_GENERATIONS, _PATIENT_WORK = 10, 3e9
# What a generation and an evaluation cost besides, and what an evaluation in Python code is taken to cost.
_GENERATION_WORK, _EVALUATION_WORK, _PYTHON_WORK = 1e7, 4e3, 1e5


class Limits:
    """The limits of one call, counted from its start. With none given, it ends when progress has."""

    def __init__(
        self,
        task: Task,
        generation: int,
        generations: int | None,
        target: float | None,
        seconds: float | None,
    ) -> None:
        generations = checked("generations", generations, Annotated[int, Between(0)] | None)
        seconds = checked("seconds", seconds, Annotated[float, Between(0)] | None)
        target = checked("target", target, float | None)
        self._last_generation = math.inf if generations is None else generation + generations
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._target_merit = None if target is None else target if task.maximize else -target
        self._stall = _Stall() if generations is None and target is None and seconds is None else None

    def reached(self, generation: int, population: Population, records: Records) -> str | None:
        merit = records.hall_of_fame[0].fitness.wvalues[0]
        if records.solution is not None:
            return "solved"
        if self._target_merit is not None and merit >= self._target_merit:
            return "target"
        if generation >= self._last_generation:
            return "generations"
        if time.monotonic() >= self._deadline:
            return "seconds"
        if self._stall and self._stall.has_lasted(merit, population, records.evaluations):
            return "stalled"
        return None


class _Stall:
    """Counts work, never seconds, so that a seed gives one result on a fast machine and a slow one."""

    def __init__(self) -> None:
        self._first_merit = self._merit = -math.inf
        self._generations = self._evaluations = 0
        self._work = 0.0

    def has_lasted(self, merit: float, population: Population, evaluations: int) -> bool:
        spent, self._evaluations = evaluations - self._evaluations, evaluations
        if self._first_merit <= -sys.float_info.max:
            self._first_merit = merit
        lowest, highest = (part * (merit - self._first_merit) for part in _BAR_RANGE)
        if merit - self._merit > min(max(_LEAST_GAIN * abs(merit), lowest), highest):
            self._merit, self._generations, self._work = merit, 0, 0.0
            return False
        work = population.task.work(population.genomes, training=spent > 2 * len(population))
        each = _PYTHON_WORK if work is None else _EVALUATION_WORK + work / len(population)
        self._work += _GENERATION_WORK + spent * each
        self._generations += 1
        return self._generations >= _PATIENT_GENERATIONS and self._work >= _PATIENT_WORK
