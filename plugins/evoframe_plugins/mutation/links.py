"""Mutations that add and remove links."""

from typing import ClassVar, NamedTuple

import numpy as np

import evoframe as ef
from evoframe.kernels import (
    Array,
    Genes,
    Noise,
    Stream,
    below,
    connect,
    copy_genome,
    count_enabled,
    draw,
    find_link,
    fixed_kernel,
    inline,
    links_of,
    new_stream,
    nodes_of,
    remove_link,
    restart,
    uniform,
)
from evoframe_plugins.choices import Distribution, NonNegative, noise

_TRIES = 20


class _Linking(NamedTuple):
    noise: Noise
    recurrent_share: float


@ef.settings
class AddLink:
    """Link two nodes that are not linked yet, with a weight drawn at `scale`, or enable their link again.

    The link leads from the earlier layer to the later. With `recurrent=True`, a `recurrent_share` of new links
    carry a node's value of the step before to any node; None follows the task's `memory`. Rows of data have
    no order, so data tasks never get recurrent links.
    """

    rate: ef.Probability = 0.05
    distribution: Distribution = "normal"
    scale: NonNegative = 1.0
    recurrent: bool | None = None
    recurrent_share: ef.Probability = 0.3
    grows: ClassVar[bool] = True

    @ef.hookimpl
    @ef.trusted
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        task = context.task
        recurrent = task.kind != "data" and (task.memory if self.recurrent is None else self.recurrent)
        linking = _Linking(noise(self.distribution, self.scale), self.recurrent_share * recurrent)
        out = offspring.room_to_grow(n_links=int(np.add.reduce(edits)))
        _add_links(offspring.genes, edits, linking, context.seed, out)
        return ef.Genomes(out)


@ef.settings
class RemoveLink:
    """Remove a random enabled link, unless it is the last one."""

    rate: ef.Probability = 0.05
    shrinks: ClassVar[bool] = True

    @ef.hookimpl
    @ef.trusted
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        out = offspring.room_to_grow()
        _remove_links(offspring.genes, edits, context.seed, out)
        return ef.Genomes(out)


@inline
def enabled_link(links: Array, stream: Stream) -> int:
    """The position of a random enabled link, or -1 if there is none."""
    skip = below(stream, count_enabled(links))
    for position in range(len(links)):
        skip -= links[position].enabled
        if skip < 0:
            return position
    return -1


@inline
def _draw_ends(genes: Genes, nodes: Array, recurrent: bool, stream: Stream) -> tuple[int, int]:
    target = genes.n_inputs + below(stream, len(nodes) - genes.n_inputs)
    if recurrent:
        return genes.n_inputs + below(stream, len(nodes) - genes.n_inputs), target
    source = below(stream, len(nodes) - genes.n_outputs)
    source += genes.n_outputs * (source >= genes.n_inputs)
    return (target, source) if nodes[source].layer > nodes[target].layer else (source, target)


@inline
def _is_full(genes: Genes, n_nodes: int, links: Array) -> bool:
    """Whether it has all the links that make no cycle. Small networks often do."""
    n_hidden, count = n_nodes - genes.n_inputs - genes.n_outputs, 0
    most = (genes.n_inputs + n_hidden) * genes.n_outputs + n_hidden * (2 * genes.n_inputs + n_hidden - 1) // 2
    if len(links) >= most:
        for link in links:
            count += link.enabled & (not link.recurrent)
    return count == most


@inline
def _add_link(genes: Genes, row: int, linking: _Linking, stream: Stream) -> None:
    nodes, links = nodes_of(genes, row), links_of(genes, row)
    if linking.recurrent_share == 0 and _is_full(genes, len(nodes), links):
        return
    for _ in range(_TRIES):
        recurrent = uniform(stream) < linking.recurrent_share
        source, target = _draw_ends(genes, nodes, recurrent, stream)
        position = find_link(links, source, target, recurrent)
        if position < 0:
            if connect(genes, row, source, target, draw(stream, linking.noise), recurrent) >= 0:
                return
        elif not links[position].enabled:
            links[position].enabled, links[position].weight = True, draw(stream, linking.noise)
            return


@fixed_kernel
def _add_links(genes: Genes, edits: Array, linking: _Linking, seed: int, out: Genes) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        for _ in range(edits[row]):
            _add_link(out, row, linking, stream)


@fixed_kernel
def _remove_links(genes: Genes, edits: Array, seed: int, out: Genes) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        copy_genome(genes, row, out, row)
        restart(stream, seed, row)
        for _ in range(edits[row]):
            if count_enabled(links_of(out, row)) > 1:
                remove_link(out, row, enabled_link(links_of(out, row), stream))
