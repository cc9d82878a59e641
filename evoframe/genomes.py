"""Many genomes, held in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError
from evoframe.kernels import LINK, NODE, Array, Genes
from evoframe.kernels.genes import copy_genomes, count_enabled_links, count_genes

_INTEGER = np.dtype(np.int64)
_DTYPES = (NODE, LINK, _INTEGER, _INTEGER)
_STRIDES = tuple((dtype.itemsize,) for dtype in _DTYPES)
_NO_ROWS = np.zeros(0, _INTEGER)
# A generation makes dozens, and the usual constructors take longer than some of its kernels.
_genes = partial(tuple.__new__, Genes)


@dataclass(frozen=True, slots=True, init=False, eq=False, repr=False)
class Genomes:
    """A sequence of genomes. `genes` holds the arrays, as kernels take them. Their types are checked here."""

    genes: Genes

    def __init__(self, genes: Genes) -> None:
        nodes, links, node_start, link_start, n_inputs, n_outputs = genes
        if (nodes.dtype, links.dtype, node_start.dtype, link_start.dtype) != _DTYPES or not (
            (nodes.strides, links.strides, node_start.strides, link_start.strides) == _STRIDES
            or all(array.ndim == 1 and array.flags.c_contiguous for array in genes[:4])  # as empty ones are
        ):
            raise EvoframeError(
                "Genomes must be held in flat, contiguous arrays of evoframe.kernels.NODE and LINK, "
                "with int64 offsets."
            )
        nodes, links = nodes[: node_start.item(-1)], links[: link_start.item(-1)]  # Drops room that went unused.
        _set_genes(self, _genes((nodes, links, node_start, link_start, int(n_inputs), int(n_outputs))))

    @staticmethod
    def _exactly(genes: Genes) -> "Genomes":
        """From arrays that were made here, and have no room to spare."""
        genomes = Genomes.__new__(Genomes)
        _set_genes(genomes, genes)
        return genomes

    def __reduce__(self) -> tuple[Any, ...]:
        """As bytes, because pickle takes far longer over a record's dtype than over a share's genes."""
        return _from_bytes, (*(array.tobytes() for array in self.genes[:4]), *self.genes[4:])

    def __len__(self) -> int:
        return len(self.genes.node_start) - 1

    def __repr__(self) -> str:
        return f"<Genomes: {len(self)}, with {len(self.genes.nodes)} node and {len(self.genes.links)} link genes>"

    @property
    def n_nodes(self) -> Array:
        """Each genome's number of nodes, with its inputs and outputs."""
        return self.genes.node_start[1:] - self.genes.node_start[:-1]

    @property
    def n_hidden(self) -> Array:
        return self.n_nodes - (self.genes.n_inputs + self.genes.n_outputs)

    @property
    def n_links(self) -> Array:
        """Each genome's number of enabled links."""
        counts = np.empty(len(self), np.int64)
        count_enabled_links(self.genes, counts)
        return counts

    @property
    def sizes(self) -> Array:
        """Each genome's number of nodes and enabled links together."""
        return self.n_nodes + self.n_links

    def blank(self, size: int, n_nodes: Any, n_links: Any) -> Genes:
        """Room into which a kernel writes `size` genomes, in order, with up to this many genes in all."""
        node_start, link_start = np.zeros(size + 1, _INTEGER), np.zeros(size + 1, _INTEGER)
        return _genes((np.empty(n_nodes, NODE), np.empty(n_links, LINK), node_start, link_start, *self.genes[4:]))

    def room_to_grow(self, n_nodes: Any = 0, n_links: Any = 0) -> Genes:
        """Room for a copy of these genomes with this many more genes in all."""
        nodes, links, node_start = self.genes[:3]
        return self.blank(len(node_start) - 1, len(nodes) + n_nodes, len(links) + n_links)

    def copy(self) -> "Genomes":
        nodes, links, node_start, link_start, *shape = self.genes
        return Genomes._exactly(Genes(nodes.copy(), links.copy(), node_start.copy(), link_start.copy(), *shape))

    def read_only(self) -> "Genomes":
        """A view through which Python code cannot write."""
        fields: list[Any] = [*self.genes]
        for index in range(4):
            fields[index] = view = fields[index].view()
            view.setflags(False)
        return Genomes._exactly(_genes(fields))

    def count_genes(self, rows: Array) -> tuple[int, int]:
        """The node genes and the link genes of these rows together."""
        return count_genes(self.genes, _as_rows(rows))

    def take(self, rows: ArrayLike, then: "Genomes | None" = None) -> "Genomes":
        """A copy of these rows, and after them of any further genomes."""
        rows = _as_rows(rows)
        n_nodes, n_links = count_genes(self.genes, rows)
        if then is None:
            out = self.blank(len(rows), n_nodes, n_links)
        else:
            out = self.blank(
                len(rows) + len(then), n_nodes + len(then.genes.nodes), n_links + len(then.genes.links)
            )
        copy_genomes(self.genes, rows, False, out, 0)
        if then is not None:
            copy_genomes(then.genes, _NO_ROWS, True, out, len(rows))
        return Genomes._exactly(out)

    @staticmethod
    def concatenate(parts: Sequence["Genomes"]) -> "Genomes":
        """All the parts in order. A single part is returned as it is."""
        if len(parts) == 1:
            return parts[0]
        sizes = [(len(part), len(part.genes.nodes), len(part.genes.links)) for part in parts]
        out, first_row = parts[0].blank(*map(sum, zip(*sizes, strict=True))), 0
        for part in parts:
            copy_genomes(part.genes, _NO_ROWS, True, out, first_row)
            first_row += len(part)
        return Genomes._exactly(out)


_set_genes = vars(Genomes)["genes"].__set__


def _from_bytes(*fields: Any) -> Genomes:
    arrays = (np.frombuffer(bytearray(data), dtype) for data, dtype in zip(fields, _DTYPES, strict=False))
    return Genomes._exactly(Genes._make([*arrays, *fields[4:]]))


def _as_rows(rows: ArrayLike) -> Array:
    return np.asarray(rows, _INTEGER).ravel()
