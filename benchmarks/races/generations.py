"""A generation of NEAT, solved or not. Times include setting up the run and our records, but no compiling."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from statistics import median
from typing import NamedTuple

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment
from races import neat_python
from races.race import Race, shown
from races.search import XOR, Rows, Run

Side = Callable[[int, int, int], Run]  # From the population's size, the generations and the seed.
OURS = {"neat": ep.neat, "neat-2002": ep.neat_2002}


class Course(NamedTuple):
    """`target` is against neat-python. The other peers have none."""

    size: int
    generations: int
    seeds: int
    target: float | None = None


XOR_COURSES = [Course(150, 100, 5, 20), Course(150, 20, 5), Course(1000, 20, 3, 50), Course(10_000, 10, 1, 50)]
SPIRALS_COURSE = Course(150, 20, 3, 200)


def races(experiment: Experiment) -> Iterator[Race]:
    others = ["radiate"] if experiment.quick else ["radiate", "tensorneat"]  # TensorNEAT compiles for long.
    peers = [neat_python, *(import_module(f"races.{name}") for name in others if experiment.has(name))]
    for course in XOR_COURSES[:1] if experiment.quick else XOR_COURSES:
        yield from _race(experiment, course, "XOR", XOR, {peer.NAME: peer.evolve for peer in peers})
    spirals = ef.task("spirals")
    rows = Rows(((spirals.X - spirals.X.mean(axis=0)) / spirals.X.std(axis=0)).tolist(), spirals.y.tolist())
    peer = {neat_python.NAME: partial(neat_python.evolve, rows=rows)}
    yield from _race(experiment, SPIRALS_COURSE, "the spirals", rows, peer)


def _race(experiment: Experiment, course: Course, task: str, rows: Rows, peers: dict[str, Side]) -> Iterator[Race]:
    size, generations = course.size, experiment.amount(course.generations, 1)
    sides = {name: partial(_evolve, algorithm, rows) for name, algorithm in OURS.items()}
    for side in sides.values():
        side(size, 3, 0)  # Loads the kernels.
    sides |= peers
    turns = [[side(size, generations, seed) for side in sides.values()] for seed in experiment.seeds(course.seeds)]
    runs = dict(zip(sides, map(_typical, zip(*turns, strict=True)), strict=True))
    for peer in peers:
        for name in OURS:
            ours, theirs = runs[name], runs[peer]
            work = f"A generation of `{name}` on {task}, population {size:,}, mean of {generations}"
            target = course.target if peer == neat_python.NAME else None
            note = _note(ours, theirs)
            yield Race(work, ours.seconds / generations, peer, theirs.seconds / generations, target, note)


def _evolve(algorithm: Callable[..., ef.Algorithm], rows: Rows, size: int, generations: int, seed: int) -> Run:
    started = time.process_time()
    task = ef.Classification(*rows, loss="mse", validation=0, scale=False)
    result = ef.Evolution(algorithm(size=size), task, seed=seed, workers=1, progress=False).evolve(generations)
    seconds, last = time.process_time() - started, result.logbook[-1]
    return Run(seconds, (result.evaluations - size) / generations, last["mean_hidden"], last["mean_links"])


def _typical(runs: tuple[Run, ...]) -> Run:
    return Run(*map(median, zip(*runs, strict=True)))


def _note(ours: Run, theirs: Run) -> str:
    note = (
        f"{ours.hidden:.1f} hidden nodes and {ours.links:.1f} links against {theirs.hidden:.1f} and "
        f"{theirs.links:.1f}; scores {ours.scored:,.0f} networks against {theirs.scored:,.0f}"
    )
    return f"{note}; it first compiles for {shown(theirs.compiling)}" if theirs.compiling else note
