"""The first population."""

from itertools import pairwise

import numpy as np

import evoframe as ef
from evoframe.kernels import LINK, NODE, Activation, Array, Genes, activation_number
from evoframe_plugins.choices import Distribution, NonNegative


@ef.settings
class InitialTopology:
    """Start with the inputs linked to the outputs, directly or through hidden layers.

    Each link between neighbouring layers exists with `link_probability`. Weights and biases are drawn at
    `scale`, which `per_input=True` divides by the root of a node's number of inputs. `gain` steepens the hidden
    nodes, and the outputs if they have the same activation.
    """

    hidden: tuple[ef.Count, ...] = ()
    link_probability: ef.Probability = 1.0
    distribution: Distribution = "normal"
    scale: NonNegative = 1.0
    per_input: bool = False
    activation: Activation = "sigmoid"
    gain: ef.Positive = 1.0

    @ef.hookimpl
    def initialize(self, size: int, context: ef.Context) -> ef.Genomes:
        task, rng = context.task, context.rng
        layers = self._layers(task)
        nodes, links = np.tile(self._nodes(layers, task), (size, 1)), np.tile(_links(layers), (size, 1))
        scales = np.zeros(nodes.shape[1])
        for before, layer in pairwise(layers):
            scales[layer] = self.scale / np.sqrt(len(before) if self.per_input else 1)
        nodes["bias"] = self._draw(rng, nodes.shape) * scales
        links["weight"] = self._draw(rng, links.shape) * scales[links["target"]]
        exists = rng.random(links.shape) < self.link_probability
        exists[np.arange(size), rng.integers(links.shape[1], size=size)] |= ~exists.any(axis=1)
        starts = np.arange(size + 1) * nodes.shape[1], np.append(0, exists.sum(axis=1).cumsum())
        return ef.Genomes(Genes(nodes.reshape(-1), links[exists], *starts, task.n_inputs, task.n_outputs))

    def _layers(self, task: ef.Task) -> list[Array]:
        """The positions of each layer's nodes."""
        ends = np.cumsum([0, task.n_inputs, task.n_outputs, *self.hidden])
        inputs, outputs, *hidden = (np.arange(first, end) for first, end in pairwise(ends))
        return [inputs, *hidden, outputs]

    def _nodes(self, layers: list[Array], task: ef.Task) -> Array:
        nodes = np.zeros(sum(map(len, layers)), NODE)
        nodes["id"], nodes["gain"] = np.arange(len(nodes)), 1.0
        for index, layer in enumerate(layers[1:], start=1):
            activation = task.output_activation if layer is layers[-1] else self.activation
            nodes["layer"][layer], nodes["activation"][layer] = index, activation_number(activation)
            nodes["gain"][layer] = self.gain if activation == self.activation else 1.0
        return nodes

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.normal(size=shape) if self.distribution == "normal" else rng.uniform(-1, 1, shape)


def _links(layers: list[Array]) -> Array:
    sources = np.concatenate([np.tile(before, len(layer)) for before, layer in pairwise(layers)])
    links = np.zeros(len(sources), LINK)
    links["innovation"], links["source"], links["enabled"] = np.arange(len(links)), sources, True
    links["target"] = np.concatenate([layer.repeat(len(before)) for before, layer in pairwise(layers)])
    return links
