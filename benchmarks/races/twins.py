"""One of our networks as neat-python runs it."""

import math

import neat
from neat.activations import identity_activation, sigmoid_activation, tanh_activation
from neat.aggregations import sum_aggregation

import evoframe as ef

# Its functions have a gain of their own.
_ACTIVATIONS = {
    "identity": (identity_activation, 1),
    "sigmoid": (sigmoid_activation, 5),
    "tanh": (tanh_activation, 2.5),
}


def twin_of(network: ef.Network) -> neat.nn.FeedForwardNetwork:
    """The scaling of the inputs goes into the weights. That of the outputs, and a softmax, are left out."""
    described, n_inputs, n_outputs = network.describe(), network.n_inputs, network.n_outputs
    scaling, nodes = dict(enumerate(described["inputs"])), list(enumerate(described["nodes"], n_inputs))
    evaluations = []
    for number, node in nodes[n_outputs:] + nodes[:n_outputs]:
        activation, own_gain = _ACTIVATIONS[node["activation"]]
        links = [
            (link["source"], link["weight"] / scaling.get(link["source"], {"scale": 1})["scale"])
            for link in described["links"]
            if link["target"] == number
        ]
        offset = math.fsum(weight * scaling[source]["offset"] for source, weight in links if source in scaling)
        gain = node["gain"] / own_gain
        evaluations.append((number, activation, sum_aggregation, gain * (node["bias"] - offset), gain, links))
    outputs = list(range(n_inputs, n_inputs + n_outputs))
    return neat.nn.FeedForwardNetwork(list(range(n_inputs)), outputs, evaluations)
