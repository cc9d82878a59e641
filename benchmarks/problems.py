"""Problems for judging the defaults. Each draws training rows and fresh test rows from a generator."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import evoframe as ef
from evoframe.kernels import Array

Draw = Callable[[np.random.Generator, int], tuple[Array, Array]]


class Problem(NamedTuple):
    """`ceiling` is the accuracy or R² of the rule that made the data, which noise keeps below 1."""

    draw: Draw
    n_rows: int
    ceiling: float = 1.0
    regression: bool = False
    validation: float | str = "auto"

    def make(self, seed: int) -> tuple[ef.Task, Callable[[ef.Network], float]]:
        """A task, and a function that gives a network's accuracy or R² on fresh rows."""
        rng = np.random.default_rng(seed)
        training, (X, y) = self.draw(rng, self.n_rows), self.draw(rng, 5000)
        if self.regression:
            task: ef.Task = ef.Regression(*training, validation=self.validation)
            return task, lambda network: float(np.mean(1 - ((network.predict(X) - y) ** 2).mean(0) / y.var(0)))
        task = ef.Classification(*training, validation=self.validation)
        return task, lambda network: float(np.mean(network.predict(X) == y))


def truth_table(n_bits: int, rule: Callable[[Array], Array]) -> Problem:
    """All cases are trained on, and the same are tested."""
    bits = np.array(list(itertools.product((0, 1), repeat=n_bits)))
    return Problem(lambda *_: (bits, rule(bits)), len(bits), validation=0)


def checkerboard(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X = rng.uniform(0, 4, (n, 2))
    return X, X.astype(int).sum(axis=1) % 2


def rings(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    y, angle = rng.integers(4, size=n), rng.uniform(0, 2 * np.pi, n)
    return np.column_stack([np.cos(angle), np.sin(angle)]) * (y + 0.5 + rng.normal(0, 0.1, n))[:, None], y


def noisy_wave(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X = rng.uniform(-3, 3, (n, 2))
    return X, (X[:, 1] > 1.5 * np.sin(1.5 * X[:, 0])) ^ (rng.random(n) < 0.15)


def many_classes(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X = rng.uniform(0, 5, (n, 2))
    return X, X.astype(int) @ [1, 5]


def wild_scales(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X = rng.normal(size=(n, 3))
    return X * [1e-9, 1, 1e12] + [0, 1e7, -1e13], X[:, 0] * X[:, 2] > X[:, 1]


def needle(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X = rng.normal(size=(n, 40))
    return X, X[:, 7] * X[:, 21] > 0


def sphere(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X = rng.normal(size=(n, 8))
    return X, (X**2).sum(axis=1) > 7.34


def plane(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X = rng.normal(size=(n, 10))
    return X, X @ np.linspace(-1, 1, 10) + rng.normal(0, 0.5, n)


def friedman(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """The first regression problem of Friedman (1991)."""
    X = rng.random((n, 10))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, y + rng.normal(size=n)


def two_waves(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    x = rng.uniform(-10, 10, n)
    return x[:, None], np.column_stack([1e6 * np.sin(x), 1e-3 * np.sinc(x / 2)])


def ripples(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """No network of a few nodes does better than a constant."""
    x = rng.uniform(0, 60, n)
    return x[:, None], np.sin(x)


def coin(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    return rng.normal(size=(n, 5)), rng.integers(2, size=n)


PROBLEMS = {
    "implication, 4 rows": truth_table(2, lambda bits: bits[:, 0] <= bits[:, 1]),
    "6-bit parity": truth_table(6, lambda bits: bits.sum(axis=1) % 2),
    "11-bit multiplexer": truth_table(11, lambda bits: bits[np.arange(len(bits)), 3 + bits[:, :3] @ [1, 2, 4]]),
    "4 by 4 checkerboard": Problem(checkerboard, 2000),
    "4 rings": Problem(rings, 600),
    "wave, 15% of labels flipped": Problem(noisy_wave, 800, 0.85),
    "25 classes": Problem(many_classes, 2500),
    "scales of 1e-9 to 1e12": Problem(wild_scales, 800),
    "2 inputs of 40 matter": Problem(needle, 1000),
    "8-D sphere, 100,000 rows": Problem(sphere, 100_000),
    "noisy plane, 60 rows": Problem(plane, 60, 0.942, regression=True),
    "Friedman 1": Problem(friedman, 1000, 0.960, regression=True),
    "two waves": Problem(two_waves, 400, regression=True),
    "ten periods of a sine": Problem(ripples, 1000, regression=True),
    "random labels": Problem(coin, 500, 0.5),
    "random labels, none held out": Problem(coin, 500, 0.5, validation=0),
}
