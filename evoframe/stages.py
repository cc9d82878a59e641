"""One run's plugins, called through pluggy."""

from functools import partial
from typing import Any

import pluggy

from evoframe import hookspecs
from evoframe.algorithm import Algorithm, hooks_of, is_wrapper, name_of
from evoframe.context import Context, RunState
from evoframe.errors import EvoframeError
from evoframe.inspection import Inspector
from evoframe.plugin_settings import traits_of
from evoframe.traits import Adapting, Ladder


class _Hooks:
    """Only these hooks, because pluggy inspects every name that it finds."""

    def __init__(self, hooks: dict[str, Any]) -> None:
        self.hooks = hooks
        vars(self).update(hooks)

    def __dir__(self) -> list[str]:
        return list(self.hooks)


class _Registration(_Hooks):
    """A plugin's hooks, and its state in this run. Unlike equal plugins, two of these can both register."""

    def __init__(self, plugin: Any, ladders: dict[str, Ladder]) -> None:
        adapting = Adapting(plugin, ladders) if traits_of(plugin) else None
        self.plugin, self.traits = (adapting.base, adapting.names) if adapting else (plugin, {})
        super().__init__({name: getattr(adapting, name, method) for name, method in hooks_of(self.plugin).items()})
        self.state: dict[str, Any] = {}

    def holds(self, hook: str) -> bool:
        return hook in self.hooks and not is_wrapper(self.hooks[hook])


class Holder(Inspector):
    """One plugin's implementation of one hook, inside any wrappers."""

    def __init__(self, registration: _Registration, caller: pluggy.HookCaller, run: RunState, place: int) -> None:
        self._method, is_bare = registration.hooks[caller.name], len(found := caller.get_hookimpls()) == 1
        function = getattr(self._method, "__func__", self._method)
        trusted = is_bare and getattr(function, "evoframe_trusted", None) is function
        super().__init__(registration.plugin, caller.name, run.task, trusted)
        # pluggy's call takes longer than many a hook, and only wrappers and defaults need it.
        self._wanted = found[0].argnames if is_bare and not found[0].kwargnames else None
        self.plugin, self.traits = registration.plugin, registration.traits
        self._state, self._caller, self._run = registration.state, caller, run
        self._purpose = f"{caller.name} {place}"

    def __call__(self, **arguments: Any) -> Any:
        arguments["context"] = Context(self._run, self._purpose, self._state)
        try:
            if self._wanted is None:
                return self._caller(**arguments)
            return self._method(*map(arguments.__getitem__, self._wanted))
        except Exception as error:
            if self._state and self._run.resumed:
                error.add_note(
                    f"The context.state of {name_of(self.plugin)} came from a checkpoint, and may not fit it."
                )
            raise


class Stages(dict[str, list[Holder]]):
    """`stages[hook]` is the list of plugins that hold a hook, in the algorithm's order."""

    def __init__(self, algorithm: Algorithm, run: RunState) -> None:
        self.ladders: dict[str, Ladder] = {}
        registrations = [_Registration(plugin, self.ladders) for plugin in algorithm]
        manager = pluggy.PluginManager("evoframe")
        used = {"check_setup"}.union(*(each.hooks for each in registrations))
        specs: Any = _Hooks({name: getattr(hookspecs, name) for name in used})
        manager.add_hookspecs(specs)
        # By name, so that a plugin finds its state again when others have come or gone.
        self.states: dict[str, dict[str, Any]] = {}
        for index, registration in enumerate(registrations):
            name = name_of(registration.plugin)
            while name in self.states:
                name += "'"
            self.states[name] = registration.state
            try:
                manager.register(registration, f"{name_of(registration.plugin)} (plugin {index + 1})")
            except pluggy.PluginValidationError as error:
                raise EvoframeError(" ".join(str(error).split())) from None
            _give_wrappers_contexts(manager, registration, run)
        for hook in hookspecs.STAGES:
            holders = [registration for registration in registrations if registration.holds(hook)]
            self[hook] = [
                Holder(
                    holder,
                    _caller(manager, hook, [other for other in holders if other is not holder]),
                    run,
                    place,
                )
                for place, holder in enumerate(holders)
            ]
        for hook in hookspecs.REQUIRED_HOOKS:
            if not self[hook]:
                raise EvoframeError(
                    f"No plugin of the algorithm holds the {hookspecs.STAGES[hook]} stage, with the hook {hook}. "
                    "`evoframe plugins` lists those that can."
                )
        if self["train"] and run.task.kind == "told":
            trainer = name_of(self["train"][0].plugin)
            raise EvoframeError(
                f"{trainer} has to score networks, and the task {run.task.name} has no fitness function. "
                f"Give it one, or use algorithm.without({trainer})."
            )
        manager.hook.check_setup(algorithm=algorithm, task=run.task)


def _caller(manager: pluggy.PluginManager, hook: str, others: list[_Registration]) -> pluggy.HookCaller:
    return manager.subset_hook_caller(hook, others) if others else getattr(manager.hook, hook)


def _give_wrappers_contexts(manager: pluggy.PluginManager, registration: _Registration, run: RunState) -> None:
    """pluggy hands a wrapper the arguments of the plugin that it wraps, whose state and seed it must not share."""

    def with_own_context(function: Any, place: int, purpose: str, *arguments: Any) -> Any:
        return function(*arguments[:place], Context(run, purpose, registration.state), *arguments[place + 1 :])

    for hook, method in registration.hooks.items():
        if is_wrapper(method):
            (found,) = (each for each in getattr(manager.hook, hook).get_hookimpls() if each.plugin is registration)
            if "context" in found.argnames:
                purpose = f"{hook} inside {name_of(registration.plugin)}"
                found.function = partial(with_own_context, method, found.argnames.index("context"), purpose)
