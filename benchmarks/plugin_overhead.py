"""What a Python trainer pays for a call of `child.loss`, beyond the kernel's own work.

The network is so small, and the rows so few, that the whole time counts as overhead.
"""

import timeit
from functools import partial

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment, print_table, trial

experiment = Experiment(__doc__)
microseconds: dict[str, float] = {}


@ef.trainer
def stopwatch(child: ef.Child, rng: np.random.Generator, task: str = "") -> np.ndarray:
    calls = {"loss": (child.loss, child.weights)}
    if task == "data":
        calls["loss_and_gradient"] = child.loss_and_gradient, child.weights
        calls["loss of 100 vectors"] = child.loss, rng.normal(size=(100, len(child.weights)))
    for name, call in calls.items():
        seconds = min(timeit.repeat(partial(*call), number=1000, repeat=experiment.amount(9, quick=2)))
        microseconds[f"`{name}` on {task}"] = seconds * 1e3
    return child.weights


tasks = {"data": ef.task("xor"), "rewards": ef.Objective(lambda _: 0.0, n_inputs=2, n_outputs=1)}
for name, task in tasks.items():
    trial(ep.cheat(size=2, hidden=(2,)).swap(stopwatch(task=name)), task, 0, generations=1)
print_table(["Call", "µs"], ([name, f"{each:.1f}"] for name, each in microseconds.items()))
experiment.target(
    "at most 10 µs a call", all(each <= 10 for name, each in microseconds.items() if "100" not in name)
)
experiment.finish()
