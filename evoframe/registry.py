"""Names of plugins, algorithms and tasks, resolved through entry points. Only what is asked for is loaded."""

import inspect
from functools import cache, partial
from importlib import metadata
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from evoframe.errors import EvoframeError, suggest
from evoframe.plugin_settings import check_names

if TYPE_CHECKING:
    from evoframe.tasks.base import Task

Kind: TypeAlias = Literal["algorithm", "plugin", "task"]


@cache
def installed(kind: Kind) -> metadata.EntryPoints:
    return metadata.entry_points(group=f"evoframe.{kind}s")


def load(kind: Kind, name: str) -> Any:
    """What is registered under this name: a class or function that makes one of that kind."""
    if name not in installed(kind).names:
        installed.cache_clear()  # It may have been installed since the last look.
    claims = installed(kind).select(name=name)
    if not claims:
        raise EvoframeError(f"There is no {kind} named {name!r}. {suggest(name, installed(kind).names)}")
    if len(claims) > 1:
        packages = " and ".join(claim.dist.name if claim.dist else claim.value for claim in claims)
        raise EvoframeError(f"The packages {packages} both register a {kind} named {name!r}. Uninstall one.")
    try:
        maker = claims[name].load()
    except (Exception, SystemExit) as error:
        raise EvoframeError(f"The {kind} {name!r} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(maker):
        raise EvoframeError(f"The {kind} {name!r} must be registered as a class or a function, not as {maker!r}.")
    if inspect.isfunction(maker) and list(inspect.signature(maker).parameters)[:1] in (["child"], ["genome"]):
        raise EvoframeError(
            f"The {kind} {name!r} is a bare function. Decorate it with @ef.trainer or @ef.mutation."
        )
    return maker


def make(kind: Kind, name: str, /, **options: Any) -> Any:
    if kind == "task" and ":" in name:  # A family of tasks, such as gym:ID. What follows is its first argument.
        name, _, member = name.partition(":")
        maker = partial(load(kind, name), member)
    else:
        maker = load(kind, name)
    check_names(name, maker, options)
    try:
        inspect.signature(maker).bind(**options)
    except TypeError as error:
        raise EvoframeError(f"The {kind} {name!r} cannot be made: {error}.") from None
    return maker(**options)


def plugin(name: str, /, **settings: Any) -> Any:
    """The plugin registered under this name, with these settings."""
    return make("plugin", name, **settings)


def task(name: str, /, **options: Any) -> "Task":
    """The task registered under this name, with these options."""
    return make("task", name, **options)


def resolve(kind: Kind, given: Any, expected: type) -> Any:
    """`given` itself, or what it names, if that is of the expected class."""
    resolved = make(kind, given) if isinstance(given, str) else given
    if not isinstance(resolved, expected):
        hint = " Call it to make one." if callable(resolved) else ""
        got = getattr(resolved, "__name__", type(resolved).__name__)
        raise EvoframeError(f"The {kind} must be an ef.{expected.__name__} or a name, not {got}.{hint}")
    return resolved
