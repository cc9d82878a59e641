"""A Dask cluster. Its scheduler gives the task to every worker, also to those that join later."""

import logging
import random
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, wait

from evoframe.workers.executors import Borrowed, forget_task, keep_task
from evoframe.workers.packing import Lost, Outcome, Report, pack

_SECONDS_OF_SILENCE = 30

# Dask draws from the global state when it weighs a job or fetches a result, and a run must leave that alone.
for _module in ("dask.sizeof", "distributed.utils_comm"):
    vars(import_module(_module))["random"] = random.Random()


class Cluster(Borrowed):
    def __init__(self, client: Client, size: int | None, task: Any) -> None:
        # The futures of `client.get_executor()` never end if a result is lost with its worker and then fails.
        super().__init__(client, size or 0, task)
        self._delivered = False

    @property
    def size(self) -> int:
        return self._size or max(2, sum(self._executor.nthreads().values()))  # Its workers may still be queued.

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], report: Report = None) -> list[Any]:
        if not self._delivered:
            self._executor.register_plugin(_Delivery(self._token, pack(self._task)))
            self._delivered = True
        results = super().map(function, items, report)
        # Dask also blames the jobs that waited on a worker when it died. Run alone, only the guilty fail.
        if len(suspects := [index for index, result in enumerate(results) if isinstance(result, Lost)]) > 1:
            for index in suspects:
                (results[index],) = super().map(function, [items[index]])
        if report:
            for index in suspects:
                report(index, results[index])
        return results

    def close(self) -> None:
        if self._delivered and self._executor.status == "running":
            self._executor.unregister_worker_plugin(self._token)
        self._delivered = False

    def _submit(self, *call: Any) -> Any:
        return self._executor.submit(*call, pure=False)  # Or Dask would merge equal jobs.

    def _finished(self, futures: list[Any]) -> Iterable[Any]:
        with suppress(TimeoutError):
            return wait(futures, _SECONDS_OF_SILENCE, "FIRST_COMPLETED").done
        if not self._executor.nthreads():
            logging.getLogger("evoframe").warning("The Dask cluster has no workers. The run waits for one.")
        return ()

    def _answer(self, future: Future[Any]) -> Outcome | Lost | str:
        try:
            return future.result()
        except KilledWorker:  # Dask gives a lost worker's jobs to others, until one has cost several.
            return Lost("died each time", retried=True)


class _Delivery(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, token: str, packed_task: bytes) -> None:
        self.name, self._packed_task = token, packed_task

    def setup(self, worker: Any) -> None:
        keep_task(self.name, self._packed_task)

    def teardown(self, worker: Any) -> None:
        forget_task(self.name)
