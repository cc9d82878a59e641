"""Structural edits that keep a genome valid. They apply to the genome being written, the last one so far."""

from typing import NamedTuple

from evoframe.kernels.compiler import Array, inline
from evoframe.kernels.genes import NEW, Genes, links_of, nodes_of, resize

_DEEP = 64


class NodeKind(NamedTuple):
    """A node computes `activation(gain * (bias + weighted sum))`."""

    activation: int
    gain: float


@inline
def append_node(genes: Genes, row: int, layer: int, bias: float, kind: NodeKind) -> int:
    """Add a node without links, and return its position."""
    position = len(nodes_of(genes, row))
    resize(genes, row, position + 1, len(links_of(genes, row)))
    node = nodes_of(genes, row)[position]
    node.id, node.layer, node.bias, node.activation, node.gain = NEW, layer, bias, kind.activation, kind.gain
    return position


@inline
def append_link(genes: Genes, row: int, source: int, target: int, weight: float, recurrent: bool) -> int:
    """Add a link that the caller knows to be new and to respect the layers, and return its position."""
    position = len(links_of(genes, row))
    resize(genes, row, len(nodes_of(genes, row)), position + 1)
    link = links_of(genes, row)[position]
    link.innovation, link.source, link.target, link.weight = NEW, source, target, weight
    link.enabled, link.recurrent = True, recurrent
    return position


@inline
def find_link(links: Array, source: int, target: int, recurrent: bool) -> int:
    """The position of that link, or -1."""
    for position in range(len(links)):
        link = links[position]
        if (link.source == source) & (link.target == target) & (link.recurrent == recurrent):
            return position
    return -1


@inline
def layer_between(nodes: Array, lower: int, upper: int) -> int:
    """The layer midway between two others (Moberg 2020, eq. 3).

    Between neighbours, later layers move up to make room. Unlike halving, this never runs out of precision.
    """
    if upper - lower > 1:
        return (lower + upper) // 2
    for node in nodes:
        node.layer += node.layer >= upper
    return upper


@inline
def _make_way(genes: Genes, row: int, source: int, target: int) -> bool:
    """Move `target`, and what it feeds, to layers after `source`. That fails just when it feeds `source`."""
    nodes, first_hidden = nodes_of(genes, row), genes.n_inputs + genes.n_outputs
    if nodes[source].layer < nodes[target].layer:
        return True
    top = nodes[source].layer + 1
    if nodes[target].layer == top - 1 and nodes[genes.n_inputs].layer - top > _DEEP:
        # A new layer, since the loop below could take a pass for each later one.
        layer_between(nodes, top - 1, top)
    nodes[target].layer, moved = top, True
    while moved:
        moved = False
        for link in links_of(genes, row):
            layer = nodes[link.source].layer
            if not link.recurrent and link.target >= first_hidden and nodes[link.target].layer <= layer:
                nodes[link.target].layer = layer + 1
                top, moved = max(top, layer + 1), True
    for output in range(genes.n_inputs, first_hidden):
        nodes[output].layer = max(nodes[output].layer, top + 1)
    return nodes[source].layer < nodes[target].layer


@inline
def connect(genes: Genes, row: int, source: int, target: int, weight: float, recurrent: bool) -> int:
    """Add a link and return its position, or -1 if it exists already or would close a cycle.

    No link enters an input, and only a recurrent one leaves an output.
    """
    leaves_output = genes.n_inputs <= source < genes.n_inputs + genes.n_outputs
    if target < genes.n_inputs or find_link(links_of(genes, row), source, target, recurrent) >= 0:
        return -1
    if not recurrent and (source == target or leaves_output or not _make_way(genes, row, source, target)):
        return -1
    return append_link(genes, row, source, target, weight, recurrent)


@inline
def split_link(genes: Genes, row: int, position: int, kind: NodeKind) -> int:
    """NEAT's new node: it disables a link, and bridges it with weights of 1 and of the old weight.

    Returns the node's position.
    """
    nodes, link = nodes_of(genes, row), links_of(genes, row)[position]
    link.enabled = False
    lower = 0 if link.recurrent else nodes[link.source].layer
    node = append_node(genes, row, layer_between(nodes, lower, nodes[link.target].layer), 0.0, kind)
    # The provisional id names the link, so that equal splits come to share one id.
    nodes_of(genes, row)[node].id = NEW - 1 - link.innovation
    append_link(genes, row, link.source, node, 1.0, link.recurrent)
    append_link(genes, row, node, link.target, link.weight, False)
    return node


@inline
def mark_link(links: Array, position: int) -> None:
    """Mark a link for `sweep_links`."""
    links[position].source = -1


@inline
def sweep_links(genes: Genes, row: int) -> None:
    """Remove all marked links in one pass."""
    links, kept = links_of(genes, row), 0
    for position in range(len(links)):
        if links[position].source >= 0:
            if kept < position:
                links[kept] = links[position]
            kept += 1
    resize(genes, row, len(nodes_of(genes, row)), kept)


@inline
def remove_link(genes: Genes, row: int, position: int) -> None:
    mark_link(links_of(genes, row), position)
    sweep_links(genes, row)


@inline
def remove_node(genes: Genes, row: int, position: int) -> None:
    """Remove a hidden node with its links. Later nodes move down one position."""
    nodes, links = nodes_of(genes, row), links_of(genes, row)
    for index in range(len(links)):
        link = links[index]
        if link.source == position or link.target == position:
            mark_link(links, index)
        else:
            link.source -= link.source > position
            link.target -= link.target > position
    for index in range(position + 1, len(nodes)):
        nodes[index - 1] = nodes[index]
    resize(genes, row, len(nodes) - 1, len(links))
    sweep_links(genes, row)


@inline
def sort_links(links: Array) -> None:
    """Put links in order of innovation. A Shell sort, which needs no room, and is quick on a few links."""
    gap = 1
    while 9 * gap < len(links):
        gap = 3 * gap + 1
    while gap > 0:
        for start in range(gap, len(links)):
            if links[start - gap].innovation > links[start].innovation:
                _insert(links, start, gap)
        gap //= 3


@inline
def _insert(links: Array, position: int, gap: int) -> None:
    link = links[position]
    innovation, source, target, weight = link.innovation, link.source, link.target, link.weight
    enabled, recurrent = link.enabled, link.recurrent
    while position >= gap and links[position - gap].innovation > innovation:
        links[position] = links[position - gap]
        position -= gap
    link = links[position]
    link.innovation, link.source, link.target, link.weight = innovation, source, target, weight
    link.enabled, link.recurrent = enabled, recurrent
