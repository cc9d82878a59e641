"""A mutation of what hidden nodes compute."""

import numpy as np

import evoframe as ef
from evoframe.kernels import (
    ACTIVATIONS,
    Activation,
    Array,
    Genes,
    activation_number,
    below,
    kernel,
    new_stream,
    nodes_of,
    restart,
)


@ef.settings
class ChangeActivation:
    """Give a random hidden node another of the `activations`, which may be registered ones too.

    The outputs keep the task's.
    """

    rate: ef.Probability = 0.1
    activations: tuple[Activation, ...] = ACTIVATIONS

    def __post_init__(self) -> None:
        if not self.activations:
            raise ef.EvoframeError("ChangeActivation needs at least one of its activations.")

    @ef.hookimpl
    def mutate(self, offspring: ef.Genomes, edits: Array, context: ef.Context) -> ef.Genomes:
        choices = np.array([activation_number(name) for name in dict.fromkeys(self.activations)])
        _change_activations(offspring.genes, edits, choices, context.seed)
        return offspring


@kernel
def _change_activations(genes: Genes, edits: Array, choices: Array, seed: int) -> None:
    stream = new_stream()
    for row in range(len(edits)):
        restart(stream, seed, row)
        hidden = nodes_of(genes, row)[genes.n_inputs + genes.n_outputs :]
        for _ in range(edits[row] if len(hidden) else 0):
            node = hidden[below(stream, len(hidden))]
            choice = choices[below(stream, len(choices))]
            while choice == node.activation and len(choices) > 1:
                choice = choices[below(stream, len(choices))]
            node.activation = choice
