"""Threads: the run's own, or those of the user's executor."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from evoframe.kernels.pausing import until
from evoframe.workers.packing import Report


class Threads:
    lost = 0

    def __init__(self, size: int, borrowed: ThreadPoolExecutor | None = None) -> None:
        self.size, self._borrowed = size, borrowed
        self._own: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], report: Report = None) -> list[Any]:
        if report:
            return self.map(partial(_reporting, function, report, threading.Lock()), list(enumerate(items)))
        executor, cancelled = self._borrowed, threading.Event() if self._borrowed or len(items) > 1 else None
        if cancelled is None or (executor is None and self.size == 1):
            return list(map(function, items))
        if executor is None:
            executor = self._own = self._own or ThreadPoolExecutor(self.size, "evoframe")
        try:
            return list(executor.map(partial(until, cancelled, function), items))
        finally:
            cancelled.set()

    def close(self) -> None:
        if self._own is not None:
            self._own.shutdown(wait=False, cancel_futures=True)
            self._own = None


def _reporting(function: Callable[[Any], Any], report: Any, lock: threading.Lock, numbered: tuple[int, Any]) -> Any:
    result = function(numbered[1])
    with lock:
        report(numbered[0], result)
    return result
