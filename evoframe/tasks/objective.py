"""A task that Python code scores."""

import inspect
from collections.abc import Callable
from typing import Literal

import numpy as np

from evoframe.coding import Coding, no_scaling
from evoframe.errors import EvoframeError, shown
from evoframe.kernels import Activation, Program, Programs
from evoframe.network import Network, networks_in
from evoframe.plugin_settings import Count, checked
from evoframe.tasks.base import Scores, Task
from evoframe.tasks.generators import new_generator
from evoframe.workers.journal import attempt

_REAL = float, int, np.floating, np.integer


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
        softmax = checked("output", output, Activation | Literal["softmax"]) == "softmax"
        self._fitness = fitness
        self._with_rng = None if fitness is None else _with_rng(fitness)
        self.kind = "told" if fitness is None else "rewards"
        self.name = f"Objective({'' if fitness is None else shown(fitness)})"
        self.coding = Coding(n_inputs, no_scaling(n_inputs + n_outputs), softmax)
        self.output_activation = "identity" if softmax else output
        self.maximize, self.memory = checked("maximize", maximize, bool), checked("memory", memory, bool)
        self.noisy = bool(self._with_rng) if noisy is None else checked("noisy", noisy, bool)

    def score(self, programs: Programs, seed: int) -> Scores:
        networks = networks_in(programs, self.coding)
        return Scores.unsolved(
            np.array([attempt(self._score_one, network, seed) for network in networks], np.float64)
        )

    def loss(self, program: Program, n_slots: int, seed: int) -> float:
        score = attempt(self._score_one, Network(program, n_slots, self.coding), seed)
        return -score if self.maximize else score

    def _score_one(self, network: Network, seed: int) -> float:
        if self._fitness is None:
            raise EvoframeError("This Objective has no fitness function. Give it one, or use ask() and tell().")
        score = self._with_rng(network, new_generator(seed)) if self._with_rng else self._fitness(network)
        if isinstance(score, _REAL) or (
            getattr(score, "ndim", 0) == 0 and hasattr(score, "__float__") and not np.iscomplexobj(score)
        ):
            return float(score)
        raise EvoframeError(f"The fitness function {shown(self._fitness)} must return one number, not {score!r}.")


def _with_rng(function: Callable[..., float]) -> Callable[[Network, np.random.Generator], float] | None:
    """How to pass it an `rng`, if it has a parameter of that name or needs a second one."""
    others = list(inspect.signature(function).parameters.values())[1:]
    if any(each.name == "rng" and each.kind is not each.POSITIONAL_ONLY for each in others):
        return lambda network, rng: function(network, rng=rng)
    if others and others[0].kind <= others[0].POSITIONAL_OR_KEYWORD and others[0].default is others[0].empty:
        if others[0].name == "config":
            raise EvoframeError(
                f"{shown(function)} takes a config, as in neat-python. Here it gets the network itself, and "
                "perhaps an rng: write fitness(network)."
            )
        return function
    return None
