"""Where a network's nodes go: a column for each depth, and in it an order with few crossings."""

import networkx as nx
import numpy as np
from scipy import sparse

from evoframe.kernels import Array

_SWEEPS = 8


def depths(graph: nx.MultiDiGraph) -> Array:
    """Inputs are at 0, and all outputs come last. A hidden node is just after the last node that it reads."""
    forward = nx.DiGraph((source, target) for source, target, back in graph.edges(data="recurrent") if not back)
    kinds, depth = np.array([kind for _, kind in graph.nodes(data="kind")]), np.zeros(len(graph), np.int64)
    depth[kinds == "hidden"] = 1
    for node in nx.topological_sort(forward):
        depth[node] = max([depth[node], *(depth[source] + 1 for source in forward.predecessors(node))])
    depth[kinds == "output"] = depth[kinds != "output"].max() + 1
    return depth


def heights(graph: nx.MultiDiGraph, depth: Array) -> Array:
    """From 0 at the bottom to 1. Inputs and outputs keep their order; other nodes move to their neighbours."""
    columns = np.split(depth.argsort(kind="stable"), np.bincount(depth).cumsum()[:-1])
    height = np.zeros(len(depth))
    places = [(np.arange(len(column))[::-1] + 0.5) / len(column) for column in columns]
    for index, place in enumerate(places[1:-1], start=1):
        # Nodes in a row would hide the links that pass them. The golden ratio's multiples never line up.
        place += 0.85 * ((index * 0.618) % 1 - 0.5) / len(place)
    for column, place in zip(columns, places, strict=True):
        height[column] = place
    ends = np.array([(source, target) for source, target, _ in graph.edges], np.int64).reshape(-1, 2)
    strengths = [abs(weight) + 1e-9 for *_, weight in graph.edges(data="weight")]
    pull = sparse.csr_array((strengths, ends.T), shape=(len(depth), len(depth)))
    pull = pull + pull.T
    for _ in range(_SWEEPS):
        wanted = pull @ height / np.maximum(pull.sum(axis=1), 1e-30)
        for column, place in zip(columns[1:-1], places[1:-1], strict=True):
            height[column[(-wanted[column]).argsort(kind="stable")]] = place
    return height
