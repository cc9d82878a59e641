"""Threads: the run's own, or those of the user's executor."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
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
        if self._borrowed is None and min(self.size, len(items)) < 2:
            return list(map(function, items))
        cancelled = threading.Event()
        try:
            if self._borrowed is not None:
                return list(self._borrowed.map(partial(until, cancelled, function), items))
            return self._join_in(function, items, cancelled)
        finally:
            cancelled.set()

    def close(self) -> None:
        if self._own is not None:
            self._own.shutdown(wait=False, cancel_futures=True)
            self._own = None

    def _join_in(self, function: Callable[[Any], Any], items: Sequence[Any], cancelled: threading.Event) -> Any:
        """This thread works too, since waking it after each item would hold up the others."""
        results, places = list[Any]([None] * len(items)), iter(range(len(items)))

        def work(places: Iterator[int]) -> None:
            try:
                for place in places:
                    results[place] = function(items[place])
            finally:
                deque(places, maxlen=0)  # After an error, nobody begins another.

        self._own = self._own or ThreadPoolExecutor(self.size - 1, "evoframe")
        others = [self._own.submit(until, cancelled, work, places) for _ in range(min(self.size, len(items)) - 1)]
        work(places)
        for other in others:
            other.result()
        return results


def _reporting(function: Callable[[Any], Any], report: Any, lock: threading.Lock, numbered: tuple[int, Any]) -> Any:
    result = function(numbered[1])
    with lock:
        report(numbered[0], result)
    return result
