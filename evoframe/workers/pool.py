"""A run's pool of processes. Pebble hands out the jobs and replaces workers. This watches over them."""

import logging
import math
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from multiprocessing.context import SpawnContext
from multiprocessing.sharedctypes import RawArray
from queue import Empty, SimpleQueue
from typing import Any, cast

from pebble import ProcessPool

from evoframe.errors import EvoframeError
from evoframe.workers.claims import MOST_CLAIMS, Claims
from evoframe.workers.logs import deliver, log_settings
from evoframe.workers.packing import Lost, Report, pack
from evoframe.workers.process import Job, WorkerProcess, do_job

_logger = logging.getLogger("evoframe")

_SECONDS_BETWEEN_LOOKS, _SECONDS_FOR_LAST_RECORDS = 0.05, 60
_MOST_FRUITLESS_RESTARTS = 4
# A job costs about as much as sending this many bytes.
_BYTES_FOR_A_JOB = 2**19


class _Context(SpawnContext):
    """Keeps hold of the processes that Pebble makes."""

    def __init__(self, task: Any, timed: bool, claims: Claims) -> None:
        packed = pack(task)
        # In shared memory, since starting a process with large arguments blocks for ever if that process dies.
        self._task, self._timed, self._claims = RawArray("B", len(packed)), timed, claims
        memoryview(self._task).cast("B")[:] = packed
        self.processes: list[WorkerProcess] = []

    def Process(self, **arguments: Any) -> WorkerProcess:  # type: ignore[override]
        self.processes.append(process := WorkerProcess(self._task, self._timed, self._claims, **arguments))
        return process


class Pool:
    """Starts on first use, and again after `close`. `lost` counts evaluations."""

    def __init__(self, size: int, task: Any, timeout: float | None) -> None:
        self.size, self.lost, self._task, self._timeout = size, 0, task, timeout or math.inf
        self._pebble: Any = None
        self._processes: list[WorkerProcess] = []
        self._numbers, self._restarts, self._claims = count(1), 0, Claims()
        self._waiting: dict[int, Job] = {}
        self._results: dict[int, Any] = {}
        self._finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], report: Report = None) -> list[Any]:
        packed, settings = pack(function, self._task), log_settings()
        hands = self._deal(items, singly=report is not None)
        jobs = {(number := next(self._numbers)): Job(number, packed, *hand, settings) for hand in hands}
        try:
            self._restarts = 0
            self._look()
            self._waiting.update(jobs)
            self._submit(*jobs)
            self._wait(report)
            return [self._results.pop(index) for index in range(len(items))]
        except BaseException:
            self.close()  # Nobody wants the other results.
            self._waiting, self._results = {}, {}
            raise

    def close(self) -> None:
        if self._pebble is not None:
            pebble, self._pebble = self._pebble, None
            pebble.stop()
            for process in list(self._processes):
                process.end()
            pebble.join()
            while self._processes:
                self._bury(self._processes[0])

    def _deal(self, items: Sequence[Any], singly: bool) -> list[tuple[bytes, int]]:
        """Every worker gets all the items and claims them one by one, unless a job for each item costs less."""
        self._claims.clear(0)
        if (
            not singly
            and 1 < len(items) <= MOST_CLAIMS
            and len(whole := pack(items, self._task)) <= _BYTES_FOR_A_JOB
        ):
            self._claims.clear(len(items))
            return [(whole, 0)] * min(self.size, len(items))
        return [(pack([item], self._task), index) for index, item in enumerate(items)]

    def _submit(self, *numbers: int) -> None:
        if self._pebble is None:
            context: Any = _Context(self._task, self._timeout < math.inf, self._claims)
            self._pebble, self._processes = ProcessPool(self.size, context=context), context.processes
        for number in numbers:
            job, finished = self._waiting[number], self._finished
            with suppress(RuntimeError):  # The pool has just broken, which the next look mends.
                future = self._pebble.schedule(do_job, (job,))
                future.add_done_callback(lambda done, number=number, put=finished.put: put((number, done)))

    def _wait(self, report: Report) -> None:
        next_look, n_reported = time.monotonic() + _SECONDS_BETWEEN_LOOKS, 0
        while self._waiting:
            try:
                number, future = self._finished.get(timeout=_SECONDS_BETWEEN_LOOKS)
            except Empty:
                pass
            else:  # A future fails only if a worker died, about which its journal says more.
                if future.exception() is None and number in self._waiting:
                    job, self._restarts = self._waiting.pop(number), 0
                    self._results |= future.result().result()
                    if self._claims.any_free:  # Its journal was filling up.
                        number = next(self._numbers)
                        self._waiting[number] = replace(job, number=number, known={}, given_up=set())
                        self._submit(number)
            if not self._waiting or time.monotonic() >= next_look:
                self._look()
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            if report:
                for index in islice(self._results, n_reported, None):
                    report(index, self._results[index])
                n_reported = len(self._results)

    def _look(self) -> None:
        """Pass on log records, end workers that are overdue, and make up for those that have died."""
        fault = None if self._pebble is None or self._pebble.active else "The pool broke"
        for process in [process for process in self._processes if process.pid is not None]:
            # A worker that is stuck may log without end, and must not keep its own time-out from being seen.
            deliver(process.logs, _SECONDS_BETWEEN_LOOKS if process.journal.job else _SECONDS_FOR_LAST_RECORDS)
            if (overdue := process.journal.seconds > self._timeout) or process.exitcode is not None:
                cause = f"passed the time-out of {self._timeout:g} s" if overdue else _death_of(process)
                self._bury(process)
                if process.journal.job in self._waiting and process.journal.item is not None:
                    self._make_up_for(process, cause)
                else:  # It may have held the lock on Pebble's pipes, for which the others would wait in vain.
                    fault = f"A worker {cause} between jobs"
        if fault:
            self._restart(fault)

    def _bury(self, process: WorkerProcess) -> None:
        process.end()
        if process.pid is not None:
            process.join()
            self._claims.unlock()
        deliver(process.logs)
        process.logs.close()
        self._processes.remove(process)
        if job := self._waiting.get(process.journal.job):
            job.known = job.known | process.journal.scores

    def _make_up_for(self, process: WorkerProcess, cause: str) -> None:
        journal, self._restarts = process.journal, 0
        job, item = self._waiting[journal.job], cast(int, journal.item)
        if journal.evaluation is None:
            self._results[job.first + item] = Lost(cause)
            job.given_up = job.given_up | {item}
            job.known = {place: score for place, score in job.known.items() if place < journal.count_before_item}
        else:
            self.lost += 1
            _logger.warning("An evaluation is lost, and ranks last: its worker %s.", cause)
            job.known = job.known | {journal.evaluation: math.nan}
        self._submit(job.number)

    def _restart(self, fault: str) -> None:
        self._restarts += 1
        if self._restarts > _MOST_FRUITLESS_RESTARTS:
            raise EvoframeError(f"The pool gets no work done. {fault}, {self._restarts} times in a row.")
        _logger.warning("%s. The pool starts again, and nothing is lost.", fault)
        self.close()
        self._submit(*self._waiting)


def _death_of(process: WorkerProcess) -> str:
    code = process.exitcode or 0
    return f"was ended by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
