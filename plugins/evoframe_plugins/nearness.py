"""How far apart two genomes are, and how to find the near ones among many without measuring each."""

import math
from typing import NamedTuple

import numpy as np

from evoframe.kernels import Array, Genes, inline, links_of

# The multiplier of Fibonacci hashing.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_PAIRS, _FOURS, _BYTES, _ONES = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F, 0x01))
_SPAN = np.dtype([("start", "i8"), ("end", "i8")], True)
_ENTRY = np.dtype([("member", "i8"), ("signature", "i8")], True)


class Metric(NamedTuple):
    """The weights of eq. 2, and the distance below which two genomes are near."""

    excess: float
    disjoint: float
    weight: float
    normalize: bool
    threshold: float


class Index(NamedTuple):
    """Lists of genomes, in the order of their coming. Near genomes share at least one list.

    If each of two genomes has fewer than k links that the other lacks, the newest link that they share is among the
    k newest of both. So those are a genome's keys, which are hashed onto the lists. All count as sharing one link
    that is older than any.

    A list is a span of the entries, each of which has a genome's number and its `signature`.
    """

    lists: Array
    entries: Array


def new_index(n_lists: int, n_keys: int) -> Index:
    """With one list, each genome has one key, and there is no room to `reserve`."""
    return Index(np.zeros(n_lists, _SPAN), np.empty(n_keys, _ENTRY))


@inline
def _hash(innovation: int, count: int) -> int:
    """A number below `count`."""
    return int(np.int64((np.uint64(innovation) * GOLDEN) >> np.uint64(32)) * count >> 32)


@inline
def list_of(index: Index, links: Array, key: int) -> int:
    return _hash(links[len(links) - 1 - key].innovation, len(index.lists)) if key < len(links) else 0


@inline
def _scale(n_links: int, metric: Metric) -> int:
    return max(n_links, 1) if metric.normalize else 1


@inline
def n_keys(index: Index, links: Array, metric: Metric) -> int:
    """A larger partner raises the scale, but by less than its further links add to the distance."""
    lacking = metric.threshold * _scale(len(links), metric) / min(metric.excess, metric.disjoint)
    return 1 if len(index.lists) == 1 else max(1, math.ceil(min(lacking, len(links) + 1.0)))


@inline
def reserve(index: Index, genes: Genes, metric: Metric) -> None:
    """Count the places that these genomes would take. Then `lay_out` the lists, once."""
    for row in range(len(genes.link_start) - 1 if len(index.lists) > 1 else 0):
        links = links_of(genes, row)
        for key in range(n_keys(index, links, metric)):
            index.lists[list_of(index, links, key)].end += 1


@inline
def lay_out(index: Index) -> None:
    start = 0
    for span in index.lists:
        span.start, span.end, start = start, start, start + span.end


@inline
def enlist(index: Index, member: int, links: Array, metric: Metric) -> None:
    bits = signature(links)
    for key in range(n_keys(index, links, metric)):
        span = index.lists[list_of(index, links, key)]
        index.entries[span.end].member, index.entries[span.end].signature = member, bits
        span.end += 1


@inline
def signature(links: Array) -> int:
    """Each link flips one bit, so two genomes differ in at least as many links as their signatures do in bits."""
    bits = 0
    for link in links:
        bits ^= 1 << _hash(link.innovation, 64)
    return bits


@inline
def _count_bits(bits: np.uint64) -> int:
    """By pairs, fours and bytes, of which LLVM makes one instruction."""
    bits -= (bits >> np.uint64(1)) & _PAIRS
    bits = (bits & _FOURS) + ((bits >> np.uint64(2)) & _FOURS)
    return int(np.int64((((bits + (bits >> np.uint64(4))) & _BYTES) * _ONES) >> np.uint64(56)))


@inline
def is_too_far(signature: int, other: int, n_links: int, metric: Metric, enough: float) -> bool:
    """True only if the distance is at least `enough`. `n_links` is of either genome."""
    unmatched = _count_bits(np.uint64(signature ^ other))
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
            here += mine.innovation < theirs.innovation
            there += theirs.innovation < mine.innovation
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
