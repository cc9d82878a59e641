"""One run's plugins, called through pluggy. What they return is checked here, before a kernel sees it."""

from functools import partial
from typing import Any

import numpy as np
import pluggy

from evoframe import hookspecs
from evoframe.algorithm import Algorithm, hooks_of, is_wrapper, name_of
from evoframe.context import Context, RunState
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.kernels import Array
from evoframe.kernels.validation import find_fault
from evoframe.plugin_settings import traits_of
from evoframe.traits import Adapting, Ladder


class _Registration:
    """A plugin's hooks, and its state in this run. Unlike equal plugins, two of these can both register."""

    def __init__(self, plugin: Any, ladders: dict[str, Ladder]) -> None:
        adapting = Adapting(plugin, ladders) if traits_of(plugin) else None
        self.plugin, self.traits = (adapting.base, adapting.names) if adapting else (plugin, {})
        self.hooks = {name: getattr(adapting, name, method) for name, method in hooks_of(self.plugin).items()}
        self.state: dict[str, Any] = {}
        vars(self).update(self.hooks)

    def __dir__(self) -> list[str]:
        return list(self.hooks)  # pluggy inspects every name that it finds.

    def holds(self, hook: str) -> bool:
        return hook in self.hooks and not is_wrapper(self.hooks[hook])


class Holder:
    """One plugin's implementation of one hook, inside any wrappers."""

    def __init__(self, registration: _Registration, caller: pluggy.HookCaller, run: RunState, place: int) -> None:
        self.plugin, self.traits = registration.plugin, registration.traits
        self._state, self._caller, self._run = registration.state, caller, run
        self._purpose = f"{caller.name} {place}"

    def __call__(self, **arguments: Any) -> Any:
        return self._caller(context=Context(self._run, self._purpose, self._state), **arguments)

    def fault(self, what: str) -> EvoframeError:
        return EvoframeError(f"{name_of(self.plugin)}.{self._caller.name} returned {what}.")

    def genomes(self, returned: Any, count: int) -> Genomes:
        if not isinstance(returned, Genomes) or len(returned) != count:
            raise self.fault(f"{returned!r}, not Genomes with {count} rows")
        if returned.genes[-2:] != (self._run.task.n_inputs, self._run.task.n_outputs):
            raise self.fault("genomes whose numbers of inputs and outputs are not the task's")
        if fault := find_fault(returned.genes):
            raise self.fault(f"a genome that {fault}")
        return returned

    def check_unharmed(self, genomes: Genomes) -> None:
        if fault := find_fault(genomes.genes):
            raise EvoframeError(f"{name_of(self.plugin)} changed the population, and left a genome that {fault}.")

    def _as_array(self, returned: Any) -> Array:
        try:
            return np.asarray(returned)
        except ValueError:
            raise self.fault("a ragged sequence") from None

    def numbers(self, returned: Any, count: int) -> Array:
        array = self._as_array(returned)
        if array.shape != (count,) or array.dtype.kind not in "iuf":
            raise self.fault(f"{array.dtype} of shape {array.shape}, not {count} numbers")
        if np.isnan(array).any():
            raise self.fault("NaN")
        return array.astype(np.float64)

    def integers(self, returned: Any, shape: tuple[int, ...] | None, below: int = 2**31, lowest: int = 0) -> Array:
        """Whole numbers from `lowest` up to `below`, in this shape, or flat and of any length."""
        array = self._as_array(returned)
        if (array.ndim != 1 if shape is None else array.shape != shape) or (
            array.size and array.dtype.kind not in "iu"
        ):
            wanted = "a flat array of integers" if shape is None else f"integers of shape {shape}"
            raise self.fault(f"{array.dtype} of shape {array.shape}, not {wanted}")
        array = array.astype(np.int64, order="C")
        if array.size and (array - lowest).view(np.uint64).max() >= below - lowest:
            raise self.fault(f"numbers from {array.min()} to {array.max()}, not from {lowest} to {below - 1}")
        return array


class Stages:
    """`stages[hook]` is the list of plugins that hold a hook, in the algorithm's order."""

    def __init__(self, algorithm: Algorithm, run: RunState) -> None:
        manager = pluggy.PluginManager("evoframe")
        manager.add_hookspecs(hookspecs)
        self.ladders: dict[str, Ladder] = {}
        registrations = [_Registration(plugin, self.ladders) for plugin in algorithm]
        for index, registration in enumerate(registrations):
            try:
                manager.register(registration, f"{name_of(registration.plugin)} (plugin {index + 1})")
            except pluggy.PluginValidationError as error:
                raise EvoframeError(" ".join(str(error).split())) from None
            _give_wrappers_contexts(manager, registration, run)
        self._holders: dict[str, list[Holder]] = {}
        for hook in hookspecs.STAGES:
            holders = [registration for registration in registrations if registration.holds(hook)]
            self._holders[hook] = [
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

    def __getitem__(self, hook: str) -> list[Holder]:
        return self._holders[hook]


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
