"""CHEAT on large data, on two cores and on one, in wall time. Both runs breed the very same networks."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numba
import numpy as np
from joblib import cpu_count

import evoframe as ef
from evoframe.kernels import Array
from experiment import Experiment
from problems import sphere
from races.race import Race, in_turns


def races(experiment: Experiment) -> Iterator[Race]:
    if cpu_count() < 2:
        print("There is only one core, so the race of two is left out.", file=sys.stderr)
        return
    n_rows, rng = experiment.amount(100_000, 200), np.random.default_rng(0)
    yield _race(experiment, *sphere(rng, n_rows), experiment.amount(20, 1))
    X = rng.normal(size=(n_rows, 64))
    y = (np.tanh(X @ rng.normal(0, 0.25, (64, 32))) @ rng.normal(size=(32, 10))).argmax(axis=1)
    yield _race(experiment, X, y, experiment.amount(8, 1))


def _race(experiment: Experiment, X: Array, y: Array, generations: int) -> Race:
    task, results = ef.Classification(X, y), dict[int, ef.Result]()

    def seconds(n_cores: int, generations: int, seed: int) -> float:
        with patch.object(numba.config, "NUMBA_NUM_THREADS", n_cores):
            started = time.perf_counter()
            results[n_cores] = ef.Evolution("cheat", task, seed=seed, progress=False).evolve(generations)
            return time.perf_counter() - started

    seconds(1, 1, 0)  # Loads the kernels.
    two, one = in_turns(experiment.seeds(5), *(partial(seconds, n_cores, generations) for n_cores in (2, 1)))
    assert results[1].fitness == results[2].fitness
    work = f"{generations} generations of `cheat` on {len(X):,} rows of {X.shape[1]} inputs, two cores, wall time"
    return Race(work, two, "one core", one, 1.8, f"{results[2].logbook[-1]['mean_links']:.0f} links at the end")
