"""The command line's changes to an algorithm."""

import ast
import dataclasses
import re
from argparse import Namespace
from collections import defaultdict
from typing import Any

from evoframe import registry
from evoframe.algorithm import Algorithm
from evoframe.errors import EvoframeError
from evoframe.plugin_settings import Trait


def adjust(algorithm: Algorithm, arguments: Namespace) -> Algorithm:
    """Apply `--without`, `--swap`, `--add`, `--set` and `--size`, in that order."""
    settings: dict[str, dict[str, Any]] = defaultdict(dict)
    for assignment in arguments.set:
        target, equals, text = assignment.partition("=")
        name, _, setting = target.rpartition(".")
        if not (equals and name):
            raise EvoframeError(f"--set takes PLUGIN.SETTING=VALUE, as in sgd.batch_size=8, not {assignment!r}.")
        settings[name][setting] = _value(text)

    def make(names: list[str]) -> list[Any]:
        return [registry.plugin(name, **settings.pop(name, {})) for name in names]

    plugins = list(algorithm.without(*arguments.without).swap(*make(arguments.swap)).add(*make(arguments.add)))
    for name, changes in settings.items():
        kind = registry.load("plugin", name)
        places = [place for place, plugin in enumerate(plugins) if type(plugin) is kind]
        if not places:
            raise EvoframeError(
                f"On this task the algorithm has no {name} to set. Use --swap {name} or --add {name}."
            )
        if not hasattr(kind, "__evoframe_settings__"):
            raise EvoframeError(f"The settings of {name} cannot be changed in place. Also give --swap {name}.")
        for place in places:
            plugins[place] = dataclasses.replace(plugins[place], **changes)
    return Algorithm(*plugins, size=algorithm.size if arguments.size is None else arguments.size)


def _value(text: str) -> Any:
    """A Python literal, `Trait(number)`, or else the text itself."""
    if trait := re.fullmatch(r"Trait\((.*)\)", text):
        return Trait(_value(trait[1]))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
