"""A run's pool of processes. The task travels to each worker once; jobs travel by cloudpickle."""

import io
import multiprocessing
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle

from evoframe.errors import EvoframeError

_worker_task: Any = None


class Pool:
    """Starts on first use, and again after `close`."""

    def __init__(self, size: int, task: Any) -> None:
        self._size, self._task = size, task
        self._processes: Any = None

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        self._processes = self._processes or self._start()
        packed = _pack(function, self._task)
        futures = [self._processes.schedule(_call, (packed, item)) for item in items]
        try:
            return [future.result() for future in futures]
        except BaseException:
            self.close()  # Nobody wants the other results.
            raise

    def close(self) -> None:
        if self._processes is not None:
            self._processes.stop()
            self._processes.join()
            self._processes = None

    def _start(self) -> Any:
        from pebble import ProcessPool

        # Never fork: this process has threads.
        context = multiprocessing.get_context("spawn")
        task = _pack(self._task, resident=self)
        return ProcessPool(self._size, initializer=_start_worker, initargs=[task], context=context)


def _pack(value: Any, resident: Any) -> bytes:
    """Pickle `value`, with only a mention of `resident`, which the workers have already."""

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> str | None:
            return "task" if part is resident else None

    packed = io.BytesIO()
    try:
        Packer(packed).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise EvoframeError(
            f"The task or the trainer cannot be sent to worker processes: {error}. "
            "Make that object inside the function, or leave workers unset."
        ) from error
    return packed.getvalue()


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, _: Any) -> Any:
        return _worker_task


def _start_worker(packed_task: bytes) -> None:
    global _worker_task
    from threadpoolctl import threadpool_limits

    _worker_task = pickle.loads(packed_task)
    threadpool_limits(1)  # Otherwise every worker's BLAS claims every core.


def _call(packed_function: bytes, item: Any) -> Any:
    return _Unpacker(io.BytesIO(packed_function)).load()(item)
