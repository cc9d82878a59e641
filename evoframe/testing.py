"""Contract checks for plugins. In a package's tests: `check_plugin(MyTrainer())`."""

import pickle
import random
from collections.abc import Generator, Iterator
from importlib import metadata
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np

from evoframe import registry
from evoframe.algorithm import Algorithm, hooks_of, name_of, stages_of
from evoframe.context import Context
from evoframe.errors import EvoframeError, NoGradients
from evoframe.evolution import Evolution
from evoframe.genomes import Genomes
from evoframe.hookspecs import SHARED_STAGES, STAGES, hookimpl
from evoframe.kernels import Array, decode
from evoframe.kernels.validation import find_fault
from evoframe.network import Network
from evoframe.population import Population
from evoframe.tasks.base import Task
from evoframe.tasks.data import Classification, Regression
from evoframe.tasks.objective import Objective

_GENERATIONS, _SIZES = 5, (2, 13)
# The parts around the plugin under test, by their registered names.
_SURROUNDINGS: dict[str, dict[str, Any]] = {
    "initial-topology": {"hidden": (2,)},
    "duel": {},
    "top-fraction": {"fraction": 0.5},
    "aligned-crossover": {},
    "mutate-weights": {"rate": 0.5},
    "add-node": {"rate": 0.3},
    "add-link": {"rate": 0.3},
    "remove-link": {"rate": 0.1},
}


def check_plugin(plugin: Any) -> None:
    """Raise AssertionError, with the reason, unless the plugin keeps the contract of each stage that it holds.

    It is run among built-in parts, on each kind of task that it does not refuse, at small and odd sizes, with
    scores that are minimised, maximised, tied and NaN. Whatever its stage, it must leave genomes valid, give one
    result for one seed, keep no state of its own, leave the global random states alone, survive pickling,
    and give the same result when the run is resumed from a checkpoint. Besides:

    - A mutation leaves a child that has no edits as it is.
    - A trainer keeps the topology, does not raise the mean loss, counts its evaluations, and gives a child the
      same weights however the children are shared out. With `replaces_children = True`, it may give a child
      any topology that the run has had.
    - A crossover gives a child no gene that neither parent has.
    - Selection, replacement and merit do not prefer the worse, whether scores are minimised or maximised.
    - Speciation puts equal genomes in one species.
    """
    plugin = registry.plugin(plugin) if isinstance(plugin, str) else plugin
    tasks, refusals = list(_tasks()), []
    gains: dict[bool, list[float]] = {False: [], True: []}  # by whether the task maximises
    for task, size in product(tasks, _SIZES):
        started = False
        try:
            Evolution(_around(plugin, size), task)
            started = True
            _check_on(plugin, task, size, gains[task.maximize])
        except (AssertionError, ValueError) as error:
            if not isinstance(error, NoGradients if started else EvoframeError):
                raise AssertionError(f"{name_of(plugin)}, on {task.name} at a size of {size}: {error}") from error
            refusals.append(error)
    _require(len(refusals) < len(tasks) * len(_SIZES), f"{name_of(plugin)} runs on no task: {refusals[:1]}")
    for maximize, each in gains.items():
        fault = f"makes matters worse more often than better when scores are {'max' if maximize else 'min'}imised."
        _require(sum(each) >= -0.2 * len(each), f"{name_of(plugin)} {fault}")


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def _tasks() -> Iterator[Task]:
    X = np.random.default_rng(0).normal(size=(40, 3))
    yield Classification(X, X[:, 0] * X[:, 1] > 0, validation=0)
    yield Classification(X, X.argmax(axis=1), validation=0.25)
    yield Regression(X, np.sin(X[:, :2]) * [1, 100])
    yield Objective(_distance, n_inputs=2, n_outputs=2, maximize=False)
    yield Objective(_erratic, n_inputs=1, n_outputs=1, memory=True)
    yield Objective(n_inputs=1, n_outputs=1)


def _distance(network: Network) -> float:
    return float(abs(network([1, -1]) - [0.2, 0.9]).sum())


