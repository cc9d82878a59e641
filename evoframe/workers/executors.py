"""An executor of the user's, whose workers may be anywhere. The run neither starts nor stops them."""

import os
import socket
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from typing import Any

from evoframe.errors import EvoframeError
from evoframe.workers.packing import Lost, Outcome, Report, outcome_of, pack, unpack

# In a worker: the tasks of the latest runs, packed until they are first needed.
_MOST_TASKS = 8
_tasks: dict[str, Any] = {}
_lock = threading.Lock()


class Borrowed:
    """An executor cannot address its workers. So one that lacks the task says so, and that job is sent with it."""

    lost = 0

    def __init__(self, executor: Any, size: int, task: Any) -> None:
        self._executor, self._size, self._task, self._token = executor, size, task, f"evoframe-{uuid.uuid4().hex}"

    @property
    def size(self) -> int:
        return self._size

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], report: Report = None) -> list[Any]:
        packed, results = pack(function, self._task), dict[int, Any]()
        running: dict[Future[Any], tuple[int, str | None]] = {}
        parked: list[int] = []

        def submit(index: int, lacking: str | None = None) -> None:
            arguments = packed, pack(items[index], self._task), pack(self._task) if lacking else None
            running[self._submit(_do_job, self._token, *arguments)] = index, lacking

        try:
            for index in range(len(items)):
                submit(index)
            while running:
                for future in self._finished(list(running)):
                    (index, carried), answer = running.pop(future), self._answer(future)
                    while carried and parked:
                        submit(parked.pop(0))
                    if not isinstance(answer, str):
                        results[index] = answer if isinstance(answer, Lost) else answer.result()
                        if report and not isinstance(answer, Lost):  # A loss may be another job's fault.
                            report(index, results[index])
                    elif any(answer == lacking for _, lacking in running.values()):
                        parked.append(index)  # The task is on its way to that worker.
                    else:
                        submit(index, lacking=answer)
        except (BrokenExecutor, CancelledError) as error:
            raise EvoframeError(
                f"The executor is broken or has been closed: {error!r}. "
                "The run can still be saved. workers=n and Dask both survive the loss of a worker."
            ) from error
        finally:
            for future in running:
                future.cancel()
        return [results[index] for index in range(len(items))]

    def close(self) -> None:
        pass

    def _submit(self, *call: Any) -> Any:
        return self._executor.submit(*call)

    def _finished(self, futures: list[Any]) -> Iterable[Any]:
        return wait(futures, return_when=FIRST_COMPLETED).done

    def _answer(self, future: Future[Any]) -> Outcome | Lost | str:
        return future.result()


def keep_task(token: str, packed: bytes) -> None:
    with _lock:
        _tasks.setdefault(token, packed)
        if len(_tasks) > _MOST_TASKS:
            del _tasks[next(iter(_tasks))]


def forget_task(token: str) -> None:
    with _lock:
        _tasks.pop(token, None)


def _do_job(token: str, function: bytes, item: bytes, packed_task: bytes | None) -> Outcome | str:
    """The outcome, or this worker's name if it lacks the task."""
    if packed_task is not None:
        keep_task(token, packed_task)
    if (kept := _tasks.get(token, packed_task)) is None:
        return f"{socket.gethostname()} {os.getpid()}"

    def call() -> Any:
        task = kept
        if isinstance(task, bytes):
            task = _tasks[token] = unpack(task)
        return unpack(function, task)(unpack(item, task))

    return outcome_of(call)
