"""XOR from nothing to a set error, each side on the settings in its file. A failed run takes for ever."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from statistics import median

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment
from races import neat_python
from races.race import Race
from races.search import XOR

ERROR = 0.025  # The mean squared error at which neat-python's own example ends.
GENERATIONS = 300  # The lower of the peers' limits.
OURS = {"neat": ep.neat, "cheat": ep.cheat}


def races(experiment: Experiment) -> Iterator[Race]:
    for algorithm in OURS.values():
        _solve(algorithm, 0, 0, generations=4)  # Loads the kernels.
    yield from _race(experiment, neat_python.NAME, neat_python.solve, seeds=21, target=40)
    if experiment.has("radiate"):
        radiate = import_module("races.radiate")
        # It fails a third of its runs or more, so over 21 its median is anything from milliseconds to for ever.
        yield from _race(experiment, radiate.NAME, radiate.solve, seeds=201, target=2)


def _race(
    experiment: Experiment, peer: str, solve: Callable[[float, int], float], seeds: int, target: float
) -> Iterator[Race]:
    sides = [*(partial(_solve, algorithm) for algorithm in OURS.values()), solve]
    error = 0.2 if experiment.quick else ERROR
    turns = [[side(error, seed) for side in sides] for seed in experiment.seeds(seeds)]
    *all_ours, theirs = zip(*turns, strict=True)
    for name, ours in zip(OURS, all_ours, strict=True):
        note = f"fails {ours.count(math.inf)} of {len(turns)} against {theirs.count(math.inf)}"
        yield Race(f"Solving XOR with `{name}`", median(ours), peer, median(theirs), target, note)


def _solve(algorithm: Callable[[], ef.Algorithm], error: float, seed: int, generations: int = GENERATIONS) -> float:
    started = time.process_time()
    task = ef.Classification(*XOR, loss="mse", validation=0, scale=False)
    result = ef.Evolution(algorithm(), task, seed=seed, workers=1, progress=False).evolve(generations, target=error)
    return time.process_time() - started if result.fitness <= error else math.inf