def _erratic(network: Network, rng: np.random.Generator) -> float:
    """Noisy, negative, often tied and sometimes NaN."""
    score = round(20 * network.step([1])[0])
    return np.nan if score == 11 and network.n_hidden > 2 else score - 100 + rng.normal()


def _built_in(name: str, **settings: Any) -> Any:
    """Whatever else is installed, and whichever names it claims."""
    return metadata.distribution("evoframe").entry_points[name].load()(**settings)


def _around(plugin: Any, size: int) -> Algorithm:
    algorithm = Algorithm(*(_built_in(name, **settings) for name, settings in _SURROUNDINGS.items()), size=size)
    stages = set(stages_of(plugin))
    if "train" in hooks_of(plugin) and not stages:  # A wrapper needs a trainer to wrap.
        algorithm = algorithm.add(_built_in("genetic", generations=1))
    return algorithm.swap(plugin) if stages - set(SHARED_STAGES) else algorithm.add(plugin)


def _check_on(plugin: Any, task: Task, size: int, gains: list[float]) -> None:
    states = random.getstate(), pickle.dumps(np.random.get_state())
    held = {hook for hook in hooks_of(plugin) if STAGES.get(hook) in stages_of(plugin)}
    auditor = _Auditor(held, gains, getattr(plugin, "replaces_children", False))
    first = _history(_around(plugin, size).add(auditor), task)
    _require((random.getstate(), pickle.dumps(np.random.get_state())) == states, "it uses a global random state.")
    _require(
        _history(_around(plugin, size), task) == first,
        "the same seed gave another result. Draw from the rng that it is given, and keep state in context.state.",
    )
    try:
        copy = pickle.loads(cloudpickle.dumps(plugin))
    except Exception as error:
        raise AssertionError(f"it cannot be sent to a worker: {error}") from error
    shared_out = _history(_around(copy, size), task, shared_out=True)
    _require(
        shared_out == first, "its result depends on how the work is shared out, or changes when it is pickled."
    )
    with TemporaryDirectory() as folder:
        resumed = _history(_around(plugin, size), task, checkpoint=Path(folder, "run"))
    _require(resumed == first, "its result changes when the run is resumed.")


def _history(
    algorithm: Algorithm, task: Task, shared_out: bool = False, checkpoint: Path | None = None
) -> list[Any]:
    history: list[Any] = []
    algorithm = algorithm.add(_Probe(history))
    run = Evolution(algorithm, task, seed=1, workers=2 if shared_out else 1, progress=False)
    if shared_out:  # Shares as for a pool, but without its processes: each job is pickled, and run here.
        run.toolbox.register("map", lambda job, shares: map(pickle.loads(cloudpickle.dumps(job)), shares))
    for generation in range(_GENERATIONS):
        if checkpoint and generation == _GENERATIONS // 2:
            run.save(checkpoint)
            run = Evolution.resume(checkpoint, algorithm, task, workers=1, progress=False)
        if task.kind == "told":
            run.tell([round(3 * network([1])[0]) for network in run.ask()])
        else:
            run.evolve(min(generation, 1))
        assert run.population is not None
        history.append((_genes(run.population.genomes), run.population.fitness.tobytes(), run.result.evaluations))
    return history


def _genes(genomes: Genomes) -> list[tuple[list[Any], list[Any]]]:
    """Each genome's nodes and links, as tuples."""
    singles = (genomes.take([row]).genes for row in range(len(genomes)))
    return [(genes.nodes.tolist(), genes.links.tolist()) for genes in singles]


def _topologies(genomes: Genomes) -> list[tuple[set[int], set[int]]]:
    return [({node[0] for node in nodes}, {link[0] for link in links}) for nodes, links in _genes(genomes)]


_Wrapper = Generator[None, Any, Any]


