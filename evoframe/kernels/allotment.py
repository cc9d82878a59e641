"""How many times each mutation is applied to each child."""

from typing import NamedTuple

from evoframe.kernels.compiler import Array, inline, kernel
from evoframe.kernels.streams import Stream, new_stream, restart, uniform


class Rates(NamedTuple):
    """For each mutation, its rate, and that rate again if it grows the network, or else 0."""

    overall: Array
    growing: Array


@inline
def _sum(rates: Array) -> float:
    summed = 0.0
    for rate in rates:
        summed += rate
    return summed


@inline
def _pick(rates: Array, stream: Stream) -> int:
    """A mutation, with a probability in proportion to its rate."""
    remaining, picked = uniform(stream) * _sum(rates), 0
    for mutation in range(len(rates)):
        if rates[mutation] > 0 and remaining >= 0:
            remaining, picked = remaining - rates[mutation], mutation
    return picked


@kernel
def allot_edits(rates: Rates, edits: Array, growth: Array, seed: int, out: Array) -> None:
    """Fill `out`, zeros of shape (mutations, children). `edits` and `growth` are empty if nobody sets them.

    By default each mutation happens once, at its rate. With `edits`, a child gets exactly that many, picked in
    proportion to the rates. With `growth`, the growing mutations are tried in turn, at their rates, until the
    child has that many of them (the loop of Moberg 2020, section 3.7).
    """
    stream = new_stream()
    # Tiny rates would keep that loop spinning, and by then only their ratios matter.
    boost = max(1.0, 0.01 / _sum(rates.growing)) if len(growth) else 1.0
    for child in range(out.shape[1]):
        restart(stream, seed, child)
        for _ in range(edits[child] if len(edits) else 0):
            out[_pick(rates.overall, stream), child] += 1
        grown = 0
        for mutation in range(len(out)):
            grows = rates.growing[mutation] > 0
            if not len(edits) and not (grows and len(growth)):
                out[mutation, child] = uniform(stream) < rates.overall[mutation]
            grown += grows * out[mutation, child]
        while len(growth) and grown < growth[child]:
            for mutation in range(len(out)):
                if uniform(stream) < boost * rates.growing[mutation]:
                    out[mutation, child] += 1
                    grown += 1
