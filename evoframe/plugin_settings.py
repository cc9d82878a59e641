"""Frozen settings, checked against their annotations."""

import dataclasses
import inspect
import math
import numbers
import operator
import reprlib
import sys
from collections.abc import Callable, Iterable
from functools import partial, wraps
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeAlias,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from evoframe.errors import EvoframeError, suggest

_Class = TypeVar("_Class")
_Conform: TypeAlias = Callable[[Any], Any]

# A value from a file can be of any size.
_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxstring, _BRIEF.maxother = 1, 60, 100


@dataclasses.dataclass(frozen=True)
class Between:
    """The range of a number, as in `Annotated[float, Between(0, 1)]`. `above=True` leaves out `low` itself."""

    low: float
    high: float = math.inf
    above: bool = False

    def __contains__(self, number: float) -> bool:
        return self.low <= number <= self.high and not (self.above and number == self.low)

    def __str__(self) -> str:
        lower = f"above {self.low:g}" if self.above else f"of at least {self.low:g}"
        return lower if self.high == math.inf else f"{lower} and at most {self.high:g}"


@dataclasses.dataclass(frozen=True)
class Among:
    """As `Literal`, for names that can be added to: `Annotated[str, Among(function_that_lists_them)]`."""

    names: Callable[[], tuple[str, ...]]


Probability: TypeAlias = Annotated[float, Between(0, 1)]
Positive: TypeAlias = Annotated[float, Between(0, above=True)]
Count: TypeAlias = Annotated[int, Between(1)]


@dataclasses.dataclass(frozen=True)
class Trait:
    """In the place of a trainer's or a mutation's numeric setting: each genome then carries its own value.

    A child inherits its fitter parent's, and with the probability `rate` multiplies or divides it by `step`,
    between `low` and `high` and within what the setting allows. The logbook gets the population's median.
    """

    initial: float
    step: float = 2.0
    rate: float = 0.5
    low: float = 0.0
    high: float = math.inf

    def __post_init__(self) -> None:
        checked("A Trait's step", self.step, Annotated[float, Between(1, 100, above=True)])
        checked("A Trait's rate", self.rate, Probability)
        checked("A Trait's initial", self.initial, Annotated[float, Between(self.low, self.high, self.low <= 0)])
        checked("A Trait's low", self.low, Annotated[float, Between(0)])


def traits_of(plugin: Any) -> dict[str, Trait]:
    """A plugin's settings that are traits."""
    names = getattr(plugin, "__dataclass_fields__", ())
    return {name: value for name in names if isinstance(value := getattr(plugin, name, None), Trait)}


class _Mismatch(Exception):
    """Holds what was expected, in words."""


def _fits_a_float(number: Any) -> bool:
    return abs(number) <= sys.float_info.max if isinstance(number, int) else math.isfinite(number)


def _conform_plain(kind: Any, value: Any) -> Any:
    if type(value) is kind and (kind is not float or math.isfinite(value)):
        return value
    is_flag = isinstance(value, bool | np.bool_)
    if kind is NoneType and value is not None:
        raise _Mismatch("None")
    if kind is str and not isinstance(value, str):
        raise _Mismatch("text")
    if kind is bool and not is_flag:
        raise _Mismatch("True or False")
    if kind is int and (is_flag or not isinstance(value, int | numbers.Integral)):
        raise _Mismatch("a whole number")
    if kind is float and (is_flag or not isinstance(value, int | numbers.Real) or not _fits_a_float(value)):
        raise _Mismatch("a number")
    if kind is Callable and (not callable(value) or isinstance(value, type)):
        raise _Mismatch("a function")
    if isinstance(kind, type) and hasattr(kind, "__evoframe_settings__") and not isinstance(value, kind):
        raise _Mismatch(f"a {kind.__name__}(...)")
    return kind(value) if kind in (bool, int, float) else value


def _conform_number(conform: _Conform, is_whole: bool, allowed: Between, value: Any) -> Any:
    try:
        if (number := conform(value)) in allowed:
            return number
    except _Mismatch:
        pass
    raise _Mismatch(f"a {'whole ' * is_whole}number {allowed}")


def _conform_name(names: Callable[[], tuple[Any, ...]], value: Any) -> Any:
    if not (isinstance(value, str | int) and value in names()):
        raise _Mismatch(" or ".join(map(repr, names())))
    return value