class _Probe:
    """Makes sure that every mutation edits one child and spares another, and notes what stop rules say."""

    def __init__(self, history: list[Any]) -> None:
        self._history = history

    @hookimpl(wrapper=True)
    def mutate(self, edits: Array) -> _Wrapper:
        edits[-1], edits[0] = 0, 1
        return (yield)

    @hookimpl(wrapper=True)
    def stop_reason(self) -> _Wrapper:
        self._history.append((yield))
        return self._history[-1]


class _Auditor:
    """Wraps the hooks. `gains` gets a number from -1 to 1 for how much each selection or training has helped."""

    def __init__(self, hooks: set[str], gains: list[float], replaces: bool) -> None:
        self._hooks, self._gains, self._replaces, self._seen = hooks, gains, replaces, list[Any]()

    def _note_choice(self, hook: str, population: Population, rows: Any) -> None:
        if hook in self._hooks and np.size(rows) and np.isin(rows, range(len(population))).all():
            chosen, others = population.merit[np.ravel(rows).astype(int), np.newaxis], population.merit
            self._gains.append(float(np.mean(chosen > others) - np.mean(chosen < others)))

    @hookimpl(wrapper=True)
    def initialize(self) -> _Wrapper:
        """Inside any wrapper, the host checks a trusted hook too."""
        return (yield)

    count_edits = structural_edits = initialize

    @hookimpl(wrapper=True)
    def plan_replacement(self, population: Population) -> _Wrapper:
        self._seen += _topologies(population.genomes)
        plan = yield
        self._note_choice("plan_replacement", population, plan[0] if isinstance(plan, tuple) and plan else [])
        return plan

    @hookimpl(wrapper=True)
    def select_parents(self, population: Population) -> _Wrapper:
        self._note_choice("select_parents", population, rows := (yield))
        return rows

    @hookimpl(wrapper=True)
    def select_survivors(self, population: Population) -> _Wrapper:
        self._note_choice("select_survivors", population, rows := (yield))
        return rows

    @hookimpl(wrapper=True)
    def weigh(self, population: Population) -> _Wrapper:
        merit = yield
        self._note_choice("weigh", population, np.argsort(np.ravel(merit))[len(population) // 2 :])
        return merit

    @hookimpl(wrapper=True)
    def cross_over(self, population: Population, parents: Array) -> _Wrapper:
        children = yield
        if isinstance(children, Genomes):
            genes = _topologies(population.genomes)
            for (first, second), child in zip(parents, _topologies(children), strict=False):
                inherited = all(own <= a | b for own, a, b in zip(child, genes[first], genes[second], strict=True))
                _require(inherited, "a child has a gene that neither parent has.")
        return children

    @hookimpl(wrapper=True)
    def mutate(self, offspring: Genomes, edits: Array) -> _Wrapper:
        before = _genes(offspring)
        mutated = yield
        if isinstance(mutated, Genomes):
            unasked = [
                old != new for old, new, count in zip(before, _genes(mutated), edits, strict=False) if not count
            ]
            _require(not any(unasked), "it changed a child that had no edits.")
        return mutated

    @hookimpl(wrapper=True)
    def train(self, offspring: Genomes, context: Context) -> _Wrapper:
        before = offspring.copy()
        trained = yield
        if isinstance(getattr(trained, "offspring", None), Genomes) and not find_fault(trained.offspring.genes):
            self._seen += _topologies(before)
            after = _topologies(trained.offspring)
            kept = all(each in self._seen for each in after) if self._replaces else after == _topologies(before)
            _require(kept, "it changed the topology.")
            _require(trained.evaluations > 0, "it counted no evaluations.")
            old, new = (context.task.losses(decode(each.genes)[0], 0) for each in (before, trained.offspring))
            self._gains.append(float(np.mean(new < old) - np.mean(new > old)))
        return trained

    @hookimpl(wrapper=True)
    def speciate(self, population: Population) -> _Wrapper:
        labels = yield
        species: dict[str, Any] = {}
        for genes, label in zip(_genes(population.genomes), np.ravel(labels), strict=False):
            _require(species.setdefault(repr(genes), label) == label, "equal genomes are in different species.")
        return labels
