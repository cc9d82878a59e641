"""The papers' test problems, each with its own test of "solved"."""

from typing import Annotated, Literal

import numpy as np

from evoframe.kernels import Array, Programs
from evoframe.kernels.losses import mean_losses
from evoframe.network import answer
from evoframe.plugin_settings import Between, checked
from evoframe.tasks.base import Scores
from evoframe.tasks.data import Classification


class Puzzle(Classification):
    """Two classes, solved when the output is nearer than `margin` to the label in every row."""

    def __init__(self, name: str, X: Array, y: Array, scale: bool, margin: float = 0.5) -> None:
        super().__init__(X, y, validation=0, scale=scale)
        self.name, self.X, self.y, self.margin = name, X, y, margin

    def score(self, programs: Programs, seed: int) -> Scores:
        losses, worst = mean_losses(programs, self.selection)
        return Scores(losses, (worst < np.float32(self.margin)) & np.isfinite(losses))


class _PaperXor(Puzzle):
    """XOR, selected on a paper's own score. Trainers still lower the cross-entropy."""

    maximize = True

    def __init__(self, X: Array, y: Array, paper: str) -> None:
        super().__init__("xor", X, y, scale=False)
        self._paper = paper
        self.fitness_name = "(4 - total error)^2" if paper == "neat" else "sum of min(1 / error^2, 50)"

    def score(self, programs: Programs, seed: int) -> Scores:
        errors = np.abs(answer(programs, self.coding, self.X)[:, :, 0] - self.y)
        if self._paper == "neat":
            return Scores((4 - errors.sum(axis=1)) ** 2, errors.max(axis=1) < self.margin)
        fitness = (1 / np.maximum(errors**2, 1 / 50)).sum(axis=1)
        return Scores(fitness, fitness >= 200)


def xor(fitness: Literal["cross-entropy", "neat", "control"] = "cross-entropy") -> Puzzle:
    """Exclusive or: four rows, unscaled.

    `fitness="neat"` maximises the score of Stanley and Miikkulainen (2002), and `"control"` that of Galchenkov
    and Nevrev, which is solved at 200.
    """
    X, y = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]), np.array([0, 1, 1, 0])
    if checked("xor's fitness", fitness, Literal["cross-entropy", "neat", "control"]) == "cross-entropy":
        return Puzzle("xor", X, y, scale=False)
    return _PaperXor(X, y, fitness)


def spirals(seed: int = 0, scale: bool = True) -> Puzzle:
    """Two spirals of two turns, 820 random points (Moberg 2020). `seed` draws other points."""
    rng = np.random.default_rng(checked("spirals' seed", seed, Annotated[int, Between(0)]))
    angle = 4 * np.pi * np.sqrt(rng.random(410))
    return _with_mirror_image("spirals", -angle * np.cos(angle), angle * np.sin(angle), scale, margin=0.5)


def two_spirals(scale: bool = True) -> Puzzle:
    """Lang and Witbrock's two spirals of three turns, 194 points."""
    index = np.arange(97)
    angle, radius = index * np.pi / 16, 6.5 * (104 - index) / 104
    return _with_mirror_image("two-spirals", radius * np.sin(angle), radius * np.cos(angle), scale, margin=0.4)


def _with_mirror_image(name: str, x: Array, y: Array, scale: bool, margin: float) -> Puzzle:
    points = np.column_stack([x, y])
    return Puzzle(name, np.vstack([points, -points]), np.repeat([0, 1], len(points)), scale, margin)
