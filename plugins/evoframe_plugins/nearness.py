"""How far apart two genomes are, and how to find the near ones among many without measuring each."""

import math
from typing import NamedTuple

import numpy as np

from evoframe.kernels import Array, inline

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ENTRY = np.dtype([("member", "i4"), ("next", "i4")], True)


class Metric(NamedTuple):
    """The weights of eq. 2, and the distance below which two genomes are near."""

    excess: float
    disjoint: float
    weight: float
    normalize: bool
    threshold: float


class Index(NamedTuple):
    """Linked lists of genomes, in the order of their coming. Near genomes share at least one list.

    If each of two genomes has fewer than k links that the other lacks, the newest link that they share is among the
    k newest of both. So those are a genome's keys, which are hashed onto the lists. All count as sharing one link
    that is older than any.

    Entry 0 ends a list, and its `member` is the first free entry. The heads of the lists follow, and the `member`
    of each is its list's last entry.
    """

    entries: Array
    n_lists: int


def new_index(n_lists: int, n_keys: int) -> Index:
    """Room, which a kernel must `clear`. With one list, each genome has one key."""
    return Index(np.empty(1 + n_lists + n_keys, _ENTRY), n_lists)


@inline
def clear(index: Index) -> None:
    for head in range(1, 1 + index.n_lists):
        index.entries[head].member, index.entries[head].next = head, 0
    index.entries[0].member = 1 + index.n_lists


@inline
def _hash(innovation: int, count: int) -> int:
    """A number below `count`."""
    return int(np.int64((np.uint64(innovation) * _GOLDEN) >> np.uint64(32)) * count >> 32)


@inline
def _head(index: Index, links: Array, key: int) -> int:
    return 1 + (_hash(links[len(links) - 1 - key].innovation, index.n_lists) if key < len(links) else 0)


@inline
def _scale(n_links: int, metric: Metric) -> int:
    return max(n_links, 1) if metric.normalize else 1


@inline
def n_keys(index: Index, links: Array, metric: Metric) -> int:
    """A larger partner raises the scale, but by less than its further links add to the distance."""
    lacking = metric.threshold * _scale(len(links), metric) / min(metric.excess, metric.disjoint)
    return 1 if index.n_lists == 1 else max(1, math.ceil(min(lacking, len(links) + 1.0)))


@inline
def first_entry(index: Index, links: Array, key: int) -> int:
    return index.entries[_head(index, links, key)].next


@inline
def enlist(index: Index, member: int, links: Array, metric: Metric) -> None:
    entries = index.entries
    for key in range(n_keys(index, links, metric)):
        head, free = entries[_head(index, links, key)], entries[0].member
        entries[free].member, entries[free].next = member, 0
        entries[head.member].next = free
        head.member, entries[0].member = free, free + 1


@inline
def signature(links: Array) -> int:
    """Each link flips one bit, so two genomes differ in at least as many links as their signatures do in bits."""
    bits = 0
    for link in links:
        bits ^= 1 << _hash(link.innovation, 64)
    return bits


@inline
def is_too_far(signature: int, other: int, n_links: int, metric: Metric, enough: float) -> bool:
    """True only if the distance is at least `enough`. `n_links` is of either genome."""
    bits, unmatched = signature ^ other, 0
    while bits:  # LLVM makes one instruction of this.
        bits, unmatched = bits & (bits - 1), unmatched + 1
    return min(metric.excess, metric.disjoint) * unmatched >= enough * _scale(n_links + unmatched, metric)


@inline
def distance(
    genome: tuple[Array, Array], other: tuple[Array, Array], n_inputs: int, metric: Metric, enough: float
) -> float:
    """Eq. 2 between two pairs of nodes and links, or infinity as soon as it is known to be at least `enough`."""
    (nodes, links), (other_nodes, other_links) = genome, other
    per_gene = 1.0 / _scale(max(len(links), len(other_links)), metric)
    if min(metric.excess, metric.disjoint) * per_gene * abs(len(links) - len(other_links)) >= enough:
        return math.inf
    here = there = matching = 0
    difference = 0.0
    while here < len(links) and there < len(other_links):
        mine, theirs = links[here], other_links[there]
        if mine.innovation == theirs.innovation:
            matching, difference = matching + 1, difference + abs(mine.weight - theirs.weight)
            here, there = here + 1, there + 1
        else:
            here, there = (
                here + (mine.innovation < theirs.innovation),
                there + (theirs.innovation < mine.innovation),
            )
    disjoint, excess = here + there - 2 * matching, len(links) - here + len(other_links) - there
    structural = (metric.excess * excess + metric.disjoint * disjoint) * per_gene
    if structural >= enough:
        return math.inf
    here = there = n_inputs
    while here < len(nodes) and there < len(other_nodes):
        node, match = nodes[here], other_nodes[there]
        if node.id == match.id:
            matching, difference = matching + 1, difference + abs(node.bias - match.bias)
            here, there = here + 1, there + 1
        else:
            here, there = here + (node.id < match.id), there + (match.id < node.id)
    return structural + metric.weight * difference / matching
