"""Where evaluation and training run: here, on threads, or in a pool of processes."""

import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numba
from deap.base import Toolbox

from evoframe.genomes import Genomes
from evoframe.kernels import Array
from evoframe.pool import Pool
from evoframe.tasks.base import Task

_Result = TypeVar("_Result")

# Handing a share to a thread costs about as much as this many multiply-adds take, a few times over.
_LEAST_WORK_FOR_A_THREAD = 2e6
# Several shares for each worker even out unequal costs.
_SHARES_FOR_A_WORKER = 8


class Workers:
    """Cuts a population into shares, and runs a job on each through the toolbox's `map`."""

    def __init__(self, count: int | None, task: Task, toolbox: Toolbox) -> None:
        self._task, self._toolbox = task, weakref.proxy(toolbox)
        self._count: int = count or numba.config.NUMBA_NUM_THREADS
        self._pool = Pool(count, task) if count and count > 1 else None
        self._threads: ThreadPoolExecutor | None = None

    def spread(
        self,
        job: Callable[[Task, Genomes, Array], _Result],
        genomes: Genomes,
        seeds: Array,
        work: float | None,
    ) -> list[_Result]:
        n_shares = min(len(genomes), self._count * _SHARES_FOR_A_WORKER) if self._count > 1 else 1
        if self._pool is None:
            n_shares = min(n_shares, int((work or 0) / _LEAST_WORK_FOR_A_THREAD))
        shares = [(genomes, seeds)]
        if n_shares > 1:
            cuts = pairwise(len(genomes) * share // n_shares for share in range(n_shares + 1))
            shares = [(genomes.take(range(first, end)), seeds[first:end]) for first, end in cuts]
        return list(self._toolbox.map(partial(_run_share, job, self._task), shares))

    def map(self, function: Callable[[Any], _Result], items: Iterable[Any]) -> list[_Result]:
        """`function` of each item, in order: in the pool if there is one, or else on threads."""
        items = list(items)
        if self._pool is not None:
            return self._pool.map(function, items)
        if len(items) == 1 or self._count == 1:
            return list(map(function, items))
        self._threads = self._threads or ThreadPoolExecutor(self._count, "evoframe")
        return list(self._threads.map(function, items))

    def close(self) -> None:
        """Let all threads and processes go. They start again if they are needed."""
        if self._pool is not None:
            self._pool.close()
        if self._threads is not None:
            self._threads.shutdown(wait=False, cancel_futures=True)
            self._threads = None


def _run_share(job: Callable[..., _Result], task: Task, share: tuple[Genomes, Array]) -> _Result:
    return job(task, *share)
