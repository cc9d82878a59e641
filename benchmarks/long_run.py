"""Over 10,000 generations, time and memory grow only with the networks and the logbook."""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import evoframe as ef
from experiment import Experiment, endless, print_table

CASES = [
    ("neat", "constant"),
    ("neat", "random"),
    ("neat", "xor"),
    ("cheat", "constant"),
    ("cheat", "random"),
    ("controlled-neat", "random"),
    ("neat-2002", "random"),
    ("cheat-thesis", "random"),
]
MIB = 2**20


class Window(NamedTuple):
    """Sizes count hidden nodes and links, and are the population's means."""

    milliseconds: float
    network: float
    genome: float
    memory: float
    logbook: float


def resident_mebibytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MIB


def logbook_mebibytes(logbook: list[dict[str, float]]) -> float:
    return sum(sys.getsizeof(row) + sum(map(sys.getsizeof, row.values())) for row in logbook) / MIB


def early_and_late(name: str, scores: str, seed: int, generations: int) -> tuple[Window, Window]:
    """The second twentieth of a run, and the last."""
    task = endless(ef.task("xor"), False) if scores == "xor" else ef.Objective(n_inputs=2, n_outputs=1)
    run, rng = ef.Evolution(name, task, seed=seed, workers=1, progress=False), np.random.default_rng(seed)

    def advance() -> float:
        started = time.process_time()
        if scores == "xor":
            run.evolve(1)
        else:
            run.tell(rng.random(len(run.ask())) * (scores == "random"))
        return time.process_time() - started

    def window(skipped: int, length: int) -> Window:
        for _ in range(skipped):
            advance()
        seconds, networks, genomes = [], [], []
        for generation in range(length):
            seconds.append(advance())
            if generation % 50 == 0:
                assert run.population
                networks += [each.network.n_hidden + each.network.n_links for each in run.population.individuals()]
                members = run.population.genomes
                genomes += list(members.n_hidden + np.diff(members.genes.link_start))
        means = 1000 * np.median(seconds), np.mean(networks), np.mean(genomes)
        return Window(*map(float, means), resident_mebibytes(), logbook_mebibytes(run.result.logbook))

    length = generations // 20
    return window(length, length), window(17 * length, length)


def main() -> None:
    experiment = Experiment(__doc__)
    generations, (seed,) = experiment.amount(10_000, 40), experiment.seeds(1)
    # A fresh process for each, so that none grows into memory that another has freed.
    with ProcessPoolExecutor(1, max_tasks_per_child=experiment.amount(1, len(CASES))) as pool:
        results = {case: pool.submit(early_and_late, *case, seed, generations).result() for case in CASES}
    print_table(
        ["Set", "Scores", "ms a generation", "Network size", "Genome size", "Memory, MiB", "Logbook, MiB"],
        (
            [
                *case,
                *(f"{a:.{digits}f} → {b:.{digits}f}" for a, b, digits in zip(*pair, (2, 0, 0, 1, 1), strict=True)),
            ]
            for case, pair in results.items()
        ),
    )
    for (name, scores), (early, late) in results.items():
        growth = max(1, late.network / max(1, early.network))
        unexplained = (late.memory - early.memory) - (late.logbook - early.logbook)
        what = f"{name} on {scores} scores"
        experiment.target(
            f"{what}: time grows at most 1.5 times as much as the networks",
            late.milliseconds <= 1.5 * growth * early.milliseconds,
        )
        experiment.target(f"{what}: genomes stay within twice their networks", late.genome <= 2 * late.network + 10)
        experiment.target(f"{what}: memory grows by under 8 MiB beside the logbook", unexplained < 8)
    experiment.finish()


if __name__ == "__main__":
    main()
