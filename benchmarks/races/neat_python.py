"""neat-python, with the settings of its own XOR example."""

import configparser
import math
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import neat

from races.search import XOR, Rows, Run

NAME = "neat-python"


def config(size: int, n_inputs: int = 2, n_outputs: int = 1) -> neat.Config:
    settings = configparser.ConfigParser()
    settings.read(Path(__file__).parents[1] / "neat_python.ini")
    settings["NEAT"]["pop_size"] = str(size)
    settings["DefaultGenome"].update(num_inputs=str(n_inputs), num_outputs=str(n_outputs))
    with tempfile.TemporaryDirectory() as folder:  # It takes its settings only from a file.
        with (path := Path(folder, "settings.ini")).open("w") as file:
            settings.write(file)
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*parts, str(path))


def evolve(size: int, generations: int, seed: int, rows: Rows = XOR) -> Run:
    settings, score = config(size), partial(_score, rows)
    started = time.process_time()
    population = neat.Population(settings, seed=seed)
    population.run(score, generations)
    score(genomes := list(population.population.items()), settings)  # `run` leaves the last offspring unscored.
    seconds = time.process_time() - started
    nodes, links = map(fmean, zip(*(genome.size() for _, genome in genomes), strict=True))
    return Run(seconds, len(genomes), nodes - 1, links)


def solve(error: float, seed: int) -> float:
    """Seconds to reach this error on XOR, with the example's population of 150 and limit of 300 generations."""
    settings = config(150)
    settings.no_fitness_termination, settings.fitness_threshold = False, _fitness(error)
    started = time.process_time()
    best = neat.Population(settings, seed=seed).run(partial(_score, XOR), 300)
    return time.process_time() - started if best.fitness >= settings.fitness_threshold else math.inf


def _score(rows: Rows, genomes: list[tuple[int, Any]], settings: neat.Config) -> None:
    for _, genome in genomes:
        activate = neat.nn.FeedForwardNetwork.create(genome, settings).activate
        total = sum([(activate(row)[0] - label) ** 2 for row, label in zip(*rows, strict=True)])
        genome.fitness = _fitness(total / len(rows.labels))


def _fitness(error: float) -> float:
    """On the example's scale, which decides how offspring are shared among species."""
    return 4 - 4 * error
