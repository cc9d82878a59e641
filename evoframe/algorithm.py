"""An algorithm is an immutable list of plugins."""

import dataclasses
from collections.abc import Container, Iterator
from itertools import combinations
from typing import Annotated, Any, Literal, TypeAlias
from weakref import WeakSet

from evoframe import registry
from evoframe.errors import EvoframeError, shown, suggest
from evoframe.hookspecs import SHARED_STAGES, STAGES
from evoframe.plugin_settings import Between, checked, settings
from evoframe.tasks.base import Task

_Size: TypeAlias = Annotated[int, Between(2)]

_HOOKS = (*STAGES, "check_setup")
_STAGE_ORDER = list(dict.fromkeys(STAGES.values()))
_sound_classes = WeakSet[type]()  # They have no hook of an unknown name.


@settings
class Only:
    """A plugin that takes part only on tasks of these kinds, and is left out on others.

    "data" has rows with targets, "rewards" a fitness function, and "told" gets its scores from `tell`.
    """

    plugin: Any
    on: tuple[Literal["data", "rewards", "told"], ...]


class Algorithm:
    """Plugins, and the size of the population. `add`, `swap`, `set` and `without` return a new algorithm."""

    __slots__ = ("_entries", "_size")

    def __init__(self, *plugins: Any, size: int = 16) -> None:
        self._size: int = checked("The population's size", size, _Size)
        self._entries = tuple(map(_Entry, plugins))
        for first, second in combinations([entry for entry in self._entries if entry.own], 2):
            if first.own & second.own and first.kinds & second.kinds:
                raise EvoframeError(
                    f"{first.name} and {second.name} both hold the {min(first.own & second.own)} stage, "
                    "which takes one plugin. Use swap() to replace one with the other."
                )

    @property
    def size(self) -> int:
        return self._size

    @property
    def plugins(self) -> tuple[Any, ...]:
        return tuple(entry.plugin for entry in self._entries)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.plugins)

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, *plugins: Any) -> "Algorithm":
        """Add plugins. Mutations, observers and stop rules run after those already there."""
        return Algorithm(*self._entries, *plugins, size=self.size)

    def swap(self, *plugins: Any) -> "Algorithm":
        """Put each plugin in the place of whatever holds its stage, if anything does.

        Where a stage holds many plugins, as the mutations do, it replaces those of its own class.
        """
        entries = list(self._entries)
        for new in map(_Entry, plugins):
            rivals = [old for old in entries if new.own & old.own or type(old.plugin) is type(new.plugin)]
            if not rivals and (peers := [old.name for old in entries if old.stages & new.stages]):
                raise EvoframeError(
                    f"{new.name} could replace any of {', '.join(peers)}. Use add(), and without() for those to go."
                )
            place = entries.index(rivals[0]) if rivals else len(entries)
            # A plugin for some kinds of task leaves its rivals the other kinds.
            after = [old.on(old.kinds - new.kinds) if old in rivals else old for old in entries[place:]]
            entries[place:] = [new, *(entry for entry in after if entry.kinds)]
        return Algorithm(*entries, size=self.size)

    def without(self, *plugins: Any) -> "Algorithm":
        """Leave plugins out. Each is given as its class, its registered name or the plugin itself."""
        gone = [entry for wanted in plugins for entry in self._find(wanted, "leave out")]
        return Algorithm(*(entry for entry in self._entries if entry not in gone), size=self.size)

    def set(self, plugin: Any, /, **settings: Any) -> "Algorithm":
        """Change these settings of a plugin, and keep its others. It is given as in `without`."""
        found, entries = self._find(plugin, "set"), list(self._entries)
        for old in found:
            if not hasattr(old.plugin, "__evoframe_settings__"):
                raise EvoframeError(f"The settings of {old.name} cannot be changed in place. Swap a new one in.")
            entries[entries.index(old)] = _Entry(dataclasses.replace(old.plugin, **settings)).on(old.kinds)
        return Algorithm(*entries, size=self.size)

    def for_task(self, task: Task) -> "Algorithm":
        """The plugins that take part on this task."""
        entries = (entry.on(_Entry.ALL_KINDS) for entry in self._entries if task.kind in entry.kinds)
        return Algorithm(*entries, size=self.size)

    def describe(self) -> list[tuple[str, str, str]]:
        """Each plugin's stages, name and settings as text, in the order of the loop."""
        entries = sorted(self._entries, key=lambda entry: [*map(_STAGE_ORDER.index, stages_of(entry.plugin))])
        return [entry.describe() for entry in entries]

    def __repr__(self) -> str:
        rows = [("stage", "plugin", "settings"), *self.describe()]
        stage_width, name_width = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"{stage:{stage_width}}  {name:{name_width}}  {text}".rstrip() for stage, name, text in rows]
        return "\n".join([f"Algorithm with a population of {self.size}", *lines])

    def _find(self, wanted: Any, verb: str) -> list["_Entry"]:
        kind = registry.load("plugin", wanted) if isinstance(wanted, str) else wanted
        if isinstance(kind, type):
            name, found = kind.__name__, [entry for entry in self._entries if isinstance(entry.plugin, kind)]
        else:
            name, found = repr(kind), [entry for entry in self._entries if entry.plugin == kind]
        if not found:
            present = {entry.name for entry in self._entries}
            raise EvoframeError(f"The algorithm has no {name} to {verb}. {suggest(name, present)}")
        return found


