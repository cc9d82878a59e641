"""A learning rate that starts a thousand times too low: fixed, and as a trait that evolves."""

import argparse
import statistics

import evoframe as ef
import evoframe_plugins as ep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10)
seeds = range(10_000, 10_000 + parser.parse_args().seeds)

print("| Learning rate | Solved in 40 generations | Loss | Final rate |\n" + "|---" * 4 + "|")
for name, rate in {"2e-5": 2e-5, "`ef.Trait(2e-5)`": ef.Trait(2e-5), "0.02": 0.02}.items():
    algorithm = ep.cheat().swap(ep.SGD("adam", learning_rate=rate, max_epochs=100, stop=None))
    results = [ef.Evolution(algorithm, "spirals", seed=seed).evolve(generations=40) for seed in seeds]
    solved = sum(result.stop_reason == "solved" for result in results)
    loss = statistics.median(result.fitness for result in results)
    final = statistics.median(result.logbook[-1].get("SGD.learning_rate", rate) for result in results)
    print(f"| {name} | {solved} of {len(seeds)} | {loss:.3f} | {final:.2g} |")
