"""An epoch of SGD with momentum, on sigmoid layers under cross-entropy.

Our time is that of a whole generation, in which copies of the networks are bred, trained and scored.
JAX only trains. It runs with its activations laid out both ways, and the faster counts.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment
from races.peak import peak_flops
from races.race import Race, cpu_seconds, in_turns

N_NETWORKS, N_ROWS = 16, 820


class Course(NamedTuple):
    shape: tuple[int, ...]
    batch: int
    epochs: int
    target: float

    @property
    def flops(self) -> int:
        """Of an epoch's matrix products: forwards, for the gradient and, but for the first layer, backwards."""
        links = [fan_in * fan_out for fan_in, fan_out in pairwise(self.shape)]
        return 2 * N_ROWS * (3 * sum(links) - links[0])


COURSES = [
    Course((2, 20, 1), 25, 200, 3),
    Course((2, 100, 1), 25, 100, 3),
    Course((2, 32, 32, 1), 25, 50, 2),
    Course((3, 37, 21, 1), 25, 50, 2),
    Course((13, 50, 3), 25, 50, 2),
    Course((7, 19, 45, 11, 5), 25, 50, 2),
    Course((64, 128, 10), 128, 20, 1),
    Course((100, 200, 100, 10), 128, 10, 1),
]


def races(experiment: Experiment) -> Iterator[Race]:
    peak, script = peak_flops(), [sys.executable, "-m", "races.jax_sgd"]
    start_jax = partial(
        subprocess.Popen,
        script,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parents[1],
    )
    with _on_one_core(), start_jax() if experiment.has("jax") else nullcontext() as jax:
        for course in [COURSES[0]._replace(epochs=2)] if experiment.quick else COURSES:
            yield _race(experiment, course, jax, peak)


@contextmanager
def _on_one_core() -> Iterator[None]:
    """JAX's process inherits it. On a shared machine one core can be far slower than another for seconds."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _race(experiment: Experiment, course: Course, jax: subprocess.Popen | None, peak: float) -> Race:
    axes = () if jax is None else (1,) if experiment.quick else (0, 1)
    sides = [partial(_ours, course), *(partial(_theirs, jax, course, axis) for axis in axes)]
    in_turns([0], *sides)  # Both compile.
    ours, *theirs = (each / (N_NETWORKS * course.epochs) for each in in_turns(experiment.seeds(5), *sides))
    work = f"An SGD epoch of {'-'.join(map(str, course.shape))}, {N_ROWS} rows, batch {course.batch}"
    rate = course.flops / ours
    note = f"{rate / 1e9:.0f} GFLOP/s in matrix products, {rate / peak:.0%} of the peak of {peak / 1e9:.0f}"
    return Race(work, ours, "JAX", min(theirs), course.target, note) if jax else Race(work, ours, note=note)


def _ours(course: Course, seed: int) -> float:
    n_inputs, *hidden, n_outputs = course.shape
    X, y = np.random.default_rng(seed).normal(size=(N_ROWS, n_inputs)), np.arange(N_ROWS) % max(2, n_outputs)
    algorithm = ef.Algorithm(
        ep.InitialTopology(tuple(hidden), per_input=True),
        ep.KeepElite(1e-9),  # One stays, and the others are trained.
        ep.TopFraction(1),
        ep.SGD("momentum", 0.1, 0.9, course.batch, max_epochs=course.epochs, stop=None),
        size=1 + N_NETWORKS,
    )
    run = ef.Evolution(algorithm, ef.Classification(X, y, validation=0), seed=seed, workers=1, progress=False)
    before = run.evolve(0).evaluations
    seconds = cpu_seconds(run.evolve, 1)
    assert run.result.evaluations - before == N_NETWORKS * (course.epochs + 1)
    return seconds


def _theirs(jax: subprocess.Popen, course: Course, axis: int, seed: int) -> float:
    request = course.shape, course.batch, course.epochs, N_NETWORKS, N_ROWS, seed, axis
    print(json.dumps(request), file=jax.stdin, flush=True)
    return float(jax.stdout.readline())
