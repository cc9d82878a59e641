"""Write reference.md from the source. A test checks that the page is current."""

import inspect
from collections import defaultdict
from pathlib import Path
from typing import Any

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


def page() -> str:
    return "\n".join(
        ["# Reference\n\nGenerated from the source by `python docs/make_reference.py`.\n", *hooks(), *plugins()]
    )


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8")
