"""What a network of two inputs answers, all over the plane."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from evoframe.arrays import as_numbers, require_finite
from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.network import Network
from evoframe.plot.canvas import AS_TYPED, BLUE, ORANGE, add_legend, as_network, axes, plain
from evoframe.records import Result
from evoframe.tasks.data import DataTask

INCHES = (6.0, 4.8)
_PIXELS, _MOST_POINTS, _MOST_NAMED, _MOST_DOTS = 300, 1500, 20, 100


def surface(
    network: Network | Result, ax: Axes | None = None, *, X: ArrayLike | None = None, y: ArrayLike | None = None
) -> Axes:
    """A classifier's classes, paler where it is less sure, or else the value of the first output.

    It covers the rows `X`, which are drawn as points in the colours of `y`. A result brings those of its task.
    """
    task = network.task if isinstance(network, Result) else None
    network = as_network(network)
    if network.n_inputs != 2:
        raise EvoframeError(f"A surface needs a network of 2 inputs, and this one has {network.n_inputs}.")
    coding = network._coding
    if X is None and isinstance(task, DataTask):
        points, truth = _rows_of(task)
    else:
        points, truth = _given_rows(network, X, y)
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else _usual_range(coding.scaling[:2])
    margin = np.where(high > low, 0.08 * (high - low), np.maximum(1, 0.01 * abs(low)))
    across, up = np.linspace(low - margin, high + margin, _PIXELS).T
    answers = network(np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)).reshape(_PIXELS, _PIXELS, -1)
    ax, shown = axes(ax, INCHES), _sample(len(points))
    frame = {"extent": (*across[[0, -1]], *up[[0, -1]]), "origin": "lower", "aspect": "auto"}
    if network.labels is None:
        fills = _draw_values(ax, answers[..., 0], truth, frame)
    else:
        fills = _draw_classes(ax, answers, network.labels, frame)[truth.astype(np.intp)]
    area = float(np.clip(4000 / max(len(shown), 1), 9, 70))
    fill: Any = fills[shown] if len(fills) else "white"
    dots = ax.scatter(points[shown, 0], points[shown, 1], area, fill, edgecolors="black", linewidths=0.3)
    dots.set_rasterized(len(shown) > _MOST_DOTS)
    first, second = map(plain, coding.input_names or ("x0", "x1"))
    ax.set_xlabel(first, **AS_TYPED)
    ax.set_ylabel(second, **AS_TYPED)
    return ax


def _sample(count: int) -> Array:
    """In a random order, so that no class covers the others."""
    return np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False)


def _usual_range(scaling: Array) -> tuple[Array, Array]:
    return scaling[:, 0] - 2 * scaling[:, 1], scaling[:, 0] + 2 * scaling[:, 1]


def _rows_of(task: DataTask) -> tuple[Array, Array]:
    """In the user's units, with each one's class number or first target."""
    table, (offsets, scales) = task.training, task.coding.scaling.T
    return table.inputs * scales[:2] + offsets[:2], table.targets[:, 0] * scales[2] + offsets[2]


def _given_rows(network: Network, X: ArrayLike | None, y: Any) -> tuple[Array, Array]:
    points = np.zeros((0, 2)) if X is None else network._coding.inputs(X)
    if points.shape[1:] != (2,):
        raise EvoframeError(f"X must have the shape (rows, 2), not {points.shape}.")
    require_finite("X", points)
    if y is None:
        return points, np.zeros(0)
    if len(y) != len(points):
        raise EvoframeError(f"X has {len(points)} rows, but y has {len(y)}.")
    if network.labels is None:
        return points, as_numbers("y", y).reshape(len(y), -1)[:, 0]
    numbers = {label: number for number, label in enumerate(network.labels.tolist())}
    try:
        return points, np.array([numbers[label] for label in np.ravel(y).tolist()])
    except KeyError as error:
        raise EvoframeError(f"y has the label {error}, which is none of the network's.") from None


def _draw_values(ax: Axes, values: Array, truth: Array, frame: dict[str, Any]) -> Array:
    """Returns the colours of the true values."""
    scale = Normalize()
    scale.autoscale(np.ma.masked_invalid(np.append(values, truth)))
    image = ax.imshow(values, norm=scale, **frame)
    ax.figure.colorbar(image, ax=ax, label="y0")
    return image.to_rgba(truth)


def _draw_classes(ax: Axes, probabilities: Array, labels: Array, frame: dict[str, Any]) -> Array:
    """Returns the colours of the classes."""
    if probabilities.shape[-1] == 1:
        probabilities = np.dstack([1 - probabilities, probabilities])
    count = len(labels)
    if count <= 10:
        colours = to_rgba_array([BLUE, ORANGE]) if count == 2 else colormaps["tab10"](np.arange(count))
    else:
        colours = colormaps["turbo"]((np.arange(count) * 0.618) % 1)
    sureness = (probabilities.max(axis=-1) - 1 / count) / (1 - 1 / count)
    picture = colours[probabilities.argmax(axis=-1)]
    picture[..., 3] = 0.1 + 0.4 * np.nan_to_num(sureness).clip(0, 1)
    ax.imshow(picture, **frame)
    if count <= _MOST_NAMED:
        key = [Patch(color=colour) for colour in colours]
        add_legend(ax, key, map(plain, labels), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return colours
