"""Figure 4.6 of Moberg (2020): NEAT on the unscaled spirals for 300 generations, and on XOR."""

import numpy as np

import evoframe as ef
import plots
from experiment import Experiment, print_table, trial

experiment = Experiment(__doc__)
figure, panels = plots.panels(2, 3)
rows = []
for (boundary, size, loss), task in ((panels[:3], ef.task("spirals", scale=False)), (panels[3:], ef.task("xor"))):
    generations = experiment.amount(300, quick=5)
    trials = [trial("neat-2002", task, seed, generations=generations) for seed in experiment.seeds(20)]
    results = sorted((each.result for each in trials), key=lambda result: (result.generations, result.fitness))
    measures = [
        (each.generations, each.fitness, np.mean(each.network.predict(task.X) == task.y), each.network.n_hidden)
        for each in results
    ]
    medians = map(format, np.median(measures, axis=0), (".0f", ".3f", ".0%", ".0f"))
    rows.append([task.name, f"{sum(each.solved for each in trials)} of {len(trials)}", *medians])

    median = results[len(results) // 2]
    plots.draw_boundary(boundary, median.network, task, f"neat-2002 on {task.name}")
    size.plot(np.transpose(median.logbook.select("hidden", "links")), label=["hidden nodes", "links"])
    size.set(title="Size of the best network", xlabel="generation")
    size.legend()
    loss.plot(median.logbook.select("best"))
    loss.set(title="Best cross-entropy", xlabel="generation", ylim=(0, 0.8))
print_table(["Task", "Solved", "Generations", "Loss", "Right", "Hidden nodes"], rows)
plots.save(figure, experiment.plots, "thesis-neat")
