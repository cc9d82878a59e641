"""The first population."""

from itertools import accumulate, pairwise

import numpy as np

import evoframe as ef
from evoframe.kernels import LINK, NODE, Activation, Array, Genes, activation_number
from evoframe_plugins.choices import Distribution, NonNegative, Whole


@ef.settings
class InitialTopology:
    """Start with the inputs linked to the outputs, directly or through hidden layers.

    Each link between neighbouring layers exists with `link_probability`. Weights and biases are drawn at
    `scale`, which `per_input=True` divides by the root of a node's number of inputs. `gain` steepens the hidden
    nodes, and the outputs if they have the same activation.

    On a task with `memory=True`, `memory_nodes` further hidden nodes stand between the inputs and the outputs, with
    recurrent links among them all. `biases=False` starts all biases at zero.
    """

    hidden: tuple[ef.Count, ...] = ()
    link_probability: ef.Probability = 1.0
    distribution: Distribution = "normal"
    scale: NonNegative = 1.0
    per_input: bool = False
    activation: Activation = "sigmoid"
    gain: ef.Positive = 1.0
    memory_nodes: Whole = 0
    biases: bool = True

    @ef.hookimpl
    def initialize(self, size: int, context: ef.Context) -> ef.Genomes:
        task, rng = context.task, context.rng
        inputs, outputs, memory, *hidden = self._groups(task)
        joined = [*pairwise([inputs, *hidden, outputs]), (inputs, memory), (memory, outputs), (memory, memory)]
        nodes, plan = self._nodes(outputs, memory, hidden, task)[np.newaxis].repeat(size, axis=0), _links(joined)
        n_sources = np.bincount(plan["target"], minlength=nodes.shape[1])
        scales = (n_sources > 0) * self.scale / np.sqrt(np.maximum(n_sources * self.per_input, 1))
        nodes["bias"] = self._draw(rng, nodes.shape) * scales * self.biases
        links = plan[np.newaxis].repeat(size, axis=0)
        links["weight"] = self._draw(rng, links.shape) * scales[plan["target"]]
        node_start, link_start = np.arange(size + 1) * nodes.shape[1], np.arange(size + 1) * len(plan)
        if self.link_probability < 1:
            exists = rng.random(links.shape) < self.link_probability
            exists[np.arange(size), rng.integers(len(plan), size=size)] |= ~exists.any(axis=1)
            links, link_start[1:] = links[exists], exists.sum(axis=1).cumsum()
        return ef.Genomes(
            Genes(nodes.ravel(), links.ravel(), node_start, link_start, task.n_inputs, task.n_outputs)
        )

    def _groups(self, task: ef.Task) -> list[range]:
        """The positions of the inputs, the outputs, the memory nodes and each hidden layer."""
        ends = accumulate([0, task.n_inputs, task.n_outputs, self.memory_nodes * task.memory, *self.hidden])
        return [range(first, end) for first, end in pairwise(ends)]

    def _nodes(self, outputs: range, memory: range, hidden: list[range], task: ef.Task) -> Array:
        nodes = np.zeros(task.n_inputs + sum(map(len, [outputs, memory, *hidden])), NODE)
        nodes["id"], nodes["gain"] = np.arange(len(nodes)), 1.0
        last = max(len(hidden), len(memory) > 0) + 1
        for layer, group in [(1, memory), *enumerate(hidden, start=1), (last, outputs)]:
            activation = task.output_activation if group is outputs else self.activation
            some = nodes[group.start : group.stop]
            some["layer"], some["activation"] = layer, activation_number(activation)
            some["gain"] = self.gain if activation == self.activation else 1.0
        return nodes

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.normal(size=shape) if self.distribution == "normal" else rng.uniform(-1, 1, shape)


def _links(joined: list[tuple[range, range]]) -> Array:
    """From all sources to all targets of each pair. Those within one group are recurrent."""
    ends = [0, *accumulate(len(sources) * len(targets) for sources, targets in joined)]
    links = np.zeros(ends[-1], LINK)
    links["innovation"], links["enabled"] = np.arange(len(links)), True
    for (sources, targets), (first, end) in zip(joined, pairwise(ends), strict=True):
        if first < end:
            block = links[first:end].reshape(len(targets), len(sources))
            block["source"], block["target"] = sources, np.array(targets)[:, np.newaxis]
            block["recurrent"] = sources is targets
    return links
