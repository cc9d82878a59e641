"""A Dask cluster. Its scheduler gives the task to every worker, also to those that join later."""

import logging
import random
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from importlib import import_module
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin

from evoframe.workers.executors import Borrowed, forget_task, keep_task
from evoframe.workers.packing import Lost, Outcome, pack

# Dask draws from the global state when it weighs a job or fetches a result, and a run must leave that alone.
for _module in ("dask.sizeof", "distributed.utils_comm"):
    vars(import_module(_module))["random"] = random.Random()


class Cluster(Borrowed):
    def __init__(self, client: Client, size: int | None, task: Any) -> None:
        super().__init__(client.get_executor(pure=False), size or 0, task)  # Or Dask would merge equal jobs.
        self._client, self._delivered = client, False

    @property
    def size(self) -> int:
        return self._size or max(2, sum(self._client.nthreads().values()))  # Its workers may still be queued.

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        if not self._delivered:
            self._client.register_plugin(_Delivery(self._token, pack(self._task)))
            self._delivered = True
        return super().map(function, items)

    def close(self) -> None:
        if self._delivered and self._client.status == "running":
            self._client.unregister_worker_plugin(self._token)
        self._delivered = False

    def _on_silence(self) -> None:
        if not self._client.nthreads():
            logging.getLogger("evoframe").warning("The Dask cluster has no workers. The run waits for one.")

    def _answer(self, future: Future[Any]) -> Outcome | Lost | str:
        # Dask gives a lost worker's jobs to others, and gives up on one only when it has cost several.
        return (
            Lost("died each time", retried=True)
            if isinstance(future.exception(), KilledWorker)
            else future.result()
        )


class _Delivery(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, token: str, packed_task: bytes) -> None:
        self.name, self._packed_task = token, packed_task

    def setup(self, worker: Any) -> None:
        keep_task(self.name, self._packed_task)

    def teardown(self, worker: Any) -> None:
        forget_task(self.name)
