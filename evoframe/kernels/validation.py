"""The one check of genomes. Other kernels index without bounds checks, and rely on it."""

import math

from evoframe.kernels.activations import N_ACTIVATIONS
from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.genes import Genes, links_of, nodes_of
from evoframe.kernels.registered import NUMBER, address_of

_FAULTS = (
    "",
    "has offsets that do not fit its gene arrays",
    "has a bias or gain that is NaN or infinite",
    "has a node with an unknown activation",
    "has nodes out of order: inputs, outputs, then hidden nodes by id, new ones last",
    "has a node in the wrong layer: inputs are in layer 0, and the outputs share the last",
    "has a weight that is NaN or infinite",
    "has a link to or from a node that does not exist",
    "has a link into an input",
    "has a link that is not recurrent and does not lead to a later layer, as in a cycle",
    "has links out of order: by innovation, new ones last",
)
_NONE, _OFFSETS, _BIAS, _ACTIVATION, _NODE_ORDER, _LAYER, _WEIGHT, _ENDS, _INTO_INPUT, _CYCLE, _LINK_ORDER = range(
    len(_FAULTS)
)


def find_fault(genes: Genes) -> str | None:
    """What is wrong with the first invalid genome, as words that follow "a genome that".

    The arrays must be of the right types, as those of any `Genomes` are.
    """
    return _FAULTS[_first_fault(genes)] or None


@inline
def _in_order(previous: int, number: int) -> bool:
    return (number < 0) | ((previous >= 0) & (previous < number))


@inline
def _node_fault(nodes: Array, n_inputs: int, first_hidden: int) -> int:
    last_layer = nodes[n_inputs].layer
    for position in range(len(nodes)):
        node = nodes[position]
        if not (math.isfinite(node.bias) and math.isfinite(node.gain)):
            return _BIAS
        if not 0 <= node.activation < N_ACTIVATIONS and not address_of(node.activation, NUMBER):
            return _ACTIVATION
        if position < first_hidden:
            if node.id != position:
                return _NODE_ORDER
            if last_layer < 1 or node.layer != (0 if position < n_inputs else last_layer):
                return _LAYER
        elif not _in_order(nodes[position - 1].id, node.id):
            return _NODE_ORDER
        elif not 0 < node.layer < last_layer:
            return _LAYER
    return _NONE


@inline
def _link_fault(nodes: Array, links: Array, n_inputs: int) -> int:
    for position in range(len(links)):
        link = links[position]
        if not math.isfinite(link.weight):
            return _WEIGHT
        if not (0 <= link.source < len(nodes) and 0 <= link.target < len(nodes)):
            return _ENDS
        if link.target < n_inputs:
            return _INTO_INPUT
        if not link.recurrent and nodes[link.source].layer >= nodes[link.target].layer:
            return _CYCLE
        if position > 0 and not _in_order(links[position - 1].innovation, link.innovation):
            return _LINK_ORDER
    return _NONE


@fixed_kernel
def _first_fault(genes: Genes) -> int:
    node_start, link_start = genes.node_start, genes.link_start
    size, first_hidden = len(node_start) - 1, genes.n_inputs + genes.n_outputs
    if size < 0 or len(link_start) != size + 1 or node_start[0] != 0 or link_start[0] != 0:
        return _OFFSETS
    for row in range(size):
        if not node_start[row] + first_hidden <= node_start[row + 1] <= len(genes.nodes):
            return _OFFSETS
        if not link_start[row] <= link_start[row + 1] <= len(genes.links):
            return _OFFSETS
        nodes = nodes_of(genes, row)
        fault = _node_fault(nodes, genes.n_inputs, first_hidden)
        if fault == _NONE:
            fault = _link_fault(nodes, links_of(genes, row), genes.n_inputs)
        if fault != _NONE:
            return fault
    return _NONE
