"""The defaults on many kinds of problem, with no setting or limit. Medians of 3 seeds, which draw the rows too."""

import numpy as np

from experiment import Experiment, print_table, trial, warm_up
from problems import PROBLEMS, Problem

experiment = Experiment(__doc__)
ALGORITHMS = ("cheat", "neat")


def measure(algorithm: str, problem: Problem) -> list[str]:
    outcomes = []
    for seed in experiment.seeds(3):
        task, score = problem.make(seed)
        result, seconds = trial(algorithm, task, seed, generations=1 if experiment.quick else None)
        outcomes.append((score(result.network), result.network.n_hidden, result.network.n_links, seconds))
    score, hidden, links, seconds = np.median(outcomes, axis=0)
    return [f"{score:.3f}", f"{hidden:.0f}, {links:.0f}", f"{seconds:.1f}"]


warm_up(*ALGORITHMS)
print_table(
    [
        "Problem",
        "Best possible",
        *(title for name in ALGORITHMS for title in (f"`{name}`", "Hidden, links", "Seconds")),
    ],
    (
        [
            name,
            f"{problem.ceiling:.3g}",
            *(cell for algorithm in ALGORITHMS for cell in measure(algorithm, problem)),
        ]
        for name, problem in PROBLEMS.items()
    ),
)
