"""The arrays that hold a population's genes.

In every genome:

- Nodes are the inputs, the outputs, then the hidden nodes, in order of `id`. Links are in order of
  `innovation`. Two genomes therefore align in one walk.
- A link's `source` and `target` are positions among the nodes of its own genome.
- Inputs are in layer 0, the outputs share the last layer, and a link that is not recurrent leads to a later
  layer, enabled or not. So there is no cycle. Layer numbers may have gaps.
- Genes made in this generation come last, with a negative number until the host gives them theirs.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from evoframe.kernels.compiler import Array, fixed_kernel, inline, intrinsic
from evoframe.kernels.memory import view

NODE = np.dtype([("id", "i8"), ("layer", "i4"), ("bias", "f4"), ("gain", "f4"), ("activation", "i4")], True)
LINK = np.dtype(
    [
        ("innovation", "i8"),
        ("source", "i4"),
        ("target", "i4"),
        ("weight", "f4"),
        ("enabled", "?"),
        ("recurrent", "?"),
    ],
    True,
)
NEW = -1


class Genes(NamedTuple):
    """Genome `row` owns `nodes[node_start[row]:node_start[row + 1]]`, and its links likewise."""

    nodes: Array
    links: Array
    node_start: Array
    link_start: Array
    n_inputs: int
    n_outputs: int


def _genes_of(genes: Any, field: str, start_field: str) -> Any:
    """One genome's part of a gene array. This is an intrinsic because `inline` functions cannot return views."""
    array_at, start_at = Genes._fields.index(field), Genes._fields.index(start_field)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (array, start), row = (builder.extract_value(arguments[0], at) for at in (array_at, start_at)), arguments[1]
        starts = context.make_array(genes[start_at])(context, builder, start).data
        ends = (builder.load(builder.gep(starts, [at])) for at in (row, builder.add(row, row.type(1))))
        return view(context, builder, genes[array_at], array, *ends)

    return genes[array_at](genes, types.intp), emit


@intrinsic
def nodes_of(_: Any, genes: Any, row: Any) -> Any:
    return _genes_of(genes, "nodes", "node_start")


@intrinsic
def links_of(_: Any, genes: Any, row: Any) -> Any:
    return _genes_of(genes, "links", "link_start")


@intrinsic
def _copy(_: Any, source: Any, out: Any) -> Any:
    """`out[:] = source` for flat arrays of one type and length, as a block of memory."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        old, new = (
            context.make_array(kind)(context, builder, each)
            for kind, each in zip(signature.args, arguments, strict=True)
        )
        cgutils.raw_memmove(builder, new.data, old.data, old.nitems, old.itemsize)

    return types.void(source, out), emit


@inline
def resize(genes: Genes, row: int, n_nodes: int, n_links: int) -> None:
    """Set the size of the genome that is being written, which is the last one so far."""
    node_end, link_end = genes.node_start[row] + n_nodes, genes.link_start[row] + n_links
    if node_end > len(genes.nodes) or link_end > len(genes.links):
        raise IndexError("A kernel wrote more genes than it had made room for.")
    genes.node_start[row + 1] = node_end
    genes.link_start[row + 1] = link_end


@inline
def copy_genome(genes: Genes, row: int, out: Genes, out_row: int) -> None:
    nodes, links = nodes_of(genes, row), links_of(genes, row)
    resize(out, out_row, len(nodes), len(links))
    _copy(nodes, nodes_of(out, out_row))
    _copy(links, links_of(out, out_row))


@fixed_kernel
def copy_genomes(genes: Genes, rows: Array, every: bool, out: Genes, first_row: int) -> None:
    """Copy these rows, or `every` one, to `out` from `first_row` on."""
    for index in range(len(genes.node_start) - 1 if every else len(rows)):
        copy_genome(genes, index if every else rows[index], out, first_row + index)


@fixed_kernel
def count_genes(genes: Genes, rows: Array) -> tuple[int, int]:
    """The number of nodes and of links in these rows together."""
    n_nodes = n_links = 0
    for row in rows:
        if not 0 <= row < len(genes.node_start) - 1:
            raise IndexError("There is no genome in that row.")
        n_nodes += len(nodes_of(genes, row))
        n_links += len(links_of(genes, row))
    return n_nodes, n_links


@inline
def count_enabled(links: Array) -> int:
    count = 0
    for link in links:
        count += link.enabled
    return count


@fixed_kernel
def count_enabled_links(genes: Genes, out: Array) -> None:
    for row in range(len(out)):
        out[row] = count_enabled(links_of(genes, row))


@fixed_kernel
def count_all_enabled(genes: Genes) -> int:
    return count_enabled(genes.links)
