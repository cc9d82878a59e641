"""A run's pool of processes. Everything travels by cloudpickle, and the task goes to each worker only once."""

import io
import marshal
import pickle
import sys
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.context import SpawnContext, SpawnProcess
from types import CodeType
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
        futures = [self._processes.schedule(_call, (packed, _pack(item, self._task))) for item in items]
        try:
            return [_outcome(*future.result()) for future in futures]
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

        task = _pack(self._task, resident=self)
        return ProcessPool(self._size, initializer=_start_worker, initargs=[task], context=_Context())


class _Process(SpawnProcess):
    """Does not run the user's script again, which therefore needs no main guard. Its objects travel by value."""

    def start(self) -> None:
        main = vars(sys.modules["__main__"])
        origin: dict[str, Any] = {name: main[name] for name in ("__spec__", "__file__") if name in main}
        main.update(dict.fromkeys(origin))
        try:
            super().start()
        finally:
            main.update(origin)


class _Context(SpawnContext):
    """Never fork: this process has threads."""

    Process = _Process


def _pack(value: Any, resident: Any) -> bytes:
    """Pickle `value`, with only a mention of `resident`, which the workers have already."""

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> str | None:
            return "task" if part is resident else None

        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, CodeType):  # cloudpickle would drop the file's name, which tracebacks need.
                return marshal.loads, (marshal.dumps(part),)
            return super().reducer_override(part)

    packed = io.BytesIO()
    try:
        Packer(packed).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise EvoframeError(
            f"The task or the trainer cannot be sent to worker processes: {error}. "
            "Make that object inside the function, or leave workers unset."
        ) from error
    return packed.getvalue()


def _outcome(packed: bytes, trace: str | None) -> Any:
    value = pickle.loads(packed)
    if trace is None:
        return value
    value.add_note(f"In a worker process:\n{trace}")
    raise value


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, _: Any) -> Any:
        return _worker_task


def _start_worker(packed_task: bytes) -> None:
    global _worker_task
    from threadpoolctl import threadpool_limits

    _worker_task = pickle.loads(packed_task)
    threadpool_limits(1)  # Otherwise every worker's BLAS claims every core.


def _call(*packed: bytes) -> tuple[bytes, str | None]:
    """The packed result and None, or a packed exception and its traceback."""
    try:
        function, item = (_Unpacker(io.BytesIO(each)).load() for each in packed)
        return cloudpickle.dumps(function(item)), None
    except Exception as error:
        return _pack_error(error), traceback.format_exc()


def _pack_error(error: Exception) -> bytes:
    try:
        pickle.loads(packed := cloudpickle.dumps(error))
    except Exception:  # For one, an exception whose constructor takes two arguments cannot be rebuilt.
        return pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))
    return packed
