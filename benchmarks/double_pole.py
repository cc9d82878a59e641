"""Evaluations to solve the two double-pole tasks, with all those inside trainers. A failed run counts in full."""

from collections.abc import Iterator

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment, print_table, trial

experiment = Experiment(__doc__)
MOST_EVALUATIONS = experiment.amount(150_000, quick=300)
# The paper's settings for the task without velocities.
LARGE_NEAT = ep.neat_2002(size=1000).swap(
    ep.ThresholdSpeciation(threshold=4, weight=3), ep.AddLink(rate=0.3, distribution="uniform")
)
CASES = [
    ("double-pole", "cheat", ep.cheat(), 50, 1800),
    ("double-pole", "neat", ep.neat(), 50, None),
    ("double-pole", "neat-2002", ep.neat_2002(), 50, None),
    ("double-pole-no-velocity", "cheat", ep.cheat(), 50, 16_500),
    ("double-pole-no-velocity", "neat", ep.neat(), 10, None),
    ("double-pole-no-velocity", "neat-2002", LARGE_NEAT, 10, None),
]
verdicts: dict[str, bool] = {}


@ef.stop_rule
def spent(logbook: list[dict[str, float]]) -> bool:
    return logbook[-1]["evaluations"] >= MOST_EVALUATIONS


def rows() -> Iterator[list[str]]:
    for task, name, algorithm, n_seeds, most in CASES:
        trials = [trial(algorithm.add(spent), task, seed) for seed in experiment.seeds(n_seeds)]
        evaluations, solved = [each.result.evaluations for each in trials], sum(each.solved for each in trials)
        if most:
            what = f"{name} solves {task} on all seeds, in a mean of at most {most:,} evaluations"
            verdicts[what] = solved == len(trials) and np.mean(evaluations) <= most
        hidden, seconds = np.median([(each.result.network.n_hidden, each.seconds) for each in trials], axis=0)
        figures = (f"{summary(evaluations):,.0f}" for summary in (np.mean, np.median, max))
        yield [task, f"`{name}`", f"{solved} of {len(trials)}", *figures, f"{hidden:g}", f"{seconds:.2f}"]


print_table(["Task", "", "Solved", "Mean evaluations", "Median", "Most", "Hidden nodes", "Seconds"], rows())
for what, met in verdicts.items():
    experiment.target(what, met)
experiment.finish()
