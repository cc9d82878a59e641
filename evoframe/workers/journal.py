"""What a pool's worker is doing, in memory that the parent shares, and that is left when the worker is killed.

A job makes the same evaluations in the same order whenever it runs. So it can run again with the scores that it
had, and with NaN for the one at which it ended. That evaluation is then all that is lost, even inside a trainer.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from multiprocessing.sharedctypes import RawArray
from typing import Any

from numba.core import event

from evoframe.kernels.pausing import pause

_JOB, _ITEM, _COUNT_BEFORE_ITEM, _COUNT, _EVALUATING, _SINCE, _SCORES = range(7)
# A job that runs again computes any further ones again.
_MOST_SCORES = 2**14


class Journal:
    def __init__(self) -> None:
        self._memory = RawArray("d", _SCORES + _MOST_SCORES)
        self._memory[_SINCE] = math.inf
        self._known: dict[int, float] = {}
        self.is_timed = False

    @cached_property
    def _cells(self) -> Any:
        return memoryview(self._memory).cast("B").cast("d")

    @property
    def job(self) -> int:
        """Its number, or 0 between jobs."""
        return int(self._cells[_JOB])

    @property
    def item(self) -> int | None:
        """The latest that its job has begun."""
        return int(self._cells[_ITEM]) if self._cells[_ITEM] >= 0 else None

    @property
    def count_before_item(self) -> int:
        return int(self._cells[_COUNT_BEFORE_ITEM])

    @property
    def evaluation(self) -> int | None:
        """The place in its job of the one under way."""
        return int(self._cells[_COUNT]) if self._cells[_EVALUATING] else None

    @property
    def scores(self) -> dict[int, float]:
        return dict(enumerate(self._cells[_SCORES : _SCORES + int(self._cells[_COUNT])].tolist()))

    @property
    def seconds(self) -> float:
        """That the user's code has now taken, or minus infinity outside it."""
        return time.monotonic() - self._cells[_SINCE]

    @contextmanager
    def keeping(self, job: int, known: dict[int, float]) -> Iterator[None]:
        global _current
        self._cells[_COUNT], self._cells[_ITEM] = 0, -1
        self._cells[_JOB], self._known, _current = job, known, self
        try:
            yield
        finally:
            self._cells[_JOB], _current = 0, None

    def has_room(self) -> bool:
        """For the scores of another item, if that is like the earlier ones."""
        return bool(self._cells[_COUNT] < _MOST_SCORES / 4)

    def begin(self, item: int) -> None:
        self._cells[_ITEM] = -1  # It may be killed between any two of these lines.
        self._cells[_COUNT_BEFORE_ITEM] = self._cells[_COUNT]
        self._cells[_ITEM] = item

    def attempt(self, function: Callable[..., float], arguments: tuple[Any, ...]) -> float:
        cells, count = self._cells, int(self._cells[_COUNT])
        if (score := self._known.get(count)) is None:
            was_running = cells[_SINCE] < math.inf
            cells[_SINCE], cells[_EVALUATING] = time.monotonic(), 1
            try:
                score = function(*arguments)
            finally:
                cells[_SINCE], cells[_EVALUATING] = time.monotonic() if was_running else math.inf, 0
        if count < _MOST_SCORES:
            cells[_SCORES + count] = score
        cells[_COUNT] = count + 1
        return score

    def run_clock(self, running: bool = True) -> bool:
        """Start it from zero, or stop it. Returns whether it was running."""
        was_running = self._cells[_SINCE] < math.inf
        self._cells[_SINCE] = time.monotonic() if running else math.inf
        return was_running

    def excuse_loading(self) -> None:
        """Importing and compiling are part of a worker's start, whenever they happen."""
        self.is_timed, n_modules = True, 0

        def on_audit(name: str, _: Any) -> None:
            nonlocal n_modules
            if name == "import" and len(sys.modules) > n_modules:
                n_modules = len(sys.modules)
                self.run_clock(self._cells[_SINCE] < math.inf)

        sys.addaudithook(on_audit)
        event.register("numba:compiler_lock", _Compiling(self))


_current: Journal | None = None


def attempt(function: Callable[..., float], *arguments: Any) -> float:
    """One evaluation of Python code. In a pool it gives NaN if it passes the time-out, or its worker dies."""
    pause()
    if _current is None or _current.evaluation is not None:  # A fitness function may hold a run of its own.
        return function(*arguments)
    return _current.attempt(function, arguments)


@contextmanager
def unrecorded() -> Iterator[None]:
    """For work that is lost whole if its worker dies, and not made again without one evaluation."""
    global _current
    journal, _current = _current, None
    try:
        yield
    finally:
        _current = journal


def is_timed() -> bool:
    """Whether a time-out holds for each evaluation here."""
    return _current is not None and _current.is_timed


def run_clock(running: bool = True) -> None:
    """Start the time-out from zero for a trainer's own code, or stop it."""
    if running:
        pause()
    if _current is not None and _current.evaluation is None:
        _current.run_clock(running)


class _Compiling(event.Listener):  # type: ignore[misc]
    def __init__(self, journal: Journal) -> None:
        self._journal, self._was_running = journal, list[bool]()

    def on_start(self, _: Any) -> None:
        self._was_running.append(self._journal.run_clock(False))

    def on_end(self, _: Any) -> None:
        self._journal.run_clock(self._was_running.pop())
