"""Figure 4.3 of Moberg (2020): the networks that CHEAT finds for XOR, with free and with layered topology."""

from collections import Counter

import evoframe_plugins as ep
import plots
from experiment import Experiment, print_table, trial

experiment = Experiment(__doc__)
figure, panels = plots.panels(1, 2)
rows = []
for axes, name in zip(panels, ("free", "layered"), strict=True):
    algorithm = ep.cheat_thesis(settings="xor", layered=name == "layered").without(ep.AdaptiveGrowth)
    trials = [trial(algorithm, "xor", seed, generations=30) for seed in experiment.seeds(100)]
    sizes = Counter(each.result.network.n_hidden for each in trials if each.solved)
    counts = ", ".join(f"{size} in {count} runs" for size, count in sorted(sizes.items()))
    rows.append([name, f"{sizes.total()} of {len(trials)}", counts])
    smallest = min(trials, key=lambda each: (not each.solved, each.result.network.n_links))
    plots.draw_network(axes, smallest.result.network, f"The smallest {name} network")
print_table(["Topology", "Solved in 30 generations", "Hidden nodes"], rows)
plots.save(figure, experiment.plots, "thesis-xor")
