"""What travels between processes. It goes by cloudpickle, with only a mention of the task, which travels once."""

import io
import marshal
import pickle
import traceback
from collections.abc import Callable
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

import cloudpickle

from evoframe.errors import EvoframeError
from evoframe.kernels.activation_names import export_activations, import_activations

# For long items: it is told each one's index and result as soon as that is known.
Report: TypeAlias = Callable[[int, Any], None] | None


class Lost(NamedTuple):
    """In the place of a result whose worker ended outside any evaluation."""

    cause: str
    retried: bool = False


class Outcome(NamedTuple):
    """A packed result, or a packed exception with its traceback."""

    packed: bytes
    trace: str | None = None

    def result(self) -> Any:
        value = pickle.loads(self.packed)
        if self.trace is None:
            return value
        value.add_note(f"In a worker process:\n{self.trace}")
        raise value


def pack(value: Any, task: Any = None) -> bytes:
    packed = io.BytesIO()
    try:
        pickle.dump(export_activations(), packed)
        _Packer(packed, task).dump(value)
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise EvoframeError(
            f"The task or the trainer cannot be sent to worker processes: {error}. "
            "Make that object inside the function, or leave workers, executor and timeout unset."
        ) from error
    return packed.getvalue()


def unpack(packed: Any, task: Any = None) -> Any:
    import_activations(pickle.load(file := io.BytesIO(packed)))
    unpacker = _Unpacker(file)
    unpacker.task = task
    return unpacker.load()


def outcome_of(call: Callable[[], Any]) -> Outcome:
    try:
        return Outcome(cloudpickle.dumps(call()))
    except BaseException as error:
        return Outcome(_pack_error(error), traceback.format_exc())


def _pack_error(error: BaseException) -> bytes:
    try:
        pickle.loads(packed := cloudpickle.dumps(error))
    except Exception:  # For one, an exception whose constructor takes two arguments cannot be rebuilt.
        return pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))
    return packed


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, task: Any) -> None:
        super().__init__(file)
        self._task = task

    def persistent_id(self, part: Any) -> str | None:
        return "task" if part is self._task and part is not None else None

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, CodeType):  # cloudpickle would drop the file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(part),)
        return super().reducer_override(part)


class _Unpacker(pickle.Unpickler):
    task: Any

    def persistent_load(self, _: Any) -> Any:
        return self.task
