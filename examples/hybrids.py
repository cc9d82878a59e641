"""Three hybrids, each measured against the algorithm that it comes from, on both spiral problems."""

import argparse
import statistics
import time

import evoframe as ef
import evoframe_plugins as ep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10)
parser.add_argument("--generations", type=int, default=100)
arguments = parser.parse_args()

algorithms = {
    "NEAT": ep.neat(),
    "NEAT with SGD": ep.neat().add(ep.SGD("adam", max_epochs=50)),
    "CHEAT": ep.cheat(),
    "CHEAT with speciation": ep.cheat().add(ep.KMeansSpeciation(count=3)),
    "CHEAT with mutation control": ep.cheat().add(ep.MutationControl(maximum=10)),
}

print("| Task | Algorithm | Solved | Loss | Generations | Hidden nodes | Seconds |\n" + "|---" * 7 + "|")
for task in ("spirals", "two-spirals"):
    for name, algorithm in algorithms.items():
        solved, measures = 0, []
        for seed in range(10_000, 10_000 + arguments.seeds):
            started = time.perf_counter()
            result = ef.Evolution(algorithm, task, seed=seed).evolve(arguments.generations)
            measures.append(
                (result.fitness, result.generations, result.network.n_hidden, time.perf_counter() - started)
            )
            solved += result.stop_reason == "solved"
        medians = map(format, map(statistics.median, zip(*measures, strict=True)), (".3f", ".0f", ".0f", ".2f"))
        print(f"| {task} | {name} | {solved} of {arguments.seeds} |", " | ".join(medians), "|")
