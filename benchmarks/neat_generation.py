"""Time a NEAT generation on XOR in evoframe and in neat-python, side by side.

Both lower the mean squared error for the same number of generations, solved or not, on one core. Runs alternate,
so that a noisy machine slows both. Exits with 1 if evoframe is not `--target` times as fast.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import neat

import evoframe as ef
import evoframe_plugins as ep

ROWS, LABELS = [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)], [0, 1, 1, 0]


class Timing(NamedTuple):
    """CPU seconds a generation, and the mean hidden nodes and enabled links of a genome over the run."""

    seconds: float
    hidden: float
    links: float


def time_evoframe(algorithm: Callable[..., ef.Algorithm], size: int, generations: int, seed: int) -> Timing:
    started = time.process_time()
    task = ef.Classification(ROWS, LABELS, loss="mse", scale=False)
    run = ef.Evolution(algorithm(size=size), task, seed=seed, workers=1, progress=False)
    logbook = run.evolve(generations - 1).logbook  # Scoring the first population counts as a generation.
    seconds = (time.process_time() - started) / generations
    return Timing(seconds, *map(statistics.mean, logbook.select("mean_hidden", "mean_links")))


def time_neat_python(size: int, generations: int, seed: int) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(Path(__file__).with_name("neat_python.ini").read_text().format(size=size))
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        config = neat.Config(*parts, str(path))
    sizes: list[tuple[int, int]] = []
    counting = 0.0

    def score(genomes: list[tuple[int, Any]], config: Any) -> None:
        nonlocal counting
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            errors = ((network.activate(row)[0] - label) ** 2 for row, label in zip(ROWS, LABELS, strict=True))
            genome.fitness = 4 - sum(errors)
        counting -= time.process_time()
        sizes.extend(genome.size() for _, genome in genomes)
        counting += time.process_time()

    random.seed(seed)
    started = time.process_time()
    neat.Population(config).run(score, generations)
    seconds = (time.process_time() - started - counting) / generations
    nodes, links = map(statistics.mean, zip(*sizes, strict=True))
    return Timing(seconds, nodes - 1, links)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=150)
    parser.add_argument("--generations", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--target", type=float, default=10)
    arguments = parser.parse_args()
    contestants = {
        "neat-python": time_neat_python,
        "evoframe neat": partial(time_evoframe, ep.neat),
        "evoframe neat-2002": partial(time_evoframe, ep.neat_2002),
    }
    for contestant in contestants.values():
        contestant(arguments.size, 3, 0)  # Loads the compiled kernels.
    rounds = [
        [contestant(arguments.size, arguments.generations, seed) for contestant in contestants.values()]
        for seed in range(arguments.seeds)
    ]
    medians = [Timing(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    print(f"XOR, population {arguments.size}, {arguments.generations} generations, median of {len(rounds)} seeds")
    print(f"{'':20}{'ms a generation':>16}{'times as fast':>15}{'hidden':>8}{'links':>7}")
    ratios = [medians[0].seconds / median.seconds for median in medians]
    for name, median, ratio in zip(contestants, medians, ratios, strict=True):
        print(f"{name:20}{median.seconds * 1e3:16.2f}{ratio:15.1f}{median.hidden:8.1f}{median.links:7.1f}")
    return int(min(ratios[1:]) < arguments.target)


if __name__ == "__main__":
    sys.exit(main())
