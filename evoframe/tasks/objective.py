"""A task that Python code scores."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from evoframe.coding import Coding, no_scaling
from evoframe.errors import EvoframeError
from evoframe.kernels import ACTIVATIONS, Programs
from evoframe.network import Network, networks_in
from evoframe.plugin_settings import Count, checked
from evoframe.tasks.base import Scores, Task


class Objective(Task):
    """Score networks with `fitness(network)` or `fitness(network, rng)`, or with `tell` if there is none.

    The second form counts as noisy unless `noisy=False`: kept parents are then scored again each generation.
    All networks of a generation get an `rng` in the same state. `memory=True` asks for recurrent links.
    `output` is the outputs' activation, or "softmax".
    """

    def __init__(
        self,
        fitness: Callable[..., float] | None = None,
        *,
        n_inputs: int,
        n_outputs: int,
        maximize: bool = True,
        noisy: bool | None = None,
        memory: bool = False,
        output: str = "sigmoid",
    ) -> None:
        if fitness is not None and not callable(fitness):
            raise EvoframeError(f"fitness must be a function of a network, or None, not {fitness!r}.")
        n_inputs, n_outputs = checked("n_inputs", n_inputs, Count), checked("n_outputs", n_outputs, Count)
        softmax = checked("output", output, Literal[(*ACTIVATIONS, "softmax")]) == "softmax"
        self._fitness = fitness
        self._takes_rng = fitness is not None and _takes_rng(fitness)
        self.kind = "told" if fitness is None else "rewards"
        self.name = f"Objective({'' if fitness is None else _name_of(fitness)})"
        self.coding = Coding(n_inputs, no_scaling(n_inputs + n_outputs), softmax)
        self.output_activation = "identity" if softmax else output
        self.maximize, self.memory = checked("maximize", maximize, bool), checked("memory", memory, bool)
        self.noisy = self._takes_rng if noisy is None else checked("noisy", noisy, bool)

    def score(self, programs: Programs, seed: int) -> Scores:
        networks = networks_in(programs, self.coding)
        return Scores.unsolved(np.array([self._score_one(network, seed) for network in networks], np.float64))

    def _score_one(self, network: Network, seed: int) -> float:
        if self._fitness is None:
            raise EvoframeError("This Objective has no fitness function. Give it one, or use ask() and tell().")
        score = self._fitness(network, np.random.default_rng(seed)) if self._takes_rng else self._fitness(network)
        if getattr(score, "ndim", 0) == 0 and hasattr(score, "__float__") and not np.iscomplexobj(score):
            return float(score)
        raise EvoframeError(
            f"The fitness function {_name_of(self._fitness)} must return one number, not {score!r}."
        )


def _name_of(function: Any) -> str:
    return getattr(function, "__name__", None) or repr(function)


def _takes_rng(function: Callable[..., float]) -> bool:
    """Whether a second parameter is required or is called `rng`. Any other default is the function's own."""
    parameters = inspect.signature(function).parameters.values()
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return len(positional) > 1 and (positional[1].default is inspect.Parameter.empty or positional[1].name == "rng")