def _conform_tuple(kinds: list[_Conform], any_length: bool, value: Any) -> tuple[Any, ...]:
    sequence = "a sequence" if any_length else f"a sequence of {len(kinds)}"
    items = tuple(value) if isinstance(value, Iterable) else None
    if items is None or not (any_length or len(items) == len(kinds)):
        raise _Mismatch(sequence)
    try:
        return tuple(map(operator.call, kinds[:1] * len(items) if any_length else kinds, items))
    except _Mismatch as expected:
        raise _Mismatch(f"{sequence}, each item {expected}") from None


def _conform_union(choices: list[_Conform], optional: bool, value: Any) -> Any:
    if value is None and optional:
        return None
    wanted = []
    for conform in choices:
        try:
            return conform(value)
        except _Mismatch as expected:
            wanted.append(str(expected))
    raise _Mismatch(", or ".join(wanted))


def _conformer(annotation: Any) -> _Conform:
    """Reading an annotation takes longer than checking a value, so a settings class does it once."""
    origin, arguments = (None, ()) if type(annotation) is type else (get_origin(annotation), get_args(annotation))
    if origin is Annotated and isinstance(arguments[1], Between):
        return partial(_conform_number, _conformer(arguments[0]), arguments[0] is int, arguments[1])
    if origin is Annotated and isinstance(arguments[1], Among):
        return partial(_conform_name, arguments[1].names)
    if origin is Literal:
        return partial(_conform_name, lambda: arguments)
    if origin is tuple:
        return partial(_conform_tuple, list(map(_conformer, arguments)), arguments[-1:] == (Ellipsis,))
    if origin in (Union, UnionType):
        return partial(_conform_union, list(map(_conformer, arguments)), NoneType in arguments)
    return partial(_conform_plain, Callable if origin is Callable else annotation)


def brief(value: Any) -> str:
    """A `repr` that is short enough for an error message."""
    return _BRIEF.repr(value)


def checked(what: str, value: Any, annotation: Any) -> Any:
    """`value` in the plain type that the annotation names, so that each kernel sees only one type.

    Numbers, flags, text, literals, settings classes, and tuples and unions of them are checked. All else passes.
    """
    return _checked(what, value, _conformer(annotation))


def _checked(what: str, value: Any, conform: _Conform) -> Any:
    try:
        return conform(value)
    except _Mismatch as expected:
        raise EvoframeError(f"{what} must be {expected}, not {brief(value)}.") from None


def check_names(owner: str, function: Callable[..., Any], names: Iterable[str]) -> None:
    """Refuse keywords that `function` does not take."""
    parameters = inspect.signature(function).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in names:
            if name not in parameters:
                raise EvoframeError(f"{owner} has no setting {name!r}. {suggest(name, parameters)}")


@dataclass_transform(frozen_default=True)
def settings(cls: type[_Class]) -> type[_Class]:
    """Make a class a frozen dataclass whose fields are checked against their annotations.

    A `__post_init__` may check the fields against each other.
    """
    relate = getattr(cls, "__post_init__", None)
    conformers = {name: _conformer(hint) for name, hint in get_type_hints(cls, include_extras=True).items()}
    sound_defaults: set[str] = set()  # They are checked only once.

    def check_fields(self: Any) -> None:
        for field in fields:
            value = getattr(self, field.name)
            if value is field.default and field.name in sound_defaults:
                continue
            what = f"{type(self).__name__}'s {field.name}"
            if isinstance(value, Trait) and not (hasattr(self, "train") or hasattr(self, "mutate")):
                raise EvoframeError(f"{what} must be a number. A Trait is only for trainers and mutations.")
            if isinstance(value, Trait):
                value = dataclasses.replace(value, initial=_checked(what, value.initial, conformers[field.name]))
            else:
                value = _checked(what, value, conformers[field.name])
            if value is field.default:
                sound_defaults.add(field.name)
            object.__setattr__(self, field.name, value)
        if relate and not traits_of(self):
            relate(self)

    cls.__post_init__ = check_fields  # type: ignore[attr-defined]
    cls.__evoframe_settings__ = True  # type: ignore[attr-defined]
    fill = dataclasses.dataclass(frozen=True)(cls).__init__
    fields = dataclasses.fields(cls)  # type: ignore[arg-type]

    @wraps(fill)
    def initialize(self: Any, *values: Any, **named: Any) -> None:
        if not named.keys() <= self.__dataclass_fields__.keys():
            check_names(cls.__name__, cls, named)
        fill(self, *values, **named)

    cls.__init__ = initialize  # type: ignore[method-assign]
    return cls
