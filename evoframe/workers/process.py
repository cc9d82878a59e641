"""One of a pool's processes: how it starts, works and ends."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from multiprocessing import spawn
from multiprocessing.context import SpawnProcess
from typing import Any, cast

from evoframe.workers.journal import Journal
from evoframe.workers.logs import LogSettings, Relay
from evoframe.workers.packing import Outcome, outcome_of, unpack

_starting = threading.Lock()


class WorkerProcess(SpawnProcess):
    """It is never forked, because the parent has threads. It leads a process group, which ends with it."""

    def __init__(self, packed_task: Any, timed: bool, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._packed_task, self._timed, self.journal = packed_task, timed, Journal()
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

    def call(self, function: bytes, item: bytes, log_settings: LogSettings) -> Any:
        if function != self._function[0]:  # All the shares of a population have the same.
            self._function = function, unpack(function, self._task)
        argument = unpack(item, self._task)
        self._relay.follow(log_settings)
        try:
            return self._function[1](argument)
        finally:
            for stream in filter(None, (sys.stdout, sys.stderr)):  # It will be killed, not asked to leave.
                stream.flush()


def do_job(number: int, known: dict[int, float], *arguments: Any) -> Outcome:
    worker = cast(WorkerProcess, multiprocessing.current_process())
    with worker.journal.keeping(number, known):
        return outcome_of(lambda: worker.call(*arguments))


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
