"""The named algorithms. Each is a list of plugins, and takes a `size` and `hidden` layers to start from."""

from dataclasses import replace
from typing import Literal

import evoframe as ef
from evoframe_plugins.crossover import AlignedCrossover
from evoframe_plugins.growth import AdaptiveGrowth
from evoframe_plugins.initial import InitialTopology
from evoframe_plugins.intensity import MutationControl
from evoframe_plugins.mutation.links import AddLink, RemoveLink
from evoframe_plugins.mutation.nodes import AddNode, RemoveNode
from evoframe_plugins.mutation.pruning import PruneLinks, PruneNodes
from evoframe_plugins.mutation.weights import ChangeWeight, MutateWeights
from evoframe_plugins.parents import SharedFitness, TopFraction
from evoframe_plugins.parsimony import SizeCost
from evoframe_plugins.replacement import Duel, KeepChampions, KeepElite
from evoframe_plugins.speciation import ThresholdSpeciation
from evoframe_plugins.trainers.focused import FocusedCMA
from evoframe_plugins.trainers.genetic import GeneticTrainer
from evoframe_plugins.trainers.sgd import SGD
from evoframe_plugins.trainers.stopping import TwoWindows

_STEEP = 4.9
_MUTATE_SOME_WEIGHTS = MutateWeights(
    distribution="uniform", scale=2.5, finest=0.03, each=0.2, replace=0.02, bound=30
)
_ADAM = SGD(
    optimizer="adam",
    learning_rate=(0.005, 0.05),
    squares_decay=0.95,
    l1=(1e-4, 3),
    stop=TwoWindows(factor=0.005, window=15, full_batch=12, haste=3),
    cooldown=0.25,
    max_epochs=10_000,
    max_updates=10_000,
)


def neat(size: int = 50, hidden: tuple[int, ...] = (), recurrent: bool | None = None) -> ef.Algorithm:
    """NEAT with our defaults. `recurrent=None` allows recurrent links if the task has `memory=True`."""
    return ef.Algorithm(
        InitialTopology(hidden, distribution="uniform", per_input=True, activation="tanh"),
        KeepChampions(),
        SharedFitness(),
        AlignedCrossover(unite_ties=False),
        _MUTATE_SOME_WEIGHTS,
        AddNode(rate=0.05, gentle=True, fan_in=3, scale=2, activation="tanh"),
        AddLink(rate=0.4, distribution="uniform", recurrent=recurrent),
        RemoveLink(rate=0.1),
        RemoveNode(rate=0.03),
        SizeCost(cost=0.03),
        ThresholdSpeciation(target=5),
        size=size,
    )


def neat_2002(size: int = 150, hidden: tuple[int, ...] = (), recurrent: bool | None = None) -> ef.Algorithm:
    """NEAT with the settings of Stanley and Miikkulainen (2002)."""
    return ef.Algorithm(
        InitialTopology(hidden, distribution="uniform", scale=1, gain=_STEEP),
        KeepChampions(above=5),
        SharedFitness(fraction=0.2, crossover=0.75, between_species=0.001, stagnation=15),
        AlignedCrossover(mix=0.5, keep_disabled=0.75, unite_ties=True),
        MutateWeights(rate=0.8, distribution="uniform", scale=2.5, replace=0.1, bound=8),
        AddNode(rate=0.03, gain=_STEEP),
        AddLink(rate=0.05, distribution="uniform", scale=1, recurrent=recurrent),
        ThresholdSpeciation(threshold=3, excess=1, disjoint=1, weight=0.4, normalize=False),
        size=size,
    )