def hooks_of(plugin: Any) -> dict[str, Any]:
    """A plugin's hook implementations by name."""
    return {name: found for name in _HOOKS if hasattr(found := getattr(plugin, name, None), "evoframe_impl")}


def stages_of(plugin: Any) -> list[str]:
    """The stages that a plugin, or a plugin class, holds. A wrapper around a hook holds none."""
    return _stages_held(hooks_of(plugin))


def _stages_held(hooks: dict[str, Any]) -> list[str]:
    held = [name for name, method in hooks.items() if not is_wrapper(method)]
    return list(dict.fromkeys(STAGES[name] for name in held if name in STAGES))


def is_wrapper(method: Any) -> bool:
    options = method.evoframe_impl
    return bool(options["wrapper"] or options["hookwrapper"])


def name_of(plugin: Any) -> str:
    return getattr(plugin, "__name__", type(plugin).__name__)


def unused_name(name: str, taken: Container[str]) -> str:
    """The name, with as many primes as it needs to be new."""
    while name in taken:
        name += "'"
    return name


class _Entry:
    """A plugin, with the stages that it holds and the kinds of task on which it takes part."""

    ALL_KINDS = frozenset({"data", "rewards", "told"})

    def __init__(self, given: Any) -> None:
        if isinstance(given, _Entry):
            vars(self).update(vars(given))
            return
        plugin = given.plugin if isinstance(given, Only) else given
        self.plugin = registry.plugin(plugin) if isinstance(plugin, str) else plugin
        self.kinds = frozenset(given.on) if isinstance(given, Only) else self.ALL_KINDS
        self.name = name_of(self.plugin)
        self._check(hooks := hooks_of(self.plugin))
        self.stages = set(_stages_held(hooks))
        self.own = self.stages.difference(SHARED_STAGES)  # those that take only one plugin

    def _check(self, hooks: dict[str, Any]) -> None:
        """pluggy would pass over each of these mistakes in silence."""
        if isinstance(self.plugin, type):
            raise EvoframeError(f"{self.name} makes a plugin when it is called. Write {self.name}().")
        for name in _HOOKS:
            if name not in hooks and callable(getattr(self.plugin, name, None)):
                raise EvoframeError(f"{self.name}.{name} is not marked as a hook. Decorate it with @ef.hookimpl.")
        if type(self.plugin) not in _sound_classes:
            for owner in type(self.plugin).__mro__[:-1]:
                for name, member in vars(owner).items():
                    if name[:2] != "__" and hasattr(member, "evoframe_impl") and name not in _HOOKS:
                        raise EvoframeError(f"{self.name}.{name} is not a hook. {suggest(name, _HOOKS)}")
            _sound_classes.add(type(self.plugin))
        if not hooks:
            raise EvoframeError(
                f"{self.plugin!r} is not a plugin. "
                "Use @ef.trainer, @ef.mutation, @ef.observer, @ef.stop_rule, or @ef.hookimpl on methods."
            )

    def on(self, kinds: frozenset[str]) -> "_Entry":
        entry = _Entry(self)
        entry.kinds = kinds
        return entry

    def describe(self) -> tuple[str, str, str]:
        fields = dataclasses.fields(self.plugin) if dataclasses.is_dataclass(self.plugin) else ()
        values = ((field.name, getattr(self.plugin, field.name)) for field in fields)
        text = ", ".join(f"{name}={shown(value)}" for name, value in values)
        only = "" if self.kinds == self.ALL_KINDS else f" (on {', '.join(sorted(self.kinds))})"
        return ", ".join(stages_of(self.plugin)), self.name + only, text
