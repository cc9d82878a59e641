"""`cuda-sgd` beside JAX on the same GPU, and beside `SGD` on all cores. It needs JAX with CUDA, and no attention.

The work is SGD with momentum at batch 25, on sigmoid nodes under cross-entropy. Times are wall time, the least of
a few. Ours are those of the whole trainer, with its planning and its copies. JAX's arrays are on the GPU already,
and its fastest layout and unrolling count.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numba import config

import evoframe as ef
import evoframe_plugins as ep
from evoframe.network import networks_of
from evoframe_plugins.trainers.cuda.plugin import what_is_lacking
from experiment import Experiment
from problems import sphere
from races.race import Race, hold

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
BATCH, HIDDEN, LARGEST = 25, 20, 4096


class Stopwatch:
    """Gives the trainer these children, and times it."""

    def __init__(self, children: ef.Genomes) -> None:
        self.children, self.seconds = children, list[float]()

    @ef.hookimpl
    def initialize(self) -> ef.Genomes:
        return self.children.copy()

    @ef.hookimpl
    def cross_over(self) -> ef.Genomes:
        return self.children.copy()

    @ef.hookimpl(wrapper=True)
    def train(self) -> Any:
        started = time.perf_counter()
        trained = yield
        self.seconds.append(time.perf_counter() - started)
        return trained


def ours(kind: Any, task: Any, children: ef.Genomes, epochs: int, repeats: int) -> float:
    watch, trainer = Stopwatch(children), kind("momentum", 0.1, 0.9, BATCH, max_epochs=epochs, stop=None)
    algorithm = ef.Algorithm(watch, ep.Duel(), ep.TopFraction(), trainer, size=len(children))
    ef.Evolution(algorithm, task, seed=0, progress=False).evolve(repeats)
    return min(watch.seconds)


def children_of(task: Any, size: int, hidden: int, mixed: bool) -> ef.Genomes:
    """Mixed ones have grown at random, to half as many hidden nodes on average."""
    growth = [ep.AddNode(0.5, gentle=True, fan_in=4), ep.AddLink(0.5)]
    start, everyone = ep.InitialTopology(() if mixed else (hidden,), per_input=True), ep.KeepElite(1e-9)
    shape = ef.Objective(n_inputs=task.n_inputs, n_outputs=1)
    run = ef.Evolution(
        ef.Algorithm(start, everyone, ep.TopFraction(1), *growth, size=size), shape, seed=0, progress=False
    )
    for _ in range(1 + hidden * mixed):
        run.tell(np.zeros(len(run.ask())))
    return run.population.genomes


def masked_loss(network: Any, masks: Any, X: Any, y: Any, n_passes: int) -> Any:
    """Every graph is a padded square matrix, with the output first. Each pass makes one more depth right."""
    import jax

    (from_inputs, among_nodes), biases = map(jax.numpy.multiply, network[:2], masks), network[2]
    sums = direct = X @ from_inputs + biases
    for _ in range(n_passes):
        sums = direct + jax.nn.sigmoid(sums) @ among_nodes
    return (jax.nn.softplus(sums[:, 0]) - y * sums[:, 0]).mean()


def padded(task: Any, children: ef.Genomes) -> tuple[Any, Any, int]:
    """The arguments of `masked_loss`."""
    graphs, n_inputs = [network.describe() for network in networks_of(children, task.coding)], task.n_inputs
    n_nodes, deepest = max(len(graph["nodes"]) for graph in graphs), 0
    weights = np.zeros((len(graphs), n_inputs + n_nodes, n_nodes), np.float32)
    for matrix, graph in zip(weights, graphs, strict=True):
        depths = np.zeros(n_inputs + n_nodes, int)
        for link in sorted(graph["links"], key=lambda link: (link["target"] == n_inputs, link["target"])):
            matrix[link["source"], link["target"] - n_inputs] = link["weight"]
            depths[link["target"]] = max(depths[link["target"]], depths[link["source"]] + 1)
        deepest = max(deepest, int(depths[n_inputs]))
    matrices = np.split(weights, [n_inputs], axis=1)
    masks = [(matrix != 0).astype(np.float32) for matrix in matrices]
    return [*matrices, np.zeros((len(graphs), n_nodes))], masks, deepest - 1


def in_jax(task: Any, children: ef.Genomes, epochs: int, repeats: int, mixed: bool) -> float:
    import jax

    from races import jax_sgd

    rng, table = np.random.default_rng(0), task.training
    if mixed:
        networks, masks, n_passes = padded(task, children)
        variants = [(masked_loss, n_passes)]
    else:
        shape = [task.n_inputs, int(children.n_hidden[0]), 1]
        networks, masks = jax_sgd.random_layers(rng, shape, len(children)), None
        variants = [(jax_sgd.layered_loss, axis) for axis in (0, 1)]
    orders = np.array([rng.permutation(len(table.rows)) for _ in range(epochs)])
    arguments = jax.tree.map(jax.numpy.asarray, (networks, masks, table.inputs, table.targets[:, 0], orders))
    train = partial(jax_sgd.train, *jax.block_until_ready(arguments), BATCH)
    calls = [partial(train, *variant, unroll) for variant in variants for unroll in (1, 4)]
    return min(wall_seconds(lambda call=call: jax.block_until_ready(call())) for call in calls * repeats)


def wall_seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def races(experiment: Experiment) -> Iterator[Race]:
    spirals, has_jax = ef.task("spirals"), experiment.has("jax")
    if has_jax and not experiment.quick and import_module("jax").default_backend() != "gpu":
        sys.exit("JAX does not see the GPU. Install it with CUDA.")
    courses = {
        "the spirals": (spirals.X, spirals.y, 100),
        "100,000 rows": (*sphere(np.random.default_rng(0), 100_000), 1),
    }
    if experiment.quick:
        courses = {"30 rows": (spirals.X[::28], spirals.y[::28], 1)}
    repeats, hidden = experiment.amount(4, 1), experiment.amount(HIDDEN, 3)  # The first turn compiles.
    for name, (X, y, epochs) in courses.items():
        task = ef.Classification(X, y, validation=0)
        for size in (2,) if experiment.quick else (16, 256, LARGEST):
            for mixed in (False, True):
                children = children_of(task, size, hidden, mixed)
                work = f"{size:,} networks, {'mixed' if mixed else 'of one shape'}, {epochs} epochs of {name}"
                note = f"{children.n_hidden.mean():.0f} hidden nodes and {children.n_links.mean():.0f} links"
                seconds = ours(ep.CudaSGD, task, children, epochs, repeats)
                if has_jax:
                    theirs, peer = in_jax(task, children, epochs, repeats, mixed), "JAX, masked" if mixed else "JAX"
                    yield Race(work, seconds, peer, theirs, 10 if mixed else 2, note)
                if size == LARGEST or experiment.quick:
                    peer = f"SGD on {config.NUMBA_NUM_THREADS} cores"
                    yield Race(work, seconds, peer, ours(ep.SGD, task, children, epochs, min(repeats, 2)), 10, note)


if __name__ == "__main__":
    experiment = Experiment(__doc__)
    if lack := what_is_lacking():
        print(f"This benchmark needs {lack}", file=sys.stderr)
        sys.exit(not experiment.quick)
    hold(experiment, races(experiment))
