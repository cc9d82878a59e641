"""Making one run within the budget, in whichever process it falls to."""

import math
import sys
import threading
import time
import traceback
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Any

from deap.tools import Logbook
from numba.core import event

from evoframe.algorithm import Algorithm
from evoframe.comparing.terms import Budget, Run
from evoframe.evolution import Evolution
from evoframe.hookspecs import hookimpl
from evoframe.records import Mark
from evoframe.tasks.base import Task
from evoframe.workers.journal import unrecorded

# Plugins and tasks import what they need in the first two generations: one scores, and the next also breeds.
_MOST_FALSE_STARTS = 2
# A curve keeps one point in each such growth of the evaluations.
_CURVE_STEP = 1.01


@dataclass(frozen=True)
class Bench:
    """All that a worker needs. Unless it `has_own_process`, `sys.exit` is meant for the program, and not a run."""

    task: Task
    algorithms: dict[str, Algorithm]
    budget: Budget
    has_own_process: bool

    def run(self, entry: tuple[str, int]) -> Run:
        return self._run(*entry, self.budget)

    def try_out(self, entry: tuple[str, int]) -> Run:
        """Only until every stage has had its turn."""
        return self._run(*entry, replace(self.budget, generations=1), _MOST_FALSE_STARTS)

    def _run(self, label: str, seed: int, budget: Budget, false_starts: int = 0) -> Run:
        umpire = _Umpire(budget, may_restart=false_starts < _MOST_FALSE_STARTS)
        try:
            with unrecorded():
                return umpire.oversee(self.algorithms[label], self.task, label, seed)
        except _FalseStart:
            pass
        except (Exception, SystemExit) as error:
            if isinstance(error, CancelledError) or (isinstance(error, SystemExit) and not self.has_own_process):
                raise
            cause = " ".join("".join(traceback.format_exception_only(error)).split())
            return Run(label, seed, "error", **umpire.spent, error=cause, traceback=traceback.format_exc())
        return self._run(label, seed, budget, false_starts + 1)


class _FalseStart(Exception):
    """The run has spent time on imports, which others are spared."""


class _Umpire:
    """A stop rule that holds one run to the budget, and remembers where it last stood within it."""

    def __init__(self, budget: Budget, may_restart: bool) -> None:
        self._target, self._limits = budget.target, budget.limits
        self._n_modules = len(sys.modules) if may_restart else math.inf
        self._started = _clock.now()
        self._mark: Mark | None = None
        self._reason: str | None = None
        self._late = False
        self.spent: dict[str, Any] = {}

    def oversee(self, algorithm: Algorithm, task: Task, label: str, seed: int) -> Run:
        with Evolution(algorithm.add(self), task, seed=seed, workers=1, progress=False) as run:
            self._loop = run._loop
            # Given no limit at all, it ends when progress has.
            result = run.evolve(generations=sys.maxsize if self._limits else None)
            reason = self._reason or str(result.stop_reason)
            if self._mark is None:
                return Run(label, seed, reason, late=self._late)
            if self._mark.n_rows < len(result.logbook):
                self._loop.records.rewind(self._mark)
                result = run.evolve(generations=0)
        outcome = Run(label, seed, reason, self._reason in ("solved", "target"), self._late, **self.spent)
        network, curve = result.network, _curve(result.logbook)
        return replace(outcome, fitness=result.fitness, hidden=network.n_hidden, links=network.n_links, curve=curve)

    @hookimpl
    def stop_reason(self) -> str | None:
        loop, records = self._loop, self._loop.records
        if loop.generation <= 1 and len(sys.modules) > self._n_modules:
            raise _FalseStart
        success = "solved" if records.solution is not None else None
        if not success and self._target is not None and loop.reaches(self._target):
            success = "target"
        seconds = _clock.now() - self._started
        spent = {"generations": loop.generation, "evaluations": records.evaluations, "seconds": seconds}
        if passed := [name for name, limit in self._limits.items() if spent[name] > limit]:
            self._reason, self._late = passed[0], bool(success)
        else:
            self._mark, self.spent = records.mark(), spent
            self._reason = success or next(
                (name for name, most in self._limits.items() if spent[name] == most), None
            )
        return self._reason


def _curve(logbook: Logbook) -> tuple[tuple[int, float], ...]:
    changes: list[tuple[int, float]] = []
    for row in logbook:
        if not changes or row["best"] != changes[-1][1]:
            changes.append((row["evaluations"], row["best"]))
    return tuple({int(math.log(point[0], _CURVE_STEP)): point for point in changes}.values())


class _Clock(threading.local, event.Listener):  # type: ignore[misc]
    """It stands still while numba compiles for this thread, or loads from its cache."""

    _depth, _stopped_at, _excused = 0, 0.0, 0.0

    def now(self) -> float:
        return time.perf_counter() - self._excused

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._stopped_at = time.perf_counter()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        if self._depth == 1:
            self._excused += time.perf_counter() - self._stopped_at
        self._depth = max(0, self._depth - 1)


_clock = _Clock()
event.register("numba:compiler_lock", _clock)
