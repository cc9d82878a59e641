"""Cutting a population into shares, and choosing who works on them."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, starmap
from typing import Any, Protocol, TypeVar

import numba
import numpy as np
from deap.base import Toolbox

from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.kernels import Array
from evoframe.plugin_settings import Count, Positive, checked
from evoframe.tasks.base import Task
from evoframe.workers.packing import Lost, Report
from evoframe.workers.threads import Threads

_Result = TypeVar("_Result")
_logger = logging.getLogger("evoframe")

# In multiply-adds, what repays waking a thread, and what repays a further share for a thread or a process.
_LEAST_WORK_FOR_A_THREAD, _LEAST_WORK_FOR_A_SHARE = 2e6, 5e7
_LEAST_SECONDS_FOR_A_SHARE = 0.005
# Several shares for each worker even out unequal costs.
_SHARES_FOR_A_WORKER = 8
# Too many shares cost less than too few would.
_UNKNOWN_EXECUTOR_SIZE = 64


class Crew(Protocol):
    lost: int

    @property
    def size(self) -> int: ...

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], report: Report = None) -> list[Any]: ...

    def close(self) -> None: ...


@dataclass
class _Shares(Sequence[tuple[Genomes, Array]]):
    """Genomes with their seeds. A share is cut by whoever works on it."""

    genomes: Genomes
    seeds: Array
    cuts: Sequence[int]

    def __len__(self) -> int:
        return len(self.cuts) - 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index := range(len(self))[index], range):
            return [self[each] for each in index]
        first, end = self.cuts[index], self.cuts[index + 1]
        return self.genomes if len(self) == 1 else self.genomes.take(np.arange(first, end)), self.seeds[first:end]


class Workers:
    """Runs a job on each share of a population, through the toolbox's `map`."""

    def __init__(self, task: Task, toolbox: Toolbox, count: Any, executor: Any, timeout: Any) -> None:
        count, timeout = checked("workers", count, Count | None), checked("timeout", timeout, Positive | None)
        self._task, self._toolbox = task, weakref.proxy(toolbox)
        self._seconds: dict[str, float] = {}  # that each kind of job took the last time
        self._here = executor is None and timeout is None and count in (None, 1)
        self._crew: Crew = (
            Threads(count or numba.config.NUMBA_NUM_THREADS) if self._here else hire(task, count, executor, timeout)
        )

    def spread(
        self,
        job: Callable[[Task, Genomes, Array], _Result],
        genomes: Genomes,
        seeds: Array,
        work: float | None,
        instead: Callable[[Genomes], _Result] | None,
    ) -> list[_Result]:
        kind = getattr(getattr(job, "func", job), "__name__", "")
        run = partial(_run_share, job, self._task)
        shares = _Shares(genomes, seeds, self._cuts(len(genomes), work, kind))
        if self._here:
            return list(self._toolbox.map(run, shares))
        started, results = time.monotonic(), list(self._toolbox.map(run, shares))
        self._seconds[kind] = time.monotonic() - started
        found: list[_Result] = []
        for index, result in enumerate(results):
            found += self._one_by_one(run, shares[index], result, instead) if isinstance(result, Lost) else [result]
        return found

    @property
    def shares_memory(self) -> bool:
        """Whether the work goes to the run's own threads, and through no `map` of the user's."""
        return self._here and getattr(self._toolbox.map, "func", None) == self.map

    def spread_rows(self, job: Callable[[range], _Result], count: int, work: float | None) -> list[_Result]:
        if not self.shares_memory:
            return [job(range(count))]
        return self._crew.map(job, list(starmap(range, pairwise(self._cuts(count, work, "")))))

    def map(self, function: Callable[[Any], _Result], items: Iterable[Any]) -> list[_Result]:
        """`function` of each item, in order."""
        return self._crew.map(function, items if isinstance(items, _Shares) else list(items))

    def take_lost(self) -> int:
        """How many evaluations have been lost since the last call."""
        lost, self._crew.lost = self._crew.lost, 0
        return lost

    def close(self) -> None:
        """Let all threads and processes go. They start again if they are needed."""
        self._crew.close()

    def drop(self) -> None:
        """`close`, for the garbage collector, which may run on a thread that closing has to wait for."""
        if self._here or threading.current_thread() is threading.main_thread():
            self.close()
        else:
            threading.Thread(target=self.close).start()

    def _cuts(self, count: int, work: float | None, kind: str) -> list[int]:
        """The first row of each share, and the end."""
        size = self._crew.size
        if size == 1 or (work is None and self._here):
            return [0, count]
        if work is None:
            seconds = 0 if self._task.batched else self._seconds.get(kind, 1e9)
            n_worthwhile = size * max(1, int(seconds / _LEAST_SECONDS_FOR_A_SHARE))
        else:
            n_workers = max(1, int(min(size, work / _LEAST_WORK_FOR_A_THREAD))) if self._here else size
            n_each = int(work / size / _LEAST_WORK_FOR_A_SHARE)
            n_worthwhile = n_workers * min(max(1, n_each), _SHARES_FOR_A_WORKER)
        # Genomes cost anything. Shares that shrink let all workers finish together.
        cuts, least = [0], -(-count // n_worthwhile)
        while left := count - cuts[-1]:
            cuts.append(min(count, cuts[-1] + max(least, left // (2 * size))))
        return cuts

    def _one_by_one(
        self, run: Any, share: tuple[Genomes, Array], lost: Lost, instead: Callable[[Genomes], _Result] | None
    ) -> Iterator[_Result]:
        genomes, seeds = share
        singles, results = _Shares(genomes, seeds, range(len(genomes) + 1)), list[Any]([lost])
        if len(genomes) > 1 or not lost.retried:
            _logger.warning("The worker of %d genomes %s. Each is tried again by itself.", len(genomes), lost.cause)
            results = list(self._toolbox.map(run, singles))
        for (single, _), result in zip(singles, results, strict=True):
            if isinstance(result, Lost):
                if instead is None:
                    raise EvoframeError(f"A plugin's job cannot be done for one genome: its worker {result.cause}.")
                _logger.warning("A genome's training or evaluation is lost: its worker %s.", result.cause)
                self._crew.lost, result = self._crew.lost + 1, instead(single)
            yield result


def hire(task: Any, count: int | None, executor: Any, timeout: float | None) -> Crew:
    """Each kind is imported only when it is needed, which takes a while."""
    if executor is None:
        from evoframe.workers.pool import Pool

        return Pool(count or 1, task, timeout)
    if timeout is not None:
        raise EvoframeError(
            "timeout needs the run's own pool, whose workers it can end. Leave out executor or timeout."
        )
    if isinstance(executor, Executor):
        from evoframe.workers.executors import Borrowed

        size: int = count or getattr(executor, "_max_workers", None) or _UNKNOWN_EXECUTOR_SIZE
        return Threads(size, executor) if type(executor) is ThreadPoolExecutor else Borrowed(executor, size, task)
    if hasattr(executor, "get_executor"):
        from evoframe.workers.dask import Cluster

        return Cluster(executor, count, task)
    raise EvoframeError(f"executor must be a concurrent.futures.Executor or a Dask Client, not {executor!r}.")


def _run_share(job: Callable[..., _Result], task: Task, share: tuple[Genomes, Array]) -> _Result:
    return job(task, *share)
