"""Observers and stop rules that are plain functions."""

import inspect
from collections.abc import Callable
from typing import Any

from deap.tools import Logbook

from evoframe.algorithm import name_of
from evoframe.context import Context
from evoframe.errors import EvoframeError
from evoframe.hookspecs import hookimpl
from evoframe.population import Population


class _Watcher:
    _ARGUMENTS = ("population", "logbook", "context")

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__doc__ = function, function.__doc__
        self.__name__: str = name_of(function)
        parameters = inspect.signature(function).parameters.values()
        self._wanted = [
            each.name for each in parameters if each.default is each.empty or each.name in self._ARGUMENTS
        ]
        if unknown := [name for name in self._wanted if name not in self._ARGUMENTS]:
            raise EvoframeError(
                f"{self.__name__} takes {unknown[0]!r}, but can only take {', '.join(self._ARGUMENTS)}."
            )

    def __call__(self) -> "_Watcher":
        """It has no settings. This lets it be used, and registered, like a plugin's class."""
        return self

    def _watch(self, *arguments: Any) -> Any:
        return self._function(**{name: arguments[self._ARGUMENTS.index(name)] for name in self._wanted})


class _Observer(_Watcher):
    @hookimpl
    def observe(self, population: Population, logbook: Logbook, context: Context) -> None:
        self._watch(population, logbook, context)


class _StopRule(_Watcher):
    @hookimpl
    def stop_reason(self, population: Population, logbook: Logbook, context: Context) -> str | None:
        verdict = self._watch(population, logbook, context)
        return verdict if isinstance(verdict, str) else self.__name__ if verdict else None


def _own_class(base: type) -> type:
    """`swap` tells plugins apart by their class."""
    return type(base.__name__, (base,), {})


def observer(function: Callable[..., Any]) -> Any:
    """A plugin that calls `function` after each generation, with any of `population`, `logbook` and `context`."""
    return _own_class(_Observer)(function)


def stop_rule(function: Callable[..., Any]) -> Any:
    """As `observer`, but `evolve` ends when the function returns a reason, or True, for which its name stands."""
    return _own_class(_StopRule)(function)
