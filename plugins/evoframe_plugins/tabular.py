"""The set for tables of measurements, which starts wide and prunes, and the two parts that only it needs."""

import math
from typing import Any, cast

import numpy as np

import evoframe as ef
from evoframe.kernels import Activation, Array
from evoframe_plugins.choices import NonNegative
from evoframe_plugins.initial import InitialTopology
from evoframe_plugins.mutation.links import AddLink
from evoframe_plugins.mutation.nodes import AddNode
from evoframe_plugins.mutation.pruning import PruneLinks, PruneNodes
from evoframe_plugins.parents import TopFraction
from evoframe_plugins.parsimony import LARGEST_MERIT
from evoframe_plugins.replacement import KeepElite
from evoframe_plugins.trainers.sgd import SGD

_NARROWEST = 8


@ef.settings
class WideStart:
    """Start from fully connected `hidden` layers, fitted to the task.

    No layer is narrower than the outputs, unless the widest is. The first is then narrowed, to no fewer than 8
    nodes, until it has at most `max_links` links from the inputs, so that many inputs leave work for training.
    """

    hidden: tuple[ef.Count, ...] = (96, 24)
    max_links: ef.Count = 30_000
    activation: Activation = "relu"

    @ef.hookimpl
    def initialize(self, size: int, context: ef.Context) -> ef.Genomes:
        task = context.task
        least = min(task.n_outputs, max(self.hidden, default=0))
        hidden = [max(width, least) for width in self.hidden]
        if hidden:
            hidden[0] = min(hidden[0], max(_NARROWEST, self.max_links // task.n_inputs))
        return InitialTopology(tuple(hidden), per_input=True, activation=self.activation).initialize(size, context)


@ef.settings
class SampleSizeCost:
    """On data, make a larger genome win by more than luck: by `cost * sqrt(loss * gain / rows)` for twice the size.

    That is of the best loss, what it has gained over the first median, and the rows on which it is measured. Where
    `SizeCost` asks for a fixed part of the loss, this asks for more if rows are few or little loss is left.
    """

    cost: NonNegative = 0.2

    @ef.hookimpl
    def check_setup(self, task: ef.Task) -> None:
        if task.kind != "data":
            raise ef.EvoframeError(
                f"SampleSizeCost needs rows, and the task {task.name} has none. Swap in SizeCost."
            )

    @ef.hookimpl
    def weigh(self, population: ef.Population, context: ef.Context) -> Array:
        n_rows = len(cast(ef.DataTask, context.task).selection.rows)
        merit, sizes = population.merit, population.genomes.sizes
        if not len(usable := merit[abs(merit) < LARGEST_MERIT]):
            return merit
        best = float(usable.max())
        gain = max(0.0, best - context.state.setdefault("start", float(np.median(usable))))
        luck = math.sqrt(abs(best)) * math.sqrt(gain / n_rows)
        with np.errstate(over="ignore"):  # The lowest score that there is can go no lower.
            return merit - self.cost * luck * np.log2(sizes / sizes.min())


def tabular(size: int = 6, hidden: tuple[int, ...] = (96, 24)) -> ef.Algorithm:
    """For noisy tables: start wide and prune, while the step size, the L1 penalty and the input noise evolve."""
    # The ranges are narrow, because on few held-out rows luck would carry a trait to an extreme.
    traits: dict[str, Any] = {
        "learning_rate": ef.Trait(0.003, low=0.001, high=0.015, rate=0.2),
        "l1": ef.Trait(0.3, step=8, low=0.03, high=3, rate=0.4),
        "noise": ef.Trait(0.25, low=0.01, high=0.25, rate=0.4),
    }
    return ef.Algorithm(
        WideStart(hidden),
        KeepElite(),
        TopFraction(),
        PruneNodes(rate=0.1, candidates=8),
        PruneLinks(rate=1, fraction=0, negligible=0.005),
        PruneLinks(rate=0.9, fraction=0.2, candidates=32),
        AddNode(rate=0.2, gentle=True, fan_in=16, activation="relu"),
        AddLink(rate=0.2, scale=0.1, recurrent=False),
        SGD("adam", l2=1, penalty_rows=150, stop=None, cooldown=0.5, max_epochs=35, max_work=7e8, **traits),
        SampleSizeCost(),
        size=size,
    )
