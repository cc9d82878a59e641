"""Calls from Python: one network's, and those of a fitness function throughout a generation."""

import json
import random
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment
from races.race import Race, cpu_seconds, in_turns, shown

# The inputs, hidden nodes and outputs for each number of links.
SHAPES = {5: (2, 1, 1), 20: (4, 4, 2), 100: (8, 12, 4), 500: (24, 40, 4)}
FORMS = {"tuple": tuple, "float64 array": np.float64, "float32 array": np.float32}
XOR = [((0.0, 0.0), 0.0), ((0.0, 1.0), 1.0), ((1.0, 0.0), 1.0), ((1.0, 1.0), 0.0)]


def races(experiment: Experiment) -> Iterator[Race]:
    if experiment.has("neat"):
        for n_links in SHAPES:
            yield from _calls(experiment, n_links)
        yield from _generations(experiment)


def _random_network(n_links: int) -> ef.Network:
    """Each hidden node has a link from an earlier node, and one to an output."""
    rng, (n_inputs, n_hidden, n_outputs) = random.Random(n_links), SHAPES[n_links]
    inputs, outputs = range(n_inputs), range(n_inputs, n_inputs + n_outputs)
    hidden = range(outputs.stop, outputs.stop + n_hidden)
    possible = [(a, b) for a in (*inputs, *hidden) for b in (*hidden, *outputs) if a < b or b in outputs]
    ends = {pair for node in hidden for pair in ((rng.choice(inputs), node), (node, rng.choice(outputs)))}
    ends |= {(rng.choice(inputs), node) for node in outputs}
    ends |= set(rng.sample([pair for pair in possible if pair not in ends], n_links - len(ends)))
    described = ef.Evolution("neat", ef.Objective(n_inputs=n_inputs, n_outputs=n_outputs)).ask()[0].describe()
    described["nodes"] = [
        {"activation": "sigmoid", "gain": 5.0, "bias": rng.gauss(0, 0.2)} for _ in (*outputs, *hidden)
    ]
    described["links"] = [
        {"source": a, "target": b, "weight": rng.gauss(0, 0.2), "recurrent": False} for a, b in sorted(ends)
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "network.json")).write_text(json.dumps(described))
        return ef.Network.load(path)


def _calls(experiment: Experiment, n_links: int) -> Iterator[Race]:
    from races.twins import twin_of

    network, count = _random_network(n_links), experiment.amount(200_000 // (20 + n_links), quick=2)
    activate, row = twin_of(network).activate, np.linspace(-1, 1, network.n_inputs).tolist()
    assert network.n_links == n_links
    assert np.allclose(network.step(row), activate(row), atol=1e-5)

    def timed(*calls: tuple[Callable[[Any], Any], Any]) -> list[float]:
        sides = [lambda _, call=call: cpu_seconds(_repeat, count, *call) / count for call in calls]
        return in_turns(experiment.seeds(15), *sides)

    # A list is what neat-python takes fastest.
    theirs, *ours = timed(
        (activate, row), (network.step, row), *((network.step, form(row)) for form in FORMS.values())
    )
    note = ", ".join(f"{name} {shown(seconds)}" for name, seconds in zip(("list", *FORMS), ours, strict=True))
    work = f"`step`, {n_links} links, the slowest input"
    yield Race(work, max(ours), "neat-python", theirs, 10 if n_links == 500 else 1, note)
    if n_links in (5, 500):
        rows = [row] * 4
        network(rows)  # Loads the kernel.
        theirs, call, predict, four = timed(
            (activate, row), (network, row), (network.predict, row), (network, rows)
        )
        note = f"`predict` {shown(predict)}"
        yield Race(f"`network(row)`, {n_links} links", call, "neat-python", theirs, note=note)
        yield Race(f"`network(rows)`, a list of 4, {n_links} links", four, "neat-python", 4 * theirs)


def _repeat(count: int, function: Callable[[Any], Any], argument: Any) -> None:
    for _ in range(count):
        function(argument)


def _xor(activate: Callable[[Any], Any]) -> float:
    """As in neat-python's own example."""
    fitness = 4.0
    for row, target in XOR:
        fitness -= (activate(row)[0] - target) ** 2
    return fitness


def _generations(experiment: Experiment) -> Iterator[Race]:
    import neat

    from races.neat_python import config

    generations, settings, links = experiment.amount(100, quick=2), config(150), {"ours": [], "theirs": []}

    def evolved(fitness: Callable[..., float], seed: int, noisy: bool | None = None) -> None:
        task = ef.Objective(fitness, n_inputs=2, n_outputs=1, noisy=noisy)
        result = ef.Evolution(ep.neat(size=150), task, seed=seed, workers=1, progress=False).evolve(generations)
        links["ours"] += result.logbook.select("mean_links")

    def told(seed: int) -> None:
        run = ef.Evolution(ep.neat(size=150), ef.Objective(n_inputs=2, n_outputs=1), seed=seed, progress=False)
        for _ in range(generations):
            run.tell([_xor(network.step) for network in run.ask()])

    def score(genomes: list[tuple[int, Any]], _: Any) -> None:
        for _, genome in genomes:
            genome.fitness = _xor(neat.nn.FeedForwardNetwork.create(genome, settings).activate)
        links["theirs"] += [genome.size()[1] for _, genome in genomes[::30]]

    def theirs(seed: int) -> None:
        random.seed(seed)
        neat.Population(settings).run(score, generations)

    ways = {
        "a fitness function": partial(evolved, lambda network: _xor(network.step)),
        "`ask` and `tell`": told,
        "a function that takes an `rng`": partial(evolved, lambda network, rng: _xor(network.step), noisy=False),
    }
    told(0)  # Loads the kernels.
    sides = [partial(cpu_seconds, side) for side in (theirs, *ways.values())]
    peer, *ours = (seconds / generations for seconds in in_turns(experiment.seeds(5), *sides))
    note = f"{np.mean(links['ours']):.0f} links on average, against {np.mean(links['theirs']):.0f}"
    for way, seconds in zip(ways, ours, strict=True):
        work = f"NEAT generation of 150 on XOR, 4 calls each, by {way}"
        yield Race(work, seconds, "neat-python", peer, None if "rng" in way else 5, note)
