"""Figures 4.1 and 4.2 of Moberg (2020): how fixed networks learn the spirals, and where eq. 4 stops them."""

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
import plots
from evoframe_plugins.trainers.stopping import windows_agree
from experiment import Experiment, endless, print_table, trial

experiment = Experiment(__doc__)
EPOCHS, FACTORS = experiment.amount(10_000, quick=50), (0.1, 0.01, 0.001, 5e-6)


class Lineages:
    """Each genome is replaced by its own copy, so that a generation is one more epoch for every network."""

    @ef.hookimpl
    def plan_replacement(self, population: ef.Population) -> tuple[list[int], int]:
        return [], len(population)

    @ef.hookimpl
    def select_parents(self, count: int) -> np.ndarray:
        return np.arange(count).repeat(2).reshape(count, 2)


def mean_errors(n_hidden: int) -> list[float]:
    start = ep.InitialTopology(hidden=(n_hidden,) if n_hidden else (), scale=5)
    epoch = ep.SGD(learning_rate=0.005, momentum=0.1, batch_size=25, max_epochs=1)
    spirals = ef.task("spirals", scale=False)
    algorithm, task = ef.Algorithm(start, Lineages(), epoch, size=64), endless(spirals, scale=False)
    return trial(algorithm, task, experiment.seeds(1)[0], generations=EPOCHS).result.logbook.select("mean")


def stopping_epoch(errors: list[float], factor: float) -> int:
    windows = {epoch: np.array(errors[epoch - 39 : epoch + 1]) for epoch in range(40, EPOCHS + 1)}
    return next((epoch for epoch, readings in windows.items() if windows_agree(readings, factor)), EPOCHS)


curves = {n_hidden: mean_errors(n_hidden) for n_hidden in (0, 20, 100)}
stops = {factor: {size: stopping_epoch(errors, factor) for size, errors in curves.items()} for factor in FACTORS}
print_table(
    ["c", *(f"{size} hidden: epoch, error" for size in curves)],
    (
        [f"{c:g}", *(f"{epoch:,}, {curves[size][epoch]:.3f}" for size, epoch in at.items())]
        for c, at in stops.items()
    ),
)

figure, (learning, stopping) = plots.panels(1, 2)
for size, errors in curves.items():
    for axes in (learning, stopping):
        (line,) = axes.plot(range(1, EPOCHS + 1), errors[1:], label=f"{size} hidden" if axes is learning else None)
    for marker, (factor, at) in zip("osD^", stops.items(), strict=True):
        label = f"c = {factor:g}" if size == 0 else None
        stopping.plot(at[size], errors[at[size]], marker, color=line.get_color(), mec="black", label=label)
learning.set(title="Mean of 64 networks (figure 4.1)", xlabel="epoch", ylabel="cross-entropy", ylim=(0, 1.5))
stopping.set(title="Where the rule stops (figure 4.2)", xlabel="epoch", xscale="log", xlim=20, ylim=(0, 2.5))
learning.legend()
stopping.legend()
plots.save(figure, experiment.plots, "thesis-stopping")
