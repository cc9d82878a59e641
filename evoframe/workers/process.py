"""One of a pool's processes: how it starts, works and ends."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from multiprocessing import spawn
from multiprocessing.context import SpawnProcess
from typing import Any, cast

from evoframe.workers.claims import Claims
from evoframe.workers.journal import Journal
from evoframe.workers.logs import LogSettings, Relay
from evoframe.workers.packing import Outcome, outcome_of, unpack

_starting = threading.Lock()


@dataclass
class Job:
    """A packed function, and packed items that stand from `first` on among those of a `map`."""

    number: int
    function: bytes
    items: bytes
    first: int
    log_settings: LogSettings
    # From earlier tries: the scores, and the items at which a worker died outside any evaluation.
    known: dict[int, float] = field(default_factory=dict)
    given_up: set[int] = field(default_factory=set)


class WorkerProcess(SpawnProcess):
    """It is never forked, because the parent has threads. It leads a process group, which ends with it."""

    def __init__(self, packed_task: Any, timed: bool, claims: Claims, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._packed_task, self._timed, self._claims, self.journal = packed_task, timed, claims, Journal()
        self._function: tuple[bytes, Any] = b"", None
        self.logs, self._log_outlet = multiprocessing.Pipe(duplex=False)

    def start(self) -> None:
        if sys.platform != "win32":  # Inherited, so that Ctrl-C cannot catch it before it has its own group.
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with _without_main():
                super().start()
        finally:
            self._log_outlet.close()
            if sys.platform != "win32":
                signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def end(self) -> None:
        """At once, whatever it is doing, and with any processes that it has started."""
        if self.pid is not None:
            self.kill()
            _kill_group(self.pid)

    def run(self) -> None:
        _end_with_parent()
        self.logs.close()
        self._relay = Relay(self._log_outlet)
        self._relay.follow({})
        if self._timed:
            self.journal.excuse_loading()
        super().run()

    @cached_property
    def _task(self) -> Any:
        from threadpoolctl import threadpool_limits

        _take_sigint()
        task = unpack(self._packed_task)
        threadpool_limits(1)  # Otherwise every worker's BLAS claims every core.
        os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
        return task

    def work_on(self, job: Job) -> dict[int, Any]:
        """The results of the items that it gets to first."""
        if job.function != self._function[0]:
            self._function = job.function, unpack(job.function, self._task)
        items, results = unpack(job.items, self._task), {}
        self._relay.follow(job.log_settings)
        claimed = self._claims.take(job.number, len(items), self.journal.has_room) if len(items) > 1 else [0]
        for index in claimed:
            if index not in job.given_up:
                self.journal.begin(index)
                try:
                    results[job.first + index] = self._function[1](items[index])
                finally:
                    for stream in filter(None, (sys.stdout, sys.stderr)):  # It will be killed, not asked to leave.
                        stream.flush()
        return results


def do_job(job: Job) -> Outcome:
    worker = cast(WorkerProcess, multiprocessing.current_process())
    with worker.journal.keeping(job.number, job.known):
        return outcome_of(lambda: worker.work_on(job))


@contextmanager
def _without_main() -> Iterator[None]:
    """A worker does not run the user's script again, which so needs no main guard. Its objects travel by value."""
    thread = threading.current_thread()

    def prepare(name: str) -> dict[str, Any]:
        data, ours = original(name), threading.current_thread() is thread
        return {key: value for key, value in data.items() if not (ours and key.startswith("init_main_from"))}

    with _starting:
        original, spawn.get_preparation_data = spawn.get_preparation_data, prepare
        try:
            yield
        finally:
            spawn.get_preparation_data = original


def _take_sigint() -> None:
    """Pebble ignores it, which a simulator that the user's code starts would inherit."""
    signal.signal(signal.SIGINT, lambda *_: None)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def _kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    if sys.platform != "win32":
        os.setpgrp()
    if sys.platform == "linux":
        import fcntl

        # The kernel kills the group when the parent's pipe closes. A thread would need the GIL for that.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        parent.join()
        _kill_group(os.getpid())
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
