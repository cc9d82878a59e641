"""Historical markings: equal mutations in one generation get equal numbers (Stanley and Miikkulainen 2002).

Operators leave new genes unnumbered, and one pass numbers them all. So operators share no registry, and all
that outlives a generation is one counter.
"""

import numpy as np

from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.editing import sort_links
from evoframe.kernels.genes import NEW, Genes, links_of, nodes_of
from evoframe.kernels.streams import scramble

# An open-addressed hash table from a mutation to its number. No new gene is number 0, which marks a gap.
_ENTRY = np.dtype([("first", "i8"), ("second", "i8"), ("number", "i8")], True)


def number_new_genes(genes: Genes, unused: int) -> int:
    """Number all new genes in place, from `unused` upward, and return the next unused number."""
    n_new, highest = _survey(genes)
    return _number(genes, np.zeros(2 << n_new.bit_length(), _ENTRY), max(unused, highest + 1))


@fixed_kernel
def _survey(genes: Genes) -> tuple[int, int]:
    n_new = highest = 0
    for node in genes.nodes:
        n_new += node.id < 0
        highest = max(highest, node.id)
    for link in genes.links:
        n_new += link.innovation < 0
        highest = max(highest, link.innovation)
    return n_new, highest


@inline
def _number_of(table: Array, first: int, second: int, unused: int) -> int:
    """The number of this mutation, which is `unused` if it has not been seen before."""
    index = np.int64(scramble(scramble(np.uint64(first)) + np.uint64(second)))
    while True:
        entry = table[index & (len(table) - 1)]
        if entry.number == 0:
            entry.first, entry.second, entry.number = first, second, unused
        if entry.first == first and entry.second == second:
            return entry.number
        index += 1


@fixed_kernel
def _number(genes: Genes, table: Array, unused: int) -> int:
    for row in range(len(genes.node_start) - 1):
        nodes, links = nodes_of(genes, row), links_of(genes, row)
        for position in range(genes.n_inputs + genes.n_outputs, len(nodes)):
            node = nodes[position]
            if node.id < 0:
                shared = unused if node.id == NEW else _number_of(table, node.id, 0, unused)
                # A genome's second split may not take an earlier id: its nodes must stay in order.
                node.id = shared if shared > nodes[position - 1].id else unused
                unused = max(unused, node.id + 1)
        first_new = len(links)
        while first_new > 0 and links[first_new - 1].innovation < 0:
            first_new -= 1
        for position in range(first_new, len(links)):
            link = links[position]
            target = 2 * nodes[link.target].id + link.recurrent
            link.innovation = _number_of(table, nodes[link.source].id, target, unused)
            unused = max(unused, link.innovation + 1)
        sort_links(links[first_new:])
    return unused
