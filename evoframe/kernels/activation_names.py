"""The names of activations, built in or registered, and the numbers that stand for them in genes."""

import math
import pickle
import threading
import zlib
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import cloudpickle
import numba

from evoframe.errors import EvoframeError, suggest
from evoframe.kernels.activations import ACTIVATIONS
from evoframe.kernels.registered import MOST_REGISTERED, TABLE
from evoframe.plugin_settings import Among, brief

_Function: TypeAlias = Callable[[float], float]


class _Registered(NamedTuple):
    number: int
    packed: bytes  # for workers


_registered: dict[str, _Registered] = {}
_compiled: list[Any] = []  # Never freed: a kernel on another thread may be inside one that is being replaced.
_lock = threading.Lock()


def activation_names() -> tuple[str, ...]:
    return (*ACTIVATIONS, *_registered)


Activation: TypeAlias = Annotated[str, Among(activation_names)]


def activation_number(name: Any) -> int:
    if name in ACTIVATIONS:
        return ACTIVATIONS.index(name)
    if isinstance(name, str) and name in _registered:
        return _registered[name].number
    raise EvoframeError(
        f"an activation must be built in or registered with ef.register_activation, not {brief(name)}. "
        + suggest(str(name)[:40], activation_names())
    )


def activation_name(number: int) -> str:
    if 0 <= number < len(ACTIVATIONS):
        return ACTIVATIONS[number]
    for name, each in _registered.items():
        if each.number == number:
            return name
    raise EvoframeError("The network has an activation that is not registered here. Call ef.register_activation.")


def register_activation(name: str, function: _Function, derivative: _Function | None = None) -> None:
    """Make `name` usable wherever an activation is named, in this process and its runs' workers.

    Both functions take a node's sum and return a number, in Python that numba can compile. Without a `derivative`,
    gradient trainers get a central difference. Register it again before loading a network that uses it.
    """
    if not isinstance(name, str) or not name or name in (*ACTIVATIONS, "softmax"):
        raise EvoframeError(f"An activation needs a name of its own, other than the built-in ones, not {name!r}.")
    functions = [getattr(each, "py_func", each) for each in (function, derivative)]
    _install(name, cloudpickle.dumps(functions), *functions)


def export_activations() -> dict[str, bytes]:
    return {name: each.packed for name, each in _registered.items()}


def import_activations(exported: dict[str, bytes]) -> None:
    for name, packed in exported.items():
        if name not in _registered or _registered[name].packed != packed:
            _install(name, packed, *pickle.loads(packed))


def _install(name: str, packed: bytes, function: Any, derivative: Any) -> None:
    try:
        exact = _compile(function)
        compiled = [_for_kernels(exact), _for_kernels(_compile(derivative or _central_difference(exact)))]
    except (numba.NumbaError, TypeError) as error:
        raise EvoframeError(
            f"numba cannot compile the activation {name!r} as a function of a number: {error}"
        ) from None
    # The number follows from the name, so that it is the same in every process.
    number = zlib.crc32(name.encode()) % 2**30 + 2**30
    with _lock:
        others = [each.number for other, each in _registered.items() if other != name]
        if number in others or len(others) == MOST_REGISTERED:
            raise EvoframeError(f"There is no room for {name!r}. Choose another name, or register fewer.")
        _registered[name] = _Registered(number, packed)
        _compiled.extend(compiled)
        TABLE[list(_registered).index(name)] = number, *(each.address for each in compiled)


def _compile(function: Any) -> Any:
    # The wrapper lets it be a function that numba only knows, such as math.erf.
    inner = numba.njit(error_model="numpy")(function) if hasattr(function, "__code__") else function
    return numba.njit("float64(float64)", error_model="numpy")(lambda x: inner(x))


def _for_kernels(function: Any) -> Any:
    return numba.cfunc("float32(float32)")(lambda x: function(x))


def _central_difference(function: _Function) -> _Function:
    def slope(x: float) -> float:
        step = 1e-6 * (1 + math.fabs(x))
        return (function(x + step) - function(x - step)) / (2 * step)

    return slope
