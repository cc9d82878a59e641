"""Write reference.md and api.md from the source. A test checks that the pages are current."""

import inspect
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import evoframe as ef
import evoframe_plugins as ep
from evoframe import hookspecs, registry
from evoframe.algorithm import stages_of
from evoframe.describing import settings_of


def entry(title: str, member: Any, signature: str) -> str:
    return f"### {title}\n\n`{signature}`\n\n{inspect.getdoc(member)}\n"


def hooks() -> list[str]:
    entries = [f"## Hooks\n\n{inspect.getdoc(hookspecs)}\n"]
    for name in ("check_setup", *hookspecs.STAGES):
        hook, stage = getattr(hookspecs, name), hookspecs.STAGES.get(name)
        takes = "any number of plugins" if stage in hookspecs.SHARED_STAGES else "one plugin"
        note = f"\nThe {stage} stage, which takes {takes}.\n" if stage else ""
        entries.append(entry(name, hook, name + str(inspect.signature(hook)).replace("'", "")) + note)
    return entries


def plugins() -> list[str]:
    names = {each.attr: each.name for each in registry.installed("plugin") if each.module == ep.__name__}
    sections = defaultdict(list)
    for name in sorted(name for name in ep.__all__ if isinstance(getattr(ep, name), type)):
        plugin = getattr(ep, name)
        section = (stages_of(plugin) or ["wrappers" if name in names else "stopping rules of SGD"])[0]
        title = f"{name} (`{names[name]}`)" if name in names else name
        sections[section].append(entry(title, plugin, f"{name}({', '.join(settings_of(plugin))})"))
    order = dict.fromkeys([*hookspecs.STAGES.values(), *sorted(sections)])
    return [line for stage in order if stage in sections for line in (f"## Plugins: {stage}\n", *sections[stage])]


def call(name: str, member: Any) -> str:
    """Without annotations, whose text depends on the versions of Python and NumPy."""
    if not callable(member):
        return name
    signature = inspect.signature(member)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return name + str(inspect.Signature(bare))


def members(owner: type) -> str:
    lines = []
    for name, member in vars(owner).items():
        is_code = inspect.isroutine(member) or isinstance(member, property | cached_property)
        if is_code and member.__doc__ and not name.startswith("_"):
            lines.append(f"- `{call(name, getattr(owner, name))}`: {' '.join(member.__doc__.split())}\n")
    return "".join(lines)


def public_names() -> list[str]:
    made_by_users = ["Evolution", "Algorithm", "Only", "Trait", "Classification", "Regression", "Objective", "Gym"]
    entries = []
    for name in (*made_by_users, "Result", "Network", "Networks", "Comparison"):
        owner = getattr(ef, name)
        made = f"`ef.{call(name, owner)}`\n\n" * (name in made_by_users)
        entries.append(f"## {name}\n\n{made}{inspect.getdoc(owner)}\n\n{members(owner)}")
    functions = {f"ef.{name}": getattr(ef, name) for name in ef.__all__ if inspect.isfunction(getattr(ef, name))}
    functions |= {f"ef.plot.{name}": getattr(ef.plot, name) for name in ef.plot.__all__}
    functions |= {f"ep.{name}": getattr(ep, name) for name in ep.__all__ if inspect.isfunction(getattr(ep, name))}
    return [*entries, "## Functions\n", *(entry(name, each, call(name, each)) for name, each in functions.items())]


def pages() -> dict[str, str]:
    note = "Generated from the source by `python docs/make_reference.py`.\n"
    return {
        "reference.md": "\n".join(["# Hooks and plugins\n", note, *hooks(), *plugins()]),
        "api.md": "\n".join(["# Classes and functions\n", note, *public_names()]),
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
