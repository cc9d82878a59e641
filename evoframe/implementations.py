"""Plugins' hooks, as pluggy checks and calls them."""

from collections.abc import Callable
from inspect import isfunction
from typing import Any
from weakref import WeakKeyDictionary

import pluggy

from evoframe import hookspecs
from evoframe.algorithm import is_wrapper, unused_name
from evoframe.errors import EvoframeError

# For each function, what pluggy found when it was first used for a hook. That takes longer than a generation.
_checked: WeakKeyDictionary[Callable[..., Any], dict[str, tuple[str, ...] | None]] = WeakKeyDictionary()


class _OneHook:
    """pluggy inspects every name that it finds, so it finds only this one."""

    def __init__(self, hook: str, method: Callable[..., Any]) -> None:
        self.hook = hook
        setattr(self, hook, method)

    def __dir__(self) -> list[str]:
        return [self.hook]


class Implementation(_OneHook):
    """A plugin's method, which fits its hook's specification. Unlike equal plugins, two of these can register."""

    def __init__(self, owner: str, hook: str, method: Callable[..., Any]) -> None:
        super().__init__(hook, method)
        function = getattr(method, "__func__", method)
        self.owner, self.method, self.wraps = owner, method, is_wrapper(method)
        self.trusted = getattr(function, "evoframe_trusted", None) is function
        known = _checked.setdefault(function, {}) if function is not method and isfunction(function) else {}
        if hook not in known:
            if not (found := caller_of(hook, [self]).get_hookimpls()):
                raise EvoframeError(f"{owner}.{hook} must be a function or a method, and have no other specname.")
            known[hook] = None if found[0].kwargnames else found[0].argnames
        self.arguments = known[hook]  # their names, or None if some have defaults


def caller_of(hook: str, implementations: list[Implementation]) -> pluggy.HookCaller:
    manager, specification = pluggy.PluginManager("evoframe"), _OneHook(hook, getattr(hookspecs, hook))
    manager.add_hookspecs(specification)  # type: ignore[arg-type]
    for each in implementations:
        try:
            manager.register(each, unused_name(each.owner, dict(manager.list_name_plugin())))
        except pluggy.PluginValidationError as error:
            raise EvoframeError(" ".join(str(error).split())) from None
    return getattr(manager.hook, hook)
