"""What is installed, in words, for the command line and the reference."""

import inspect
from typing import Any

from evoframe import registry
from evoframe.algorithm import stages_of
from evoframe.errors import EvoframeError, shown, suggest

KINDS: tuple[registry.Kind, ...] = ("algorithm", "task", "plugin")


def overview() -> str:
    """A line for each name. One that cannot be loaded is shown with the reason."""
    lines = []
    for kind in KINDS:
        rows = [(name, *_summary(kind, name)) for name in sorted(registry.installed(kind).names)]
        name_width, stage_width = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
        lines.append(f"{kind.capitalize()}s")
        lines += [f"  {name:{name_width}}{stages:{stage_width}}  {summary}" for name, stages, summary in rows]
    return "\n".join(lines)


def details(name: str) -> str:
    """The settings, defaults and docstring of whatever has this name."""
    sections = []
    for kind in (kind for kind in KINDS if name in registry.installed(kind).names):
        maker = registry.load(kind, name)
        title = f"{name}: the {kind} {registry.installed(kind)[name].value}"
        stages = f", for the {' and '.join(stages_of(maker))} stage" if stages_of(maker) else ""
        listed = "".join(f"\n  {setting}" for setting in settings_of(maker)) or " none"
        sections.append(
            f"{title}{stages}\n\n{inspect.getdoc(maker) or 'It has no docstring.'}\n\nSettings:{listed}"
        )
    if not sections:
        names = [each for kind in KINDS for each in registry.installed(kind).names]
        raise EvoframeError(f"Nothing is named {name!r}. {suggest(name, names)}")
    return "\n\n".join(sections)


def settings_of(maker: Any) -> list[str]:
    """Each as `name=default`, or as the name alone if it has none."""
    return [
        str(each.replace(annotation=each.empty, default=each.empty))
        + ("" if each.default is each.empty else f"={shown(each.default)}")
        for each in inspect.signature(maker).parameters.values()
    ]


def _summary(kind: registry.Kind, name: str) -> tuple[str, str]:
    try:
        maker = registry.load(kind, name)
    except EvoframeError as error:
        return "", "BROKEN. " + " ".join(str(error).split())
    stages = ", ".join(stages_of(maker))
    return stages and f"  {stages}", (inspect.getdoc(maker) or "").partition("\n")[0]
