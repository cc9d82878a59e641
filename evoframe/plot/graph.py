"""The picture of a network."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from matplotlib.transforms import ScaledTranslation

from evoframe.kernels import ACTIVATIONS, Array
from evoframe.network import Network
from evoframe.plot.canvas import AS_TYPED, BLUE, GREY, ORANGE, add_legend, as_network, axes, plain
from evoframe.plot.layout import depths, heights
from evoframe.records import Result
from evoframe.wording import size_of

_BUILT_IN_FILLS = ("#bbbbbb", "#f0e442", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000000")
_FILLS = dict(zip(ACTIVATIONS, _BUILT_IN_FILLS, strict=True))
_KEY: dict[str, Any] = {"ncols": 6, "frameon": False, "fontsize": 8, "columnspacing": 1, "handletextpad": 0.4}
# In points.
_LARGEST_NODE, _LARGEST_TEXT, _SMALLEST_TEXT, _WIDEST_LINK = 16, 9, 6, 2.5
# Beyond these, links are drawn ever fainter, without arrows, as pixels, and not at all.
_FEW_LINKS, _MOST_ARROWS, _MOST_LINES, _MOST_LINKS = 80, 100, 3000, 20_000


def network(network: Network | Result, ax: Axes | None = None) -> Axes:
    """From inputs on the left to outputs on the right.

    A link is blue for a positive weight and orange for a negative one, and the wider the larger that is. Recurrent
    links are dashed arrows. A node's colour is its activation.
    """
    network = as_network(network)
    graph = network.to_networkx()
    depth = depths(graph)
    ax, places = axes(ax, inches_for(network)), np.column_stack([depth / depth.max(), heights(graph, depth)])
    width, height = (72 * pixels / ax.figure.dpi for pixels in ax.bbox.size)
    diameter = float(np.clip(0.7 * min(height / np.bincount(depth).max(), 3 * width / depth.max()), 1.5, None))
    diameter = min(diameter, _LARGEST_NODE, 110 / np.sqrt(len(depth)) + 1)
    key = _draw_links(ax, graph, places, diameter) + _draw_nodes(ax, graph, places, diameter)
    n_inputs, n_ends = network.n_inputs, network.n_inputs + network.n_outputs
    inputs = [graph.nodes[node]["name"] or f"x{node}" for node in range(n_inputs)]
    _name(ax, inputs, places[:n_inputs], height, -diameter / 2 - 3)
    _name(ax, _output_names(network), places[n_inputs:n_ends], height, diameter / 2 + 3)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    cut = f", the strongest {_MOST_LINKS:,} drawn" * (network.n_links > _MOST_LINKS)
    ax.set_title(size_of(network) + cut, fontsize="medium")
    add_legend(
        ax, key, [str(each.get_label()) for each in key], loc="upper center", bbox_to_anchor=(0.5, 0), **_KEY
    )
    ax.set_axis_off()
    return ax


def inches_for(network: Network) -> tuple[float, float]:
    """Room for its nodes and names."""
    room = np.sqrt(network.n_hidden)
    tall = max(4.0, 0.55 * room, 1.2 + 0.13 * max(network.n_inputs, network.n_outputs))
    return float(np.clip(0.85 * room, 6.4, 14)), min(float(tall), 12.0)


def _output_names(network: Network) -> list[str]:
    if network.labels is None:
        return [f"y{output}" for output in range(network.n_outputs)]
    return list(map(str, network.labels)) if network.n_outputs > 1 else [f"P({network.labels[1]})"]


def _name(ax: Axes, names: list[str], places: Array, room: float, offset: float) -> None:
    """As many as there is room for, evenly spread."""
    step = int(np.ceil(_SMALLEST_TEXT * len(names) / room))
    points = np.clip(0.85 * room * step / len(names), _SMALLEST_TEXT, _LARGEST_TEXT)
    style: dict[str, Any] = {"ha": "right" if offset < 0 else "left", "va": "center", "fontsize": points}
    for name, place in zip(names[::step], places[::step], strict=True):
        ax.annotate(plain(name), place, (offset, 0), textcoords="offset points", **style, **AS_TYPED)


def _draw_nodes(ax: Axes, graph: Any, places: Array, diameter: float) -> list[Line2D]:
    kinds = np.array([activation for _, activation in graph.nodes(data="activation", default="")])
    style: dict[str, Any] = {"linestyle": "", "markeredgecolor": GREY, "markeredgewidth": min(0.8, diameter / 8)}
    key = []
    for index, kind in enumerate(np.unique(kinds)):
        shape, fill = ("o", _FILLS.get(kind, f"C{3 + index}")) if kind else ("s", "white")
        points = diameter * (1 if kind else 0.8)
        ax.plot(*places[kinds == kind].T, marker=shape, color=fill, markersize=points, clip_on=False, **style)
        key.append(Line2D([], [], marker=shape, color=fill, markersize=8, label=plain(kind) or "input", **style))
    return key


def _draw_links(ax: Axes, graph: Any, places: Array, diameter: float) -> list[Line2D]:
    if not (links := sorted(graph.edges(data=True), key=lambda link: abs(link[2]["weight"]))[-_MOST_LINKS:]):
        return []
    ends = places[[link[:2] for link in links]]
    weights, recurrent = (np.array([link[2][field] for link in links]) for field in ("weight", "recurrent"))
    # The more links there are, the fewer stand out. A single large weight does not make all the others faint.
    crowd = max(1.0, len(links) / _FEW_LINKS)
    large = float(np.quantile(abs(weights), 1 - 0.05 / np.sqrt(crowd), method="higher"))
    strength, widest = np.minimum(abs(weights) / large, 1), max(_WIDEST_LINK / crowd**0.25, 0.8)
    widths, faintest = widest * (0.2 + 0.8 * strength), 0.45 / crowd**0.4
    colours = to_rgba_array([ORANGE, BLUE])[(weights > 0).astype(int)]
    colours[:, 3] = faintest + (0.9 - faintest) * strength ** min(3, np.sqrt(crowd))
    arrows = np.flatnonzero(recurrent)[-_MOST_ARROWS:]
    colours[arrows, 3] = np.maximum(colours[arrows, 3], 0.6)
    for index in arrows:
        _draw_arrow(ax, ends[index], diameter, color=colours[index], linewidth=max(widths[index], 0.8))
    for rows, dashes in ((np.flatnonzero(~recurrent), "-"), (np.flatnonzero(recurrent)[:-_MOST_ARROWS], "--")):
        lines = LineCollection(list(ends[rows]), colors=colours[rows], linewidths=widths[rows], linestyles=dashes)
        lines.set(zorder=1, rasterized=len(rows) > _MOST_LINES)
        ax.add_collection(lines)
    key = [
        Line2D([], [], color=colour, linewidth=widest, label=f"weight {sign}{large:.2g}")
        for colour, sign in ((BLUE, "+"), (ORANGE, "\N{MINUS SIGN}"))
    ]
    return key + [Line2D([], [], color=GREY, linestyle="--", label="recurrent")] * bool(len(arrows))


def _draw_arrow(ax: Axes, ends: Array, diameter: float, **style: Any) -> None:
    """An arc, since an ordinary link may join the same nodes. To the node itself, it is a loop."""
    style |= {"linestyle": (0, (3, 2)), "arrowstyle": "-|>", "mutation_scale": 9, "zorder": 1.5, "clip_on": False}
    if (ends[0] != ends[1]).any():
        arc = FancyArrowPatch(*ends, connectionstyle="arc3,rad=0.25", shrinkB=diameter / 2, **style)
    else:
        inches = np.array([(0.3, 0.4), (1.8, 2.2), (-1.8, 2.2), (-0.3, 0.4)]) * max(diameter, 8) / 72
        data: Any = ax.transData
        at_node = ax.figure.dpi_scale_trans + ScaledTranslation(ends[0, 0], ends[0, 1], data)
        arc = FancyArrowPatch(path=Path(inches, [Path.MOVETO, *[Path.CURVE4] * 3]), transform=at_node, **style)
    ax.add_artist(arc)