def controlled_neat(size: int = 150, hidden: tuple[int, ...] = (), max_intensity: int = 5) -> ef.Algorithm:
    """NEAT with the mutation control of Galchenkov and Nevrev. `max_intensity=1` is their baseline.

    The paper gives no settings. These were tuned on its XOR fitness, at a maximum intensity of 5 only.
    """
    return ef.Algorithm(
        InitialTopology(hidden, distribution="uniform", scale=5, gain=_STEEP),
        KeepElite(fraction=0.2),
        TopFraction(fraction=0.2),
        AlignedCrossover(unite_ties=False),
        MutationControl(initial=1, minimum=1, maximum=max_intensity, step=1),
        ChangeWeight(rate=0.4, distribution="uniform", scale=5, bound=8),
        AddNode(rate=0.2, gain=_STEEP),
        AddLink(rate=0.3, distribution="uniform", scale=5),
        RemoveNode(rate=0.05),
        RemoveLink(rate=0.05),
        size=size,
    )


def cheat(size: int = 16, hidden: tuple[int, ...] = (), recurrent: bool | None = None) -> ef.Algorithm:
    """CHEAT with our defaults: Adam on data, and CMA-ES on rewards. `recurrent` is as in `neat`."""
    start = InitialTopology(hidden, per_input=True, activation="tanh", memory_nodes=0 if recurrent is False else 2)
    return ef.Algorithm(
        ef.Only(start, on=("data", "told")),
        ef.Only(replace(start, biases=False), on=("rewards",)),
        Duel(),
        TopFraction(),
        AlignedCrossover(mix=0, keep_disabled=None, unite_ties=False),
        ef.Only(AdaptiveGrowth(rate=0.03, limit=12, rest=0.4, leap=0.1), on=("data", "told")),
        ef.Only(AdaptiveGrowth(rate=0.03, limit=8, rest=0.4, leap=0.3), on=("rewards",)),
        PruneNodes(),
        PruneLinks(),
        AddNode(rate=0.5, gentle=True, scale=1.5, activation="tanh"),
        AddLink(rate=0.5, scale=0.1, recurrent=recurrent),
        ef.Only(_MUTATE_SOME_WEIGHTS, on=("told",)),
        ef.Only(_ADAM, on=("data",)),
        ef.Only(FocusedCMA(), on=("rewards",)),
        SizeCost(cost=0.04),
        size=size,
    )


def cheat_thesis(
    size: int = 16,
    hidden: tuple[int, ...] = (),
    settings: Literal["spirals", "xor"] = "spirals",
    layered: bool = True,
    weight_mutation: bool = False,
) -> ef.Algorithm:
    """CHEAT with the settings of Moberg (2020), from its table for the spirals or for XOR.

    `layered=False` lets the topology grow freely. `weight_mutation=True` mutates all weights before training,
    as the thesis's text says and its program does not.
    """
    tables = {"spirals": (0.005, 25, 0.5), "xor": (0.3, 1, 0.1)}
    if settings not in tables:
        raise ef.EvoframeError(f"cheat_thesis's settings must be 'spirals' or 'xor', not {settings!r}.")
    learning_rate, batch_size, add_node = tables[settings]
    stop = TwoWindows(factor=5e-6, window=20, updates=None, floor=0)
    mutate_weights = MutateWeights(rate=1, scale=3, replace=0, bound=30)
    return ef.Algorithm(
        InitialTopology(hidden, scale=5),
        Duel(),
        TopFraction(fraction=0.2),
        AlignedCrossover(mix=0.5, keep_disabled=None, unite_ties=False),
        AdaptiveGrowth(rate=0.01),
        # Without a trainer, nothing else would move the weights.
        mutate_weights if weight_mutation else ef.Only(mutate_weights, on=("told",)),
        AddNode(rate=add_node, layered=layered, depth=0.01, scale=5),
        *([] if layered else [AddLink(rate=0.5, scale=5, recurrent=False)]),
        ef.Only(
            SGD("momentum", learning_rate, 0.1, batch_size, max_epochs=10_000, stop=stop, bound=30),
            on=("data",),
        ),
        ef.Only(GeneticTrainer(), on=("rewards",)),
        size=size,
    )
