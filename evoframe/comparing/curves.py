"""The picture of a comparison."""

import textwrap
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from evoframe.comparing.terms import Run, Terms
from evoframe.kernels import Array
from evoframe.plot.canvas import AS_TYPED, add_legend, axes, is_wide, rendered

_INCHES, _N_POINTS, _N_COLOURS, _DASHES = (8, 5), 400, 10, ("-", "--", ":", "-.")


def draw(groups: dict[str, list[Run]], terms: Terms, can_succeed: bool, ax: Axes | None) -> Axes:
    ax = axes(ax, _INCHES)
    drawn = [run for runs in groups.values() for run in runs if run.curve]
    first = min((run.curve[0][0] for run in drawn), default=1)
    last = max([2 * first, *(run.evaluations or 0 for run in drawn)])
    grid = np.geomspace(first, last * 1.1, _N_POINTS)  # A little beyond, so that the last step shows.
    lines, labels, shown = list[Line2D](), [], []
    for index, (label, runs) in enumerate(groups.items()):
        shown.append(quartiles := _quartiles(runs, grid, terms.worst))
        colour, dashes = f"C{index % _N_COLOURS}", _DASHES[index // _N_COLOURS % len(_DASHES)]
        ax.fill_between(grid, quartiles[0], quartiles[2], step="post", color=colour, alpha=0.18, linewidth=0)
        lines += ax.step(grid, quartiles[1], where="post", color=colour, linestyle=dashes, label=label)
        end = np.searchsorted(grid, np.median([run.evaluations or 0 for run in runs]))
        ax.scatter(grid[end : end + 1], quartiles[1, end : end + 1], color=colour, edgecolor="white", zorder=3)
        notes = [f"{sum(run.success for run in runs)} of {len(runs)} succeeded"] * can_succeed
        if errors := sum(bool(run.error) for run in runs):
            notes.append(f"{errors} with an error")
        labels.append(f"{label} ({', '.join(notes)})" if notes else label)
    lines.append(Line2D([], [], color="0.3", marker="o", linestyle=""))
    labels.append("half the runs have ended")
    if (target := terms.budget.target) is not None:
        lines.append(ax.axhline(target, color="0.3", linestyle=":", linewidth=1))
        labels.append("target")
    is_log = is_wide(np.append(shown, [] if target is None else [target]))
    ax.set(xscale="log", yscale="log" if is_log else "linear", xlim=grid[[0, -1]], xlabel="evaluations")
    ax.set_ylabel(textwrap.fill(f"best {terms.fitness_name}", 50), **AS_TYPED)
    ax.set_title(f"{terms.task}: the median run, and the middle half", **AS_TYPED)
    ax.grid(alpha=0.25)
    add_legend(ax, lines, labels, fontsize="small", loc="best")
    return ax


def as_png(plot: Callable[[Axes], object]) -> bytes:
    return rendered(plot, "png", _INCHES)


def _quartiles(runs: list[Run], grid: Array, worst: float) -> Array:
    """A run that has ended keeps its last fitness. One that has none yet, or has failed, counts as the worst."""
    table = np.empty((len(runs), len(grid)))
    for row, run in zip(table, runs, strict=True):
        evaluations, best = np.array([(0, worst), *run.curve]).T
        row[:] = best[np.searchsorted(evaluations, grid, side="right") - 1]
    with np.errstate(invalid="ignore", over="ignore"):
        middle = np.median(table, axis=0)
    low, high = np.quantile(table, 0.25, axis=0, method="lower"), np.quantile(table, 0.75, axis=0, method="higher")
    quartiles = np.array([low, middle, high])
    return np.where(np.isfinite(quartiles), quartiles, np.nan)
