"""What the loop and the plugins need from any task."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from evoframe.coding import Coding
from evoframe.errors import NoGradients
from evoframe.genomes import Genomes
from evoframe.kernels import Array, Program, Programs
from evoframe.kernels.programs import with_weights
from evoframe.network import Network

# Where scores come from: rows with targets, a function of the network, or the caller of `tell`.
TaskKind: TypeAlias = Literal["data", "rewards", "told"]


class Scores(NamedTuple):
    fitness: Array
    solved: Array

    @classmethod
    def unsolved(cls, fitness: Array) -> "Scores":
        return cls(fitness, np.zeros(len(fitness), np.bool_))


class Task(ABC):
    """A task fixes the networks' inputs and outputs, and scores them."""

    kind: TaskKind
    coding: Coding
    output_activation: str
    name = "this task"
    fitness_name = "fitness"
    maximize = False
    noisy = False  # One network can score differently each time.
    holds_out = False  # Fitness is measured on rows that trainers do not see.
    memory = False  # It calls for recurrent links.
    batched = False  # Its Python code scores many networks in about the time of a few.
    patience = 1.0  # More lets a run without limits go on for longer without progress.
    threshold: float | None = None  # The mean score at which a noisy task is solved.

    @property
    def n_inputs(self) -> int:
        return self.coding.n_inputs

    @property
    def n_outputs(self) -> int:
        return self.coding.n_outputs

    @property
    def fingerprint(self) -> int | None:
        """A number that changes with the way networks are scored, as far as the task can tell."""
        return None

    @abstractmethod
    def score(self, programs: Programs, seed: int) -> Scores:
        """What selection goes by. All the programs meet the same randomness."""

    def trial(self, programs: Programs, seed: int) -> Scores:
        """The least of which a noisy score is made, such as one episode."""
        return self.score(programs, seed)

    def trials(self, programs: Programs, seeds: list[int]) -> Array:
        """The score of a single program in a trial for each seed."""
        return np.concatenate([self.trial(programs, seed).fitness for seed in seeds])

    @property
    def has_final_test(self) -> bool:
        return type(self).passes_final_test is not Task.passes_final_test

    def passes_final_test(self, network: Network) -> bool:
        """A test of "solved" that is too costly for any but a generation's best network."""
        return False

    def losses(self, programs: Programs, seed: int) -> Array:
        """What trainers go by: lower is better."""
        fitness = self.score(programs, seed).fitness
        return -fitness if self.maximize else fitness

    def loss(self, program: Program, n_slots: int, seed: int) -> float:
        """As `losses`, of one program."""
        return float(self.losses(with_weights(program, n_slots, program.weights[np.newaxis]), seed)[0])

    def require_gradients(self, trainer: object, plugins: Iterable[object]) -> None:
        """Refuse, with a way out, unless this trainer can get gradients here among these plugins."""
        name, way_out = type(trainer).__name__, "Swap in a gradient-free trainer: cma, genetic."
        if self.kind != "data":
            raise NoGradients(f"{name} needs gradients, and the task {self.name} gives only rewards. {way_out}")
        for plugin in plugins:
            if getattr(plugin, "recurrent", False):
                raise NoGradients(
                    f"{name} cannot train the recurrent links of {type(plugin).__name__}. {way_out} "
                    "Or do without them, as with recurrent=False."
                )

    def activity(self, genomes: Genomes) -> tuple[Array, Array]:
        """The mean and the deviation of each node gene's value: 0 and 1, where the task cannot tell."""
        return np.zeros(len(genomes.genes.nodes)), np.ones(len(genomes.genes.nodes))

    def work(self, genomes: Genomes, training: bool = False) -> float | None:
        """Roughly the multiply-adds to score these, or for a trainer to evaluate them; None for Python code."""
        return None
