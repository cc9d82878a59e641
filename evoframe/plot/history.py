"""Pictures of a run."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.plot.canvas import AS_TYPED, BLUE, GREY, ORANGE, as_result, axes, is_wide
from evoframe.records import SPECIES_SIZES, Result

_LARGEST_DRAWN = 1e150  # Axes overflow on far larger values.
_FEW_POINTS, _MOST_PIXELS = 30, 1000


def fitness(result: Result, ax: Axes | None = None) -> Axes:
    """The best fitness so far, or on a noisy task the champion's, and the population's mean."""
    ax, label = _over_time(result, ax), "the champion" if result.task.noisy else "best so far"
    best = _line(ax, result, "best", label=label, color=BLUE, drawstyle="steps-post", zorder=3)
    mean = _column(result, "mean")
    # A few very bad networks would squash the curve of the best, so the mean is cut off where it strays far.
    known = best[~np.isnan(best)] if not np.isnan(best).all() else np.zeros(1)
    is_far = abs(mean - known.mean()) > 5 * max(np.ptp(known), 0.1 * abs(known).max() or np.inf)
    ax.update_datalim([(0, value) for value in mean[~is_far & ~np.isnan(mean)]])
    _show_fitness(ax, result, np.append(best, mean[~is_far]))
    ax.set_ylim(ax.get_ylim())
    label = "mean of the population" + ", cut off" * bool(is_far.any())
    _line(ax, result, "mean", label=label, color=GREY, linewidth=1, alpha=0.7)
    ax.legend()
    return ax


def size(result: Result, ax: Axes | None = None) -> Axes:
    """The links and the hidden nodes of the best network so far, and the population's means."""
    ax = _over_time(result, ax)
    for column, what, colour in (("links", "links", BLUE), ("hidden", "hidden nodes", ORANGE)):
        _line(ax, result, column, label=f"{what} of the best", color=colour, drawstyle="steps-post")
        _line(ax, result, f"mean_{column}", label=f"mean {what}", color=colour, linewidth=1, linestyle=":")
    ax.set(ylabel="size", ylim=(0, None))
    ax.yaxis.set_major_locator(_whole_numbers())
    ax.legend()
    return ax


def species(result: Result, ax: Axes | None = None) -> Axes:
    """Each species' share of the population, as a band. The oldest is at the bottom."""
    ax, count = _over_time(result, ax), len(result.logbook)
    heights, columns = (np.arange(_MOST_PIXELS // 2) + 0.5) / (_MOST_PIXELS // 2), []
    for generation in np.linspace(0, count - 1, min(count, _MOST_PIXELS)).round().astype(int):
        pairs = result.logbook[generation].get(SPECIES_SIZES, "0:1").split()
        labels, sizes = np.array([pair.split(":") for pair in pairs], np.int64).T
        columns.append(labels[sizes.cumsum().searchsorted(heights * sizes.sum())])
    # Multiples of irrational numbers never repeat, so any two neighbours differ.
    hue, depth, light = (np.transpose(columns) * step % 1 for step in (0.618034, 0.414214, 0.732051))
    colours = hsv_to_rgb(np.dstack([(hue + 0.57) % 1, 0.8 - 0.5 * depth, 0.7 + 0.3 * light]))
    ax.imshow(colours, aspect="auto", origin="lower", interpolation="none", extent=(-0.5, count - 0.5, 0, 1))
    ax.set(ylabel="share of the population, by species")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(False)
    return ax


def intensity(result: Result, ax: Axes | None = None) -> Axes:
    """The mutation intensity, under a plugin that adapts it, and the generations that brought a better best."""
    if "intensity" not in as_result(result).logbook[-1]:
        raise EvoframeError(
            "The logbook has no intensity. MutationControl and OneFifthRule record one, from generation 1 on."
        )
    ax = _over_time(result, ax)
    _line(ax, result, "intensity", label="intensity", color=ORANGE, drawstyle="steps-mid")
    better = 1 + np.flatnonzero(np.diff(_column(result, "best")) * (1 if result.task.maximize else -1) > 0)
    ax.plot(better, np.zeros(len(better)), "|", color=BLUE, markersize=14, label="a better best fitness")
    ax.set(ylabel="edits for a child", ylim=(0, 1.2 * ax.get_ylim()[1]))
    ax.yaxis.set_major_locator(_whole_numbers())
    ax.legend(loc="upper left", ncols=2)
    return ax


def front(result: Result, ax: Axes | None = None) -> Axes:
    """Fitness against size, of the networks that no other beats on both."""
    points, chosen = as_result(result).front, result.network
    ax, scores = axes(ax), _drawable([point.fitness for point in points])
    ax.step([point.size for point in points], scores, "o-", where="post", color=BLUE, label="the best for its size")
    style: dict[str, Any] = {"color": ORANGE, "markersize": 13, "fillstyle": "none", "markeredgewidth": 2}
    if not result.task.noisy:  # There the front has the latest raw scores, and the result a mean of many.
        ax.plot(chosen.n_hidden + chosen.n_links, _drawable([result.fitness]), "o", label="the result", **style)
    ax.set(xlabel="hidden nodes and links")
    ax.xaxis.set_major_locator(_whole_numbers())
    _show_fitness(ax, result, np.append(scores, _drawable([result.fitness])))
    ax.grid(alpha=0.25)
    ax.legend()
    return ax


def _whole_numbers() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)


def _over_time(result: Result, ax: Axes | None) -> Axes:
    as_result(result)
    ax = axes(ax)
    ax.set(xlabel="generation")
    ax.xaxis.set_major_locator(_whole_numbers())
    ax.grid(alpha=0.25)
    return ax


def _drawable(values: list[Any]) -> Array:
    array = np.array(values, np.float64)
    return np.where(abs(array) < _LARGEST_DRAWN, array, np.nan)


def _column(result: Result, name: str) -> Array:
    return _drawable(result.logbook.select(name))


def _line(ax: Axes, result: Result, name: str, **style: Any) -> Array:
    values = _column(result, name)
    ax.plot(values, marker="." if len(values) < _FEW_POINTS else "", **style)
    return values


def _show_fitness(ax: Axes, result: Result, values: Array) -> None:
    task = result.task
    if not task.maximize and is_wide(values):
        ax.set_yscale("log")
    name = task.fitness_name.replace(" on the ", "\non the ")
    ax.set_ylabel(f"{name} ({'higher' if task.maximize else 'lower'} is better)", **AS_TYPED)
