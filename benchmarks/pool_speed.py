"""Two workers against one, on a fitness function that keeps a core busy for 10 ms on average."""

import time
from collections.abc import Callable, Iterator
from statistics import median

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment, print_table

experiment = Experiment(__doc__)
# Milliseconds, from a number between 0 and 1 that differs from network to network.
COSTS: dict[str, Callable[[float], float]] = {
    "even": lambda _: 10,
    "0 to 20 ms": lambda draw: 20 * draw,
    "one in ten takes 55 ms, the rest 5": lambda draw: 55 if draw < 0.1 else 5,
}
ratios: list[float] = []


def seconds(algorithm: ef.Algorithm, cost: Callable[[float], float], seed: int, workers: int) -> float:
    def fitness(network: ef.Network) -> float:
        output = network([0.5])[0]
        busy_until = time.thread_time() + cost(output * 1e5 % 1) / 1000
        while time.thread_time() < busy_until:
            pass
        return -abs(output - 0.3)

    task = ef.Objective(fitness, n_inputs=1, n_outputs=1)
    with ef.Evolution(algorithm, task, seed=seed, workers=workers, progress=False) as run:
        run.evolve(1)  # The workers start.
        started = time.perf_counter()
        run.evolve(experiment.amount(300, quick=1) // algorithm.size + 1)
        return time.perf_counter() - started


def rows() -> Iterator[list[str]]:
    for name, cost in COSTS.items():
        row = [name]
        for algorithm in map(ep.neat, [10] if experiment.quick else [50, 150]):
            pairs = [
                [seconds(algorithm, cost, seed, workers) for workers in (1, 2)] for seed in experiment.seeds(3)
            ]
            ratios.append(median(one / two for one, two in pairs))
            row.append(f"{ratios[-1]:.2f}")
        yield row


print_table(["Cost", "Population 50", "150"], rows())
experiment.target("two workers give at least 1.8 times one", min(ratios) >= 1.8)
experiment.finish()
