"""The command line's changes to an algorithm."""

import ast
import re
from collections import defaultdict
from typing import Any

from evoframe import registry
from evoframe.algorithm import Algorithm
from evoframe.errors import EvoframeError
from evoframe.plugin_settings import Trait, settings


@settings
class Adjustment:
    """`--without`, `--swap`, `--add`, `--set` and `--size`, which apply in that order."""

    without: tuple[str, ...]
    swap: tuple[str, ...]
    add: tuple[str, ...]
    set: tuple[str, ...]
    size: int | None

    def __bool__(self) -> bool:
        return bool(self.without or self.swap or self.add or self.set) or self.size is not None

    def words(self) -> list[str]:
        """As the command line takes it."""
        words = []
        for name in ("without", "swap", "add", "set"):
            for value in getattr(self, name):
                words += [f"--{name}", value]
        return words if self.size is None else [*words, "--size", str(self.size)]

    def apply(self, algorithm: Algorithm) -> Algorithm:
        changed: dict[str, dict[str, Any]] = defaultdict(dict)
        for assignment in self.set:
            target, equals, text = assignment.partition("=")
            name, _, setting = target.rpartition(".")
            if not (equals and name):
                raise EvoframeError(
                    f"--set takes PLUGIN.SETTING=VALUE, as in sgd.batch_size=8, not {assignment!r}."
                )
            changed[name][setting] = _value(text)

        def make(names: tuple[str, ...]) -> list[Any]:
            return [registry.plugin(name, **changed.pop(name, {})) for name in names]

        algorithm = algorithm.without(*self.without).swap(*make(self.swap)).add(*make(self.add))
        for name, changes in changed.items():
            kind = registry.load("plugin", name)
            if not any(isinstance(kind, type) and isinstance(plugin, kind) for plugin in algorithm):
                raise EvoframeError(
                    f"On this task the algorithm has no {name} to set. Use --swap {name} or --add {name}."
                )
            algorithm = algorithm.set(kind, **changes)
        return Algorithm(*algorithm, size=algorithm.size if self.size is None else self.size)


def _value(text: str) -> Any:
    """A Python literal, `Trait(number)`, or else the text itself."""
    if trait := re.fullmatch(r"Trait\((.*)\)", text):
        return Trait(_value(trait[1]))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
