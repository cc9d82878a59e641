"""Networks as genomes again, for a task whose scaling may differ from theirs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoframe import network_file
from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.kernels import NEW, Array, activation_name
from evoframe.network import Network
from evoframe.tasks.base import Task


def genomes_from(networks: Sequence[Network], task: Task) -> Genomes:
    """Genomes that answer on this task as the networks do. Their links are new, and await the run's numbers."""
    return Genomes.concatenate([_genome_from(network, task) for network in networks])


def _genome_from(network: Network, task: Task) -> Genomes:
    described = network.describe()
    genome, coding = network_file.read_document(described | {"links": _merged(described["links"])})
    nodes, links = genome.genes.nodes, genome.genes.links
    n_inputs, n_fixed = task.n_inputs, task.n_inputs + task.n_outputs
    activations = {activation_name(each) for each in nodes["activation"][n_inputs:n_fixed].tolist()}
    _require_fit(network, coding, task, activations)
    old, columns = coding.scaling.copy(), _columns(coding, task.coding)
    old[columns] = old[:n_inputs].copy()
    from_input = links["source"] < n_inputs
    links["source"][from_input] = columns[links["source"][from_input]]
    # Each input and output had the value `stretch * now + shift`.
    stretch, shift = np.ones(len(nodes)), np.zeros(len(nodes))
    stretch[:n_fixed] = task.coding.scaling[:, 1] / old[:, 1]
    shift[:n_fixed] = (task.coding.scaling[:, 0] - old[:, 0]) / old[:, 1]
    is_output = (np.arange(len(nodes)) >= n_inputs) & (np.arange(len(nodes)) < n_fixed)
    if task.output_activation != "identity" and not np.allclose([stretch[is_output] - 1, shift[is_output]], 0):
        raise EvoframeError(f"{network!r} has other bounds on its outputs than the task {task.name}.")
    sources, targets, weights = links["source"], links["target"], links["weight"].astype(np.float64)
    with np.errstate(all="ignore"):  # The check of the genomes names what is not finite.
        biases = nodes["bias"] + np.bincount(targets, weights * shift[sources], len(nodes))
        moved = is_output & (shift != 0)
        biases[moved] -= shift[moved] / nodes["gain"][moved]
        shrink = np.where(is_output, stretch, 1)
        nodes["bias"], links["weight"] = biases / shrink, weights * stretch[sources] / shrink[targets]
    nodes["layer"], links["innovation"] = _shallowest_layers(nodes, links, n_inputs, n_fixed), NEW
    return genome


def _merged(links: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A file may join two nodes twice, and a genome may not."""
    merged: dict[tuple[Any, ...], dict[str, Any]] = {}
    for link in links:
        if (first := merged.setdefault((link["source"], link["target"], link["recurrent"]), link)) is not link:
            first["weight"] += link["weight"]
    return list(merged.values())


def _require_fit(network: Network, coding: Coding, task: Task, activations: set[str]) -> None:
    def labels(each: Coding) -> list[object] | None:
        return None if each.labels is None else each.labels.tolist()

    for what, has, wanted in (
        ("inputs and outputs", (network.n_inputs, network.n_outputs), (task.n_inputs, task.n_outputs)),
        ("softmax", coding.softmax, task.coding.softmax),
        ("output activation", activations, {task.output_activation}),
        ("labels", labels(coding) or labels(task.coding), labels(task.coding) or labels(coding)),
    ):
        if has != wanted:
            raise EvoframeError(f"A network with the {what} {has} cannot start on {task.name}, which has {wanted}.")


def _columns(old: Coding, new: Coding) -> Array:
    """Where each old input is now: by name, if both have names."""
    if old.input_names is None or new.input_names is None or old.input_names == new.input_names:
        return np.arange(old.n_inputs)
    if sorted(set(old.input_names)) != sorted(new.input_names):
        raise EvoframeError(f"A network with the inputs {old.input_names} cannot start on {new.input_names}.")
    places = {name: place for place, name in enumerate(new.input_names)}
    return np.array([places[name] for name in old.input_names])


def _shallowest_layers(nodes: Array, links: Array, n_inputs: int, n_fixed: int) -> list[int]:
    """A file gives each node a layer of its own, which would mislead layered growth."""
    layers, plain = [0] * n_inputs + [1] * (len(nodes) - n_inputs), links[~links["recurrent"]]
    for source, target in plain[["source", "target"]][nodes["layer"][plain["target"]].argsort()].tolist():
        layers[target] = max(layers[target], layers[source] + 1)
    layers[n_inputs:n_fixed] = [max(layers[n_fixed:], default=0) + 1] * (n_fixed - n_inputs)
    return layers
