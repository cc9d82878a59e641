"""One run's plugins, by the stages that they hold."""

from functools import partial
from typing import Any

import pluggy

from evoframe import hookspecs
from evoframe.algorithm import Algorithm, hooks_of, name_of, unused_name
from evoframe.context import Context, RunState
from evoframe.errors import EvoframeError
from evoframe.implementations import Implementation, caller_of
from evoframe.inspection import Inspector
from evoframe.plugin_settings import traits_of
from evoframe.traits import Adapting, Ladder


class _Registration:
    """A plugin's hooks, and its state in this run."""

    def __init__(self, plugin: Any, ladders: dict[str, Ladder]) -> None:
        adapting = Adapting(plugin, ladders) if traits_of(plugin) else None
        self.plugin, self.traits = (adapting.base, adapting.names) if adapting else (plugin, {})
        self.name = name_of(self.plugin)
        self.hooks = {
            hook: Implementation(self.name, hook, getattr(adapting, hook, method))
            for hook, method in hooks_of(self.plugin).items()
        }
        self.state: dict[str, Any] = {}


class Holder(Inspector):
    """One plugin's implementation of one hook, inside any wrappers."""

    def __init__(
        self, hook: str, registration: _Registration, found: list[_Registration], run: RunState, place: int
    ) -> None:
        own = registration.hooks[hook]
        inside = [each for each in found if each is registration or each.hooks[hook].wraps]
        super().__init__(registration.plugin, hook, run.task, len(inside) == 1 and own.trusted)
        self.plugin, self.traits = registration.plugin, registration.traits
        self._state, self._run, self._purpose = registration.state, run, f"{hook} {place}"
        # pluggy's call takes longer than many a hook, and only wrappers and defaults need it.
        self._method, self._wanted = own.method, own.arguments if len(inside) == 1 else None
        if self._wanted is None:
            self._method = _caller_with_contexts(hook, inside, run)

    def __call__(self, **arguments: Any) -> Any:
        arguments["context"] = Context(self._run, self._purpose, self._state)
        try:
            if self._wanted is None:
                return self._method(**arguments)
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
        # By name, so that a plugin finds its state again when others have come or gone.
        self.states: dict[str, dict[str, Any]] = {}
        by_hook: dict[str, list[_Registration]] = {hook: [] for hook in ("check_setup", *hookspecs.STAGES)}
        for plugin in algorithm:
            registration = _Registration(plugin, self.ladders)
            self.states[unused_name(registration.name, self.states)] = registration.state
            for hook in registration.hooks:
                by_hook[hook].append(registration)
        checks = [each.hooks["check_setup"] for each in by_hook.pop("check_setup")]
        for hook, found in by_hook.items():
            holders = [each for each in found if not each.hooks[hook].wraps]
            self[hook] = [Holder(hook, holder, found, run, place) for place, holder in enumerate(holders)]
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
        _check_setup(checks, algorithm=algorithm, task=run.task)


def _check_setup(checks: list[Implementation], **arguments: Any) -> None:
    """As in `Holder`, a plain hook by itself has no need of pluggy's call."""
    if len(checks) == 1 and not checks[0].wraps and checks[0].arguments is not None:
        checks[0].method(*map(arguments.__getitem__, checks[0].arguments))
    elif checks:
        caller_of("check_setup", checks)(**arguments)


def _caller_with_contexts(hook: str, registrations: list[_Registration], run: RunState) -> pluggy.HookCaller:
    """pluggy hands a wrapper the arguments of the plugin that it wraps, whose state and seed it must not share."""

    def with_own_context(function: Any, place: int, owner: _Registration, *arguments: Any) -> Any:
        context = Context(run, f"{hook} inside {owner.name}", owner.state)
        return function(*arguments[:place], context, *arguments[place + 1 :])

    owners: dict[Any, _Registration] = {each.hooks[hook]: each for each in registrations}
    caller = caller_of(hook, list(owners))
    for found in list[Any](caller.get_hookimpls()):
        if (found.wrapper or found.hookwrapper) and "context" in found.argnames:
            place = found.argnames.index("context")
            found.function = partial(with_own_context, found.function, place, owners[found.plugin])
    return caller
