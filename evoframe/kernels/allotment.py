"""How many times each mutation is applied to each child."""

from typing import NamedTuple

from evoframe.kernels.compiler import Array, fixed_kernel, inline
from evoframe.kernels.streams import Stream, new_stream, restart, uniform


class Rates(NamedTuple):
    rates: Array  # (children, mutations), or one row for all children
    effects: Array  # for each mutation: 1 if it grows the network, -1 if it shrinks it, or else 0


@inline
def _pick(rates: Array, stream: Stream) -> int:
    """A mutation, with a probability in proportion to its rate."""
    summed = 0.0
    for rate in rates:
        summed += rate
    remaining, picked = uniform(stream) * summed, 0
    for mutation in range(len(rates)):
        if rates[mutation] > 0 and remaining >= 0:
            remaining, picked = remaining - rates[mutation], mutation
    return picked


@inline
def _top_up(rates: Array, effects: Array, wanted: int, stream: Stream, counts: Array) -> None:
    """Try the mutations whose effect has the sign of `wanted` in turn, until there are that many of them."""
    made, summed = 0, 0.0
    for mutation in range(len(rates)):
        if effects[mutation] * wanted > 0:
            made, summed = made + counts[mutation], summed + rates[mutation]
    # Tiny rates would keep the loop spinning, and by then only their ratios matter.
    boost = max(1.0, 0.01 / summed)
    while made < abs(wanted):
        for mutation in range(len(rates)):
            if uniform(stream) < boost * rates[mutation] and effects[mutation] * wanted > 0:
                counts[mutation] += 1
                made += 1


@fixed_kernel
def allot_edits(rates: Rates, edits: Array, growth: Array, seed: int, out: Array) -> None:
    """Fill `out`, zeros of shape (mutations, children). `edits` and `growth` are empty if nobody sets them.

    By default each mutation happens once, at its rate. With `edits`, a child gets exactly that many, picked in
    proportion to the rates. With `growth`, the growing mutations are tried in turn, at their rates, until the
    child has that many of them (the loop of Moberg 2020, section 3.7). Where it is negative, the child gets none
    of those, and the shrinking ones take their place.
    """
    stream = new_stream()
    for child in range(out.shape[1]):
        restart(stream, seed, child)
        own, wanted = rates.rates[min(child, len(rates.rates) - 1)], growth[child] if len(growth) else 0
        for _ in range(edits[child] if len(edits) else 0):
            out[_pick(own, stream), child] += 1
        for mutation in range(len(out)):
            grows, shrinks = rates.effects[mutation] > 0, rates.effects[mutation] < 0
            by_policy = len(growth) > 0 and own[mutation] > 0 and (grows or (shrinks and wanted < 0))
            if not len(edits) and not by_policy:
                out[mutation, child] = uniform(stream) < own[mutation]
            if grows and wanted < 0:
                out[mutation, child] = 0
        _top_up(own, rates.effects, wanted, stream, out[:, child])
