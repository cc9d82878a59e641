"""A run as HTML that needs no other file: a page of its own, or a notebook's output."""

import base64
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from importlib import metadata
from numbers import Real

from evoframe import plot
from evoframe.algorithm import Algorithm
from evoframe.network import Network
from evoframe.plot import canvas, graph, plane
from evoframe.records import Result
from evoframe.wording import goal, html_table, size_of, without_formulas

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="evoframe">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 84em; margin: 2em auto; padding: 0 1em }
h1, td { overflow-wrap: anywhere }
td:not(:last-child) { overflow-wrap: normal }
table { border-collapse: collapse }
th, td { border-bottom: 1px solid #ddd; padding: 0.2em 1.5em 0.2em 0; vertical-align: top }
pre { background: #f4f4f4; padding: 0.8em; white-space: pre-wrap; overflow-wrap: anywhere }
</style>
"""
_LIBRARIES = ("evoframe", "numpy", "numba", "deap", "scipy")


def page(result: Result, algorithm: Algorithm, title: str, commands: Sequence[str] = ()) -> bytes:
    """`commands` repeat the run."""
    versions = [(name, metadata.version(name)) for name in _libraries(algorithm)]
    versions.append(("Python", f"{platform.python_version()} on {platform.system()}, {platform.machine()}"))
    parts = [
        f"{_HEAD}<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>",
        _summary(result),
        _figures(_pictures(result)),
        f"<h2>Plugins</h2><p>The population is {algorithm.size:,}.</p>",
        html_table(algorithm.describe(), ("stage", "plugin", "settings")),
        "<h2>Versions</h2>",
        html_table(versions),
    ]
    if commands:
        parts.append("<h2>To repeat it</h2><p>With the same files, versions and kind of processor:</p>")
        parts.append("<pre>" + escape("\n".join(commands)) + "</pre>")
    return "\n".join([*parts, "</html>\n"]).encode(errors="backslashreplace")


def for_notebook(result: Result) -> str:
    return without_formulas(_summary(result)) + _figures(_first_pictures(result))


def network_svg(network: Network) -> str:
    return _as_svg(partial(plot.network, network), graph.inches_for(network))


def _as_svg(draw: Callable[..., object], inches: tuple[float, float] = canvas.INCHES) -> str:
    return canvas.rendered(draw, "svg", inches).decode()


def _libraries(algorithm: Algorithm) -> list[str]:
    """Ours, and any from which a plugin comes."""
    names = dict.fromkeys(_LIBRARIES)
    for package in {type(plugin).__module__.partition(".")[0] for plugin in algorithm} - {"evoframe_plugins"}:
        with suppress(metadata.PackageNotFoundError):
            names[metadata.distribution(package).name] = None
    return list(names)


def _summary(result: Result) -> str:
    network, task = result.network, result.task
    rows = {
        "stop reason": result.stop_reason or "none yet",
        "goal": goal(task.maximize, task.fitness_name),
        "fitness": f"{result.fitness:.6g}",
        "network": size_of(network),
        "generations": f"{result.generations:,}",
        "evaluations": f"{result.evaluations:,}" + f", of which {result.lost:,} were lost" * bool(result.lost),
        "seed": result.seed,
    }
    return html_table(rows.items())


def _first_pictures(result: Result) -> Iterator[tuple[str, str]]:
    yield "The network", network_svg(result.network)
    yield "Fitness", _as_svg(partial(plot.fitness, result))


def _pictures(result: Result) -> Iterator[tuple[str, str]]:
    """Those that have something to show."""
    yield from _first_pictures(result)
    yield "Size", _as_svg(partial(plot.size, result))
    if not result.task.noisy:  # Its front would show luck.
        yield "Fitness against size", _as_svg(partial(plot.front, result))
    if max(result.logbook.select("species")) > 1:
        yield "Species", _as_svg(partial(plot.species, result))
    if isinstance(result.logbook[-1].get("intensity"), Real):
        yield "Mutation intensity", _as_svg(partial(plot.intensity, result))
    if result.network.n_inputs == 2:
        yield "The network's answers", _as_svg(partial(plot.surface, result), plane.INCHES)


def _figures(pictures: Iterable[tuple[str, str]]) -> str:
    figures = (
        f'<figure style="margin: 0; max-width: 100%"><figcaption><b>{escape(caption)}</b></figcaption>'
        f'<img style="max-width: 100%" alt="{escape(caption)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"></figure>\n'
        for caption, svg in pictures
    )
    return f'<div style="display: flex; flex-wrap: wrap; gap: 1em; margin-top: 1.5em">\n{"".join(figures)}</div>'
