"""NEAT on XOR: the published settings under their paper's fitness, and our defaults."""

import numpy as np

import evoframe as ef
from experiment import Experiment, print_table, trial

experiment = Experiment(__doc__)
cases = {"neat-2002": (ef.task("xor", fitness="neat"), 7000), "neat": (ef.task("xor"), 2375)}
rows, verdicts = [], []
for algorithm, (task, most) in cases.items():
    trials = [trial(algorithm, task, seed) for seed in experiment.seeds(100)]
    failures, evaluations = sum(not each.solved for each in trials), [each.result.evaluations for each in trials]
    hidden = np.mean([each.result.network.n_hidden for each in trials])
    spread = f"{np.mean(evaluations):,.0f} ± {np.std(evaluations):,.0f}"
    rows.append([f"`{algorithm}`", f"{failures} of {len(trials)}", spread, f"{hidden:.2f}"])
    verdicts.append(
        (f"{algorithm} never fails, in at most {most} on average", not failures and np.mean(evaluations) <= most)
    )
print_table(["Algorithm", "Failures", "Evaluations, mean ± deviation", "Hidden nodes"], rows)
for verdict in verdicts:
    experiment.target(*verdict)
experiment.finish()
