"""Mutations of weights and biases."""

from typing import NamedTuple

import evoframe as ef
from evoframe.kernels import (
    Array,
    Genes,
    Noise,
    Stream,
    below,
    count_enabled,
    draw,
    fixed_kernel,
    inline,
    links_of,
    new_stream,
    nodes_of,
    restart,
    uniform,
)
from evoframe_plugins.choices import Distribution, Fraction, NonNegative, noise
from evoframe_plugins.mutation.links import enabled_link


class _Change(NamedTuple):
    noise: Noise
    replace: float
    bound: float
    finest: float


@ef.settings
class _WeightMutation:
    rate: ef.Probability = 0.8
    distribution: Distribution = "normal"
    scale: NonNegative = 0.5
    replace: ef.Probability = 0.1
    bound: ef.Positive = 30.0
    finest: Fraction = 1.0

    def _change(self) -> _Change:
        return _Change(noise(self.distribution, self.scale), self.replace, self.bound, self.finest)


@ef.settings
class MutateWeights(_WeightMutation):
    """Pass over all weights and biases, and change each with the probability `each`.

    A change adds a draw at `scale`, or with the probability `replace` puts the draw in the weight's place.
    The result stays within `bound` of zero. Each pass shrinks both `scale` and `replace` by a factor between
    `finest` and 1, uniform in its logarithm, so that both leaps and fine steps are tried.
    """

    each: ef.Probability = 1.0

    @ef.hookimpl
    @ef.trusted
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        _change_all(offspring.genes, edits, self._change(), self.each, context.seed)
        return offspring


@ef.settings
class ChangeWeight(_WeightMutation):
    """Change one weight or bias, in the way of `MutateWeights`."""

    @ef.hookimpl
    @ef.trusted
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        _change_one(offspring.genes, edits, self._change(), context.seed)
        return offspring


@inline
def _shrunk(change: _Change, stream: Stream) -> _Change:
    factor = change.finest ** uniform(stream) if change.finest < 1 else 1.0
    return _Change(
        Noise(factor * change.noise.scale, change.noise.normal), factor * change.replace, change.bound, 1.0
    )


@inline
def _changed(weight: float, change: _Change, stream: Stream) -> float:
    kept = weight * (uniform(stream) >= change.replace)
    return min(max(kept + draw(stream, change.noise), -change.bound), change.bound)


@fixed_kernel
def _change_all(genes: Genes, edits: Array, change: _Change, each: float, seed: int) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        restart(stream, seed, row)
        for _ in range(edits[row]):
            step = _shrunk(change, stream)
            for node in nodes_of(genes, row)[genes.n_inputs :]:
                if each == 1 or uniform(stream) < each:
                    node.bias = _changed(node.bias, step, stream)
            for link in links_of(genes, row):
                if each == 1 or uniform(stream) < each:
                    link.weight = _changed(link.weight, step, stream)


@fixed_kernel
def _change_one(genes: Genes, edits: Array, change: _Change, seed: int) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        restart(stream, seed, row)
        nodes, links = nodes_of(genes, row)[genes.n_inputs :], links_of(genes, row)
        for _ in range(edits[row]):
            step, drawn = _shrunk(change, stream), below(stream, len(nodes) + count_enabled(links))
            if drawn < len(nodes):
                nodes[drawn].bias = _changed(nodes[drawn].bias, step, stream)
            else:
                link = links[enabled_link(links, stream)]
                link.weight = _changed(link.weight, step, stream)
