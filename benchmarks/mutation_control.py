"""Mutation control on its paper's XOR fitness, at maximum intensities of 1 to 10, beside full NEAT.

A run that is cut counts with the generations that it had used. As in the paper, the generations until the minimal
network are those of all runs together, divided by the number that ended in it.
"""

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
import plots
from experiment import Experiment, Trial, print_table, trial

experiment = Experiment(__doc__)
CUT, TASK = experiment.amount(5000, quick=20), ef.task("xor", fitness="control")
INTENSITIES = (1, 5) if experiment.quick else range(1, 11)


def generations(trials: list[Trial]) -> list[int]:
    return [each.result.generations for each in trials]


def n_minimal(trials: list[Trial]) -> int:
    return sum(each.solved and each.result.network.n_hidden == 1 for each in trials)


def until_minimal(trials: list[Trial]) -> float:
    return sum(generations(trials)) / n_minimal(trials) if n_minimal(trials) else np.nan


def learning_curve(trials: list[Trial], length: int) -> np.ndarray:
    curves = (each.result.logbook.select("best")[:length] for each in trials)
    return np.mean([np.pad(curve, (0, length - len(curve)), "edge") for curve in curves], axis=0)


def summary(name: int | str, trials: list[Trial]) -> list[str]:
    counts, cut = generations(trials), sum(not each.solved for each in trials)
    mean = f"{np.mean(counts):.0f} ± {np.std(counts) / len(counts) ** 0.5:.0f}"
    return [
        str(name),
        mean,
        f"{np.median(counts):.0f}",
        str(cut),
        str(n_minimal(trials)),
        f"{until_minimal(trials):,.0f}",
    ]


algorithms: dict[int | str, ef.Algorithm] = {
    level: ep.controlled_neat(max_intensity=level) for level in INTENSITIES
}
algorithms |= {"neat-2002": ep.neat_2002(), "neat, size 150": ep.neat(size=150)}
runs = {
    name: [trial(algorithm, TASK, seed, generations=CUT) for seed in experiment.seeds(100)]
    for name, algorithm in algorithms.items()
}
print_table(
    ["Maximum intensity", "Generations, mean ± error", "Median", "Cut", "Minimal", "Generations until minimal"],
    (summary(name, trials) for name, trials in runs.items()),
)
ratio = np.mean(generations(runs[1])) / np.mean(generations(runs[5]))
minimal_ratio = until_minimal(runs[1]) / until_minimal(runs[5])
print(f"1 against 5: {ratio:.1f} times the generations, and {minimal_ratio:.1f} times until the minimal network")

figure, (curves, solving, minimal) = plots.panels(1, 3)
for name in (1, 5, "neat-2002"):
    curves.plot(
        learning_curve(runs[name], 200), label=name if isinstance(name, str) else f"maximum intensity {name}"
    )
curves.set(title="Learning curves (its figure 7)", xlabel="generation", ylabel="mean best fitness")
curves.legend()
solving.plot(INTENSITIES, [np.mean(generations(runs[level])) for level in INTENSITIES], "o-")
solving.set(title="Until a solution (figure 8)", xlabel="maximum intensity", ylabel="generations", ylim=0)
minimal.plot(INTENSITIES, [until_minimal(runs[level]) for level in INTENSITIES], "o-")
minimal.set(title="Until the minimal network (figure 9)", xlabel="maximum intensity", ylabel="generations", ylim=0)
plots.save(figure, experiment.plots, "mutation-control")

experiment.target("a mean of at most 80 generations at 5", np.mean(generations(runs[5])) <= 80)
experiment.finish()
