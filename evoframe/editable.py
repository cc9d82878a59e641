"""One genome, unpacked for a mutation written in Python."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.kernels import Activation, Array, Genes, NodeKind, activation_number, editing, kernel
from evoframe.kernels.genes import copy_genomes
from evoframe.kernels.validation import find_fault
from evoframe.plugin_settings import checked

_connect, _split_link = kernel(editing.connect), kernel(editing.split_link)
_remove_link, _remove_node = kernel(editing.remove_link), kernel(editing.remove_node)


class Genome:
    """Nodes are known by their position: the inputs, the outputs, then the hidden ones. So are links.

    The arrays are writable views, which hold until a node or a link is added or removed.
    """

    __slots__ = ("_genomes",)

    def __init__(self, genomes: Genomes, row: int) -> None:
        self._genomes = genomes.take([row])

    def packed(self) -> Genomes:
        return self._genomes

    @property
    def nodes(self) -> Array:
        """Records with an `id`, `layer`, `bias`, `gain` and `activation`."""
        return self._genomes.genes.nodes

    @property
    def links(self) -> Array:
        """Records with an `innovation`, `source`, `target`, `weight`, `enabled` and `recurrent`."""
        return self._genomes.genes.links

    @property
    def n_inputs(self) -> int:
        return self._genomes.genes.n_inputs

    @property
    def n_outputs(self) -> int:
        return self._genomes.genes.n_outputs

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def n_hidden(self) -> int:
        return self.n_nodes - self.n_inputs - self.n_outputs

    @property
    def n_links(self) -> int:
        """The number of link genes, disabled ones too."""
        return len(self.links)

    @property
    def weights(self) -> Array:
        """One for each link gene."""
        return self.links["weight"]

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        self.links["weight"] = weights

    @property
    def biases(self) -> Array:
        """One for each node. Those of the inputs have no effect."""
        return self.nodes["bias"]

    @biases.setter
    def biases(self, biases: ArrayLike) -> None:
        self.nodes["bias"] = biases

    def add_link(self, source: int, target: int, weight: float, recurrent: bool = False) -> bool:
        """False, with no link added, if it exists already, enters an input or would close a cycle.

        Only a recurrent link can leave an output.
        """
        ends = _position("node", source, 0, self.n_nodes), _position("node", target, 0, self.n_nodes)
        genes = self._room(0, 1)
        if added := _connect(genes, 0, *ends, float(weight), bool(recurrent)) >= 0:
            self._genomes = Genomes(genes)
        return added

    def split_link(self, link: int, activation: str = "sigmoid") -> int:
        """Disable a link and bridge it with a new node, as NEAT does. Returns the node's position."""
        kind = NodeKind(activation_number(checked("activation", activation, Activation)), 1.0)
        genes = self._room(1, 2)
        node = _split_link(genes, 0, _position("link", link, 0, self.n_links), kind)
        self._genomes = Genomes(genes)
        return node

    def remove_link(self, link: int) -> None:
        genes = self._room(0, 0)
        _remove_link(genes, 0, _position("link", link, 0, self.n_links))
        self._genomes = Genomes(genes)

    def remove_node(self, node: int) -> None:
        """Remove a hidden node with its links."""
        genes = self._room(0, 0)
        _remove_node(genes, 0, _position("hidden node", node, self.n_inputs + self.n_outputs, self.n_nodes))
        self._genomes = Genomes(genes)

    def _room(self, n_nodes: int, n_links: int) -> Genes:
        if fault := find_fault(self._genomes.genes):
            raise EvoframeError(f"The genome cannot be edited further, because it {fault}.")
        genes = self._genomes.room_to_grow(n_nodes, n_links)
        copy_genomes(self._genomes.genes, np.arange(1), False, genes, 0)
        return genes


def _position(what: str, position: int, first: int, end: int) -> int:
    if not first <= (position := operator.index(position)) < end:
        raise EvoframeError(f"There is no {what} at position {position}: they are in range({first}, {end}).")
    return position
