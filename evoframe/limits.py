"""When a call of `evolve` ends."""

import math
import sys
import time
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from evoframe.loop import Loop
from evoframe.plugin_settings import Between, checked
from evoframe.population import Population

# Progress is a gain of at least this part of the best score. The bar stays within these parts of all that has
# been gained, so that neither a large offset nor a loss that only nears zero decides the matter.
_LEAST_GAIN, _BAR_RANGE = 0.01, (0.0001, 0.01)
# It has ended after this many generations without any, once they have also taken this many multiply-adds.
_PATIENT_GENERATIONS, _PATIENT_WORK = 10, 3e9
# What a generation and an evaluation cost besides, and what an evaluation in Python code is taken to cost.
_GENERATION_WORK, _EVALUATION_WORK, _PYTHON_WORK = 1e7, 4e3, 1e5


class Limits:
    """The limits of one call, counted from its start. With none given, it ends when progress has.

    The wait for progress goes on from that of a call that was `cut_short`, so that this changes no result.
    """

    def __init__(
        self,
        generation: int,
        generations: int | None,
        target: float | None,
        seconds: float | None,
        cut_short: "Limits | None" = None,
    ) -> None:
        generations = checked("generations", generations, Annotated[int, Between(0)] | None)
        seconds = checked("seconds", seconds, Annotated[float, Between(0)] | None)
        target = checked("target", target, float | None)
        self._last_generation = math.inf if generations is None else generation + generations
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._seconds_left: float | None = None
        self._clock: tuple[int, float] | None = None  # the first generation that ended in this call, and when
        self._target = target
        self._stall: _Stall | None = None
        if generations is None and target is None and seconds is None:
            self._stall = (cut_short and cut_short._stall) or _Stall()

    def left(self, generation: int) -> dict[str, Any]:
        """As arguments of `evolve`."""
        seconds = max(0.0, self._deadline - time.monotonic()) if self._seconds_left is None else self._seconds_left
        left = {
            "generations": max(0, self._last_generation - generation),
            "target": self._target,
            "seconds": seconds,
        }
        return {name: value for name, value in left.items() if value is not None and value != math.inf}

    def estimate(self, generation: int) -> float | None:
        """The seconds that are left at the pace so far, unless the task is solved or the run makes progress."""
        now = time.monotonic()
        seconds = self._deadline - now
        first, started = self._clock or (generation, 0)
        if generation > first:
            generations = self._stall.generations_left if self._stall else self._last_generation - generation
            seconds = min(seconds, min(generations, 1e18) * (now - started) / (generation - first))
        return max(0.0, seconds) if seconds < 1e10 else None

    def stop_clock(self) -> None:
        self._seconds_left = max(0.0, self._deadline - time.monotonic())

    def without_history(self) -> "Limits":
        """For scores that cannot be compared with the earlier ones."""
        self._stall = None
        return self

    def describe(self, generation: int) -> dict[str, Any]:
        return self.left(generation) | {"stall": self._stall and asdict(self._stall)}

    @classmethod
    def restored(cls, generation: int, stall: dict[str, Any] | None, **left: Any) -> "Limits":
        """From what `describe` gave."""
        limits = cls(generation, *map(left.get, ("generations", "target", "seconds")))
        limits._stall = _Stall(**{name: float(value) for name, value in stall.items()}) if stall else None
        limits.stop_clock()
        return limits

    def reached(self, loop: Loop) -> str | None:
        generation, population, records = loop.generation, loop.population, loop.records
        if population is None:
            return None
        self._clock = self._clock or (generation, time.monotonic())
        if records.solution is not None:
            return "solved"
        if self._target is not None and loop.reaches(self._target):
            return "target"
        if generation >= self._last_generation:
            return "generations"
        if time.monotonic() >= self._deadline:
            return "seconds"
        stall = self._stall
        if stall and stall.has_lasted(records.leader.fitness.wvalues[0], population, records.evaluations):
            return "stalled"
        return None


@dataclass
class _Stall:
    """Counts work, never seconds, so that a seed gives one result on a fast machine and a slow one."""

    first_merit: float = -math.inf
    merit: float = -math.inf
    evaluations: float = 0
    # Since the last progress:
    generations: float = 0
    work: float = 0
    _patience = math.inf  # in generations like the last one

    @property
    def generations_left(self) -> float:
        return self._patience - self.generations

    def has_lasted(self, merit: float, population: Population, evaluations: int) -> bool:
        spent, self.evaluations = evaluations - self.evaluations, evaluations
        if not spent:  # This generation has been counted, before the call was cut short.
            return False
        if self.first_merit <= -sys.float_info.max:
            self.first_merit = merit
        lowest, highest = (part * (merit - self.first_merit) for part in _BAR_RANGE)
        if merit - self.merit > min(max(_LEAST_GAIN * abs(merit), lowest), highest):
            self.merit, self.generations, self.work = merit, 0, 0
            return False
        work = population.task.work(population.genomes, training=spent > 2 * len(population))
        each = _PYTHON_WORK if work is None else _EVALUATION_WORK + work / len(population)
        latest = _GENERATION_WORK + spent * each
        self.work += latest
        self.generations += 1
        lacking = _PATIENT_WORK * population.task.patience - self.work
        self._patience = max(_PATIENT_GENERATIONS, self.generations + lacking / latest)
        return self.generations >= _PATIENT_GENERATIONS and lacking <= 0
