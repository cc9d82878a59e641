"""Plain, slow versions of the kernels, on genomes held as dictionaries."""

from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import expit, logsumexp

from evoframe.kernels import activation_name

FUNCTIONS = {"identity": lambda x: x, "sigmoid": expit, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}
FUNCTIONS |= {"sine": np.sin, "gaussian": lambda x: np.exp(-x * x), "abs": np.abs}


class Node(NamedTuple):
    layer: int
    bias: float
    gain: float
    activation: str


class Link(NamedTuple):
    source: int
    target: int
    weight: float
    enabled: bool
    recurrent: bool

    @property
    def ends(self):
        return self.source, self.target, self.recurrent


@dataclass
class Plain:
    """Nodes by id, and links by innovation number with node ids as their ends."""

    n_inputs: int
    n_outputs: int
    nodes: dict
    links: dict

    @property
    def outputs(self):
        return range(self.n_inputs, self.n_inputs + self.n_outputs)

    @property
    def enabled(self):
        return [link for link in self.links.values() if link.enabled]

    def graph(self, links):
        graph = nx.DiGraph((link.source, link.target) for link in links)
        graph.add_nodes_from(self.nodes)
        return graph

    def live_nodes(self):
        graph = self.graph(self.enabled)
        live = set(self.outputs).union(*(nx.ancestors(graph, output) for output in self.outputs))
        return live - set(range(self.n_inputs))


def unpack(genomes):
    genes, plains = genomes.genes, []
    for row in range(len(genomes)):
        nodes = genes.nodes[genes.node_start[row] : genes.node_start[row + 1]].tolist()
        links = genes.links[genes.link_start[row] : genes.link_start[row + 1]].tolist()
        ids = [node[0] for node in nodes]
        by_id = {id_: Node(layer, bias, gain, activation_name(kind)) for id_, layer, bias, gain, kind in nodes}
        by_number = {number: Link(ids[source], ids[target], *rest) for number, source, target, *rest in links}
        assert ids == sorted(by_id)
        assert [link[0] for link in links] == sorted(by_number)
        plains.append(Plain(genes.n_inputs, genes.n_outputs, by_id, by_number))
    return plains


def assert_valid(genomes):
    for plain in unpack(genomes):
        links = list(plain.links.values())
        forward = [link for link in links if not link.recurrent]
        assert len({link.ends for link in links}) == len(links)
        assert nx.is_directed_acyclic_graph(plain.graph(forward))
        assert all(plain.nodes[link.source].layer < plain.nodes[link.target].layer for link in forward)
        assert all(link.target >= plain.n_inputs and np.isfinite(link.weight) for link in links)
        assert min(plain.nodes) >= 0
        assert min(plain.links, default=0) >= 0


def evaluate(plain, rows, previous=None):
    """Every node's value on the rows, and what went into its activation. `previous` feeds recurrent links."""
    values, sums = dict(enumerate(np.asarray(rows, float).T)), {}
    for id_ in nx.topological_sort(plain.graph(link for link in plain.enabled if not link.recurrent)):
        if id_ >= plain.n_inputs:
            node, total = plain.nodes[id_], np.zeros(len(rows))
            for link in plain.enabled:
                if link.target == id_:
                    source = (previous or {}).get(link.source, 0) if link.recurrent else values[link.source]
                    total += link.weight * source
            sums[id_] = node.gain * (total + node.bias)
            values[id_] = FUNCTIONS[node.activation](sums[id_])
    return values, sums


def outputs(plain, rows, softmax=False):
    values, _ = evaluate(plain, rows)
    out = np.column_stack([values[id_] for id_ in plain.outputs])
    return np.exp(out - logsumexp(out, axis=1, keepdims=True)) if softmax else out


def loss(plain, table, rows=None):
    rows = table.rows if rows is None else rows
    inputs, targets = table.inputs[rows], table.targets[rows].astype(float)
    if table.softmax:
        targets = np.eye(plain.n_outputs)[targets[:, 0].astype(int)]
    weights = table.row_weights[rows].astype(float) if len(table.row_weights) else None
    if not table.cross_entropy:
        return np.average(
            (outputs(plain, inputs, table.softmax) - targets) ** 2 @ table.importance, weights=weights
        )
    _, sums = evaluate(plain, inputs)
    logits = np.column_stack([sums[id_] for id_ in plain.outputs])
    if table.softmax:
        return np.average(logsumexp(logits, axis=1) - (logits * targets).sum(axis=1), weights=weights)
    return np.average((np.logaddexp(0, logits) - logits * targets)[:, 0], weights=weights)


def distance(first, second, excess, disjoint, weight, normalize):
    matching, others = first.links.keys() & second.links.keys(), first.links.keys() ^ second.links.keys()
    n_excess = sum(number > min(max(first.links), max(second.links)) for number in others)
    differences = [abs(first.links[number].weight - second.links[number].weight) for number in matching]
    for id_ in first.nodes.keys() & second.nodes.keys() - set(range(first.n_inputs)):
        differences.append(abs(first.nodes[id_].bias - second.nodes[id_].bias))
    size = max(len(first.links), len(second.links)) if normalize else 1
    return (excess * n_excess + disjoint * (len(others) - n_excess)) / size + weight * np.mean(differences)


def descend(gradient, weights, steps, learning_rate, momentum, adam, decay=0.999):
    """Full-batch gradient descent, as the textbooks write it."""
    mean = square = velocity = 0
    for step in range(1, steps + 1):
        slope = gradient(weights)
        if adam:
            mean, square = momentum * mean + (1 - momentum) * slope, decay * square + (1 - decay) * slope**2
            velocity = -learning_rate * mean / (1 - momentum**step) / (np.sqrt(square / (1 - decay**step)) + 1e-8)
        else:
            velocity = momentum * velocity - learning_rate * slope
        weights = weights + velocity
    return weights


DERIVATIVES = {"identity": np.ones_like, "sigmoid": lambda x: expit(x) * expit(-x), "relu": lambda x: x > 0}
DERIVATIVES |= {"tanh": lambda x: 1 - np.tanh(x) ** 2, "sine": np.cos, "abs": np.sign}
DERIVATIVES |= {"gaussian": lambda x: -2 * x * np.exp(-x * x)}


def gradient(plain, table):
    """Of `loss`, by backpropagation: a slope for each node's bias by id, and for each link by number."""
    values, sums = evaluate(plain, table.inputs[table.rows])
    out, targets = outputs(plain, table.inputs[table.rows], table.softmax), table.targets[table.rows]
    misses = out - (np.eye(plain.n_outputs)[targets[:, 0].astype(int)] if table.softmax else targets)
    if not table.cross_entropy:
        misses = 2 * misses * table.importance
        if table.softmax:
            misses = out * (misses - (misses * out).sum(axis=1, keepdims=True))
    weights = table.row_weights[table.rows] if len(table.row_weights) else np.ones(len(table.rows))
    errors = dict.fromkeys(plain.nodes, 0) | dict(
        zip(plain.outputs, misses.T * weights / weights.sum(), strict=True)
    )
    biases, links = {}, {}
    for id_ in reversed(list(sums)):
        node, error = plain.nodes[id_], errors[id_]
        cancelled = table.cross_entropy and id_ in plain.outputs
        error = error * node.gain * (1 if cancelled else DERIVATIVES[node.activation](sums[id_]))
        biases[id_] = np.sum(error)
        for number, link in plain.links.items():
            if link.enabled and link.target == id_:
                links[number] = np.sum(error * values[link.source])
                errors[link.source] = errors[link.source] + error * link.weight
    return biases, links
