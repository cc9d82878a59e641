"""Pictures for the experiments."""

from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import evoframe as ef

BLUE, RED = "#2166ac", "#b2182b"


def panels(rows: int, columns: int, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4 * columns, 3.3 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def save(figure: Figure, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{name}.png", dpi=80)
    print("wrote", folder / f"{name}.png")


def draw_boundary(axes: Axes, network: ef.Network, task: Any, title: str) -> None:
    """The network's output as the background of the task's points."""
    margin = 0.08 * np.ptp(task.X)
    low, high = task.X.min() - margin, task.X.max() + margin
    grid = np.stack(np.meshgrid(*[np.linspace(low, high, 200)] * 2), axis=-1)
    outputs = network(grid.reshape(-1, 2)).reshape(200, 200)
    axes.imshow(outputs, origin="lower", extent=(low, high, low, high), cmap="RdBu_r", vmin=0, vmax=1, alpha=0.45)
    axes.scatter(*task.X.T, c=np.where(task.y, RED, BLUE), s=4 if len(task.y) > 50 else 60)
    axes.set(title=title, xticks=[], yticks=[])


def draw_network(axes: Axes, network: ef.Network, title: str) -> None:
    """A small network, from left to right. Positive weights are red, and negative ones blue."""
    graph = nx.DiGraph(network.to_networkx())
    places = {
        node: (column, row - (len(nodes) - 1) / 2)
        for column, nodes in enumerate(nx.topological_generations(graph))
        for row, node in enumerate(sorted(nodes))
    }
    colours = [RED if weight > 0 else BLUE for *_, weight in graph.edges(data="weight")]
    labels = {node: {"input": "in", "output": "out"}.get(kind, "") for node, kind in graph.nodes(data="kind")}
    style = {"node_color": "white", "edgecolors": "black", "node_size": 700, "connectionstyle": "arc3,rad=0.15"}
    nx.draw_networkx(graph, places, ax=axes, labels=labels, edge_color=colours, width=1.5, **style)
    axes.set(title=title, frame_on=False)
    axes.margins(0.15)
