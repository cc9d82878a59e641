"""Our defaults for CHEAT on both spiral problems: wall time on all cores, once the kernels are loaded."""

import numpy as np

from experiment import Experiment, fresh_spirals, print_table, trial, warm_up

experiment = Experiment(__doc__)
warm_up("cheat")
runs = {task: [trial("cheat", task, seed) for seed in experiment.seeds(20)] for task in ("spirals", "two-spirals")}
print_table(
    ["Task", "Solved", "Mean seconds", "Longest", "Generations", "Hidden nodes", "Links"],
    (
        [
            task,
            f"{sum(each.solved for each in trials)} of {len(trials)}",
            *(f"{summary([each.seconds for each in trials]):.2f}" for summary in (np.mean, max)),
            f"{np.mean([each.result.generations for each in trials]):.0f}",
            f"{np.mean([each.result.network.n_hidden for each in trials]):.0f}",
            f"{np.mean([each.result.network.n_links for each in trials]):.0f}",
        ]
        for task, trials in runs.items()
    ),
)
X, y = fresh_spirals()
right = [np.mean(each.result.network.predict(X) == y) for each in runs["spirals"]]
print(
    f"Right on {len(y):,} fresh points of the spirals: {np.mean(right):.2%} on average, {min(right):.2%} at worst"
)

for task, most in (("spirals", 0.5), ("two-spirals", 2)):
    solved, seconds = all(each.solved for each in runs[task]), np.mean([each.seconds for each in runs[task]])
    experiment.target(f"{task} always solved, in at most {most} s on average", solved and seconds <= most)
experiment.target("98% right on fresh points", min(right) >= 0.98)
experiment.finish()
