"""The first population."""

from itertools import pairwise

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
        joined = [*pairwise([inputs, *hidden, outputs]), (inputs, memory), (memory, outputs)]
        plan = np.concatenate(
            [*(_links(*pair) for pair in joined), _links(memory, memory, recurrent=True)], dtype=LINK
        )
        plan["innovation"] = np.arange(len(plan))
        nodes, links = np.tile(self._nodes(outputs, memory, hidden, task), (size, 1)), np.tile(plan, (size, 1))
        n_sources = np.bincount(plan["target"], minlength=nodes.shape[1])
        scales = (n_sources > 0) * self.scale / np.sqrt(np.maximum(n_sources * self.per_input, 1))
        nodes["bias"] = self._draw(rng, nodes.shape) * scales * self.biases
        links["weight"] = self._draw(rng, links.shape) * scales[links["target"]]
        exists = rng.random(links.shape) < self.link_probability
        exists[np.arange(size), rng.integers(links.shape[1], size=size)] |= ~exists.any(axis=1)
        starts = np.arange(size + 1) * nodes.shape[1], np.append(0, exists.sum(axis=1).cumsum())
        return ef.Genomes(Genes(nodes.reshape(-1), links[exists], *starts, task.n_inputs, task.n_outputs))

    def _groups(self, task: ef.Task) -> list[Array]:
        """The positions of the inputs, the outputs, the memory nodes and each hidden layer."""
        ends = np.cumsum([0, task.n_inputs, task.n_outputs, self.memory_nodes * task.memory, *self.hidden])
        return [np.arange(first, end) for first, end in pairwise(ends)]

    def _nodes(self, outputs: Array, memory: Array, hidden: list[Array], task: ef.Task) -> Array:
        nodes = np.zeros(task.n_inputs + sum(map(len, [outputs, memory, *hidden])), NODE)
        nodes["id"], nodes["gain"] = np.arange(len(nodes)), 1.0
        last = max(len(hidden), len(memory) > 0) + 1
        for layer, group in [(1, memory), *enumerate(hidden, start=1), (last, outputs)]:
            activation = task.output_activation if group is outputs else self.activation
            nodes["layer"][group], nodes["activation"][group] = layer, activation_number(activation)
            nodes["gain"][group] = self.gain if activation == self.activation else 1.0
        return nodes

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.normal(size=shape) if self.distribution == "normal" else rng.uniform(-1, 1, shape)


def _links(sources: Array, targets: Array, recurrent: bool = False) -> Array:
    links = np.zeros(len(sources) * len(targets), LINK)
    links["source"], links["target"] = np.tile(sources, len(targets)), targets.repeat(len(sources))
    links["enabled"], links["recurrent"] = True, recurrent
    return links
