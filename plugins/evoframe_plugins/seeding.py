"""Selectors draw from the global random states. A run must neither depend on those nor disturb them."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from deap.tools import emo, selection

# Reentrant, because a user's selector may start a run of its own.
_GLOBAL_STATES = threading.RLock()


@contextmanager
def seeded(selector: Callable[..., Any], rng: np.random.Generator) -> Iterator[Callable[..., Any]]:
    """The selector, with its draws decided by `rng`."""
    seed = int(rng.integers(2**32))
    if private := _private_copy(selector, seed):
        yield private
        return
    with _GLOBAL_STATES:
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield selector
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


class _SeededNumPy:
    """NumPy, with a `random` of its own."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.RandomState(seed)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def _private_copy(selector: Any, seed: int) -> Callable[..., Any] | None:
    """One of DEAP's selectors with generators of its own, or None for any other function."""
    if type(selector) is partial:
        inner = _private_copy(selector.func, seed)
        return None if inner is None else partial(inner, *selector.args, **selector.keywords)
    if type(selector) is emo.selNSGA3WithMemory:
        return MethodType(_rebound(type(selector).__call__, _private_namespace(vars(emo), seed)), selector)
    for module in (selection, emo):
        if _is_defined_in(vars(module), selector):
            return _rebound(selector, _private_namespace(vars(module), seed))
    return None


def _private_namespace(shared: dict[str, Any], seed: int) -> dict[str, Any]:
    """A copy of a module's globals, whose functions call each other's copies."""
    private, numpy = dict(shared), _SeededNumPy(seed)
    for name, value in shared.items():
        if value is random:
            private[name] = random.Random(seed)
        elif value is np:
            private[name] = numpy
        elif _is_defined_in(shared, value):
            private[name] = _rebound(value, private)
    return private


def _is_defined_in(namespace: dict[str, Any], value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__globals__ is namespace


def _rebound(function: Any, namespace: dict[str, Any]) -> FunctionType:
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
