"""Lines of text that change when a task or an algorithm does, and are the same in every process.

Pickles and reprs are not: they hold addresses, paths and line numbers, or leave data out.
"""

import dataclasses
import hashlib
import os
import sys
import sysconfig
from argparse import Namespace
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from evoframe.algorithm import Algorithm, hooks_of
from evoframe.network import Network
from evoframe.tasks.base import Task

_OURS = ("evoframe", "evoframe_plugins")
_TASK_FIELDS = "name fitness_name n_inputs n_outputs output_activation maximize noisy memory threshold fingerprint"
_LONGEST_VALUE, _DEEPEST = 60, 40


def task_identity(task: Task) -> list[str]:
    parts = {name: getattr(task, name) for name in _TASK_FIELDS.split()} | {"softmax": task.coding.softmax}
    # The fingerprints of our own tasks cover all but the user's function.
    is_ours = _package(type(task)) in _OURS
    parts["code"] = (getattr(task, "_fitness", None) or getattr(task, "_make", None)) if is_ours else task
    return [f"{name}={_Describer().short(value)}" for name, value in parts.items()]


def algorithm_identity(algorithm: Algorithm) -> list[str]:
    """Observers cannot change a result, and are left out."""
    plugins = [plugin for plugin in algorithm if set(hooks_of(plugin)) != {"observe"}]
    return [f"size={algorithm.size}", *(_Describer().whole(plugin) for plugin in plugins)]


class _Describer:
    """Follows data, and the user's own code with all that it names. Installed code is known by its name."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, str]] = {}  # It holds each value, so that no other can get its id.
        self._depth = 0

    def short(self, value: Any) -> str:
        text = self.whole(value)
        return text if len(text) <= _LONGEST_VALUE else _digest(text.encode(errors="backslashreplace"))

    def whole(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, int | float | complex | str | bytes | range | Enum):
            return repr(value)
        if id(value) not in self._seen and self._depth < _DEEPEST:
            self._seen[id(value)] = value, "..."  # in case it holds itself
            self._depth += 1
            self._seen[id(value)] = value, self._compound(value)
            self._depth -= 1
        return self._seen.get(id(value), (value, "..."))[1]

    def _compound(self, value: Any) -> str:
        match value:
            case list() | tuple() | deque():
                return f"[{', '.join(map(self.short, value))}]"
            case set() | frozenset():
                return f"{{{', '.join(sorted(map(self.short, value)))}}}"
            case os.PathLike():
                return repr(os.fspath(value))
            case ModuleType():
                return value.__name__
            case Namespace() | SimpleNamespace():
                return self.short(vars(value))
            case type():
                return self._class(value)
            case FunctionType():
                return self._function(value)
            case CodeType():
                return self.short((value.co_code, value.co_consts, value.co_names))
            case MethodType():
                return self.short((value.__func__, value.__self__))
            case partial():
                return self.short((value.func, value.args, value.keywords))
            case property():
                return self.short(value.fget)
            case Network():
                return self.short(value.describe())
            case Mapping() if _package(type(value)) in ("builtins", "collections"):
                return self.short(list(value.items()))
            case _ if hasattr(type(value), "__array__"):
                with suppress(TypeError, ValueError, RuntimeError):  # Not every tensor can become an array.
                    array = np.asarray(value)
                    content = array.tolist() if array.dtype.hasobject else _digest(array.tobytes())
                    return self.short((array.shape, content))
        return self._instance(value)

    def _instance(self, value: Any) -> str:
        kind = type(value)
        if dataclasses.is_dataclass(kind):
            fields = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
        elif _package(kind) in _OURS or not _is_installed(kind.__module__):
            state = value.__getstate__()
            fields = state if isinstance(state, dict) else {"state": state}
        else:  # A library's object may hold anything. Those of numba and functools wrap a function.
            fields = {name: getattr(value, name) for name in ("__name__", "__wrapped__") if hasattr(value, name)}
        return f"{self.whole(kind)}({', '.join(f'{name}={self.short(each)}' for name, each in fields.items())})"

    def _class(self, kind: type) -> str:
        members = [
            (name, member)
            for owner in kind.__mro__
            if not _is_installed(owner.__module__)
            for name, member in vars(owner).items()
            if not name.startswith(("__", "_abc_")) or _is_written_in(owner.__module__, member)
        ]
        return kind.__name__ + (_digest(self.short(members).encode()) if members else "")

    def _function(self, function: FunctionType) -> str:
        held = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # It is empty.
                held.append(cell.cell_contents)
        if _is_installed(function.__module__):
            return function.__qualname__ + (self.short(held) if held else "")
        names = _names(function.__code__)
        used = [_named_parts(each, names) for each in (*held, *_pick(function.__globals__, names))]
        parts = function.__code__, function.__defaults__, function.__kwdefaults__, used
        return function.__name__ + _digest(self.short(parts).encode())


def _is_written_in(module: str, member: Any) -> bool:
    """A dataclass's `__init__` is, and holds its defaults."""
    return isinstance(member, FunctionType) and member.__globals__.get("__name__") == module


def _names(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return [*code.co_names, *inner]


def _pick(members: dict[str, Any], names: list[str]) -> list[Any]:
    return [members[name] for name in names if name in members]


def _named_parts(value: Any, names: list[str]) -> Any:
    """Of the user's module or a script's arguments, only what a function names can matter to it."""
    is_own_module = isinstance(value, ModuleType) and not _is_installed(value.__name__)
    return _pick(vars(value), names) if is_own_module or isinstance(value, Namespace) else value


def _digest(data: bytes) -> str:
    return "#" + hashlib.blake2b(data, digest_size=6).hexdigest()


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


@cache
def _library_folders() -> tuple[str, ...]:
    return tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


def _is_installed(module: str | None) -> bool:
    if module in (None, "__main__"):
        return False
    package = str(module).partition(".")[0]
    file = getattr(sys.modules.get(str(module)), "__file__", None)
    if package in _OURS or file is None:
        return package in _OURS or package in sys.stdlib_module_names
    return file.startswith(_library_folders()) or f"{os.sep}site-packages{os.sep}" in file
