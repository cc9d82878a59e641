"""What `scaling.py` measures: all that is registered, the estimators, exports and checkpoints."""

import inspect
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
from evoframe import registry
from evoframe.algorithm import hooks_of, stages_of
from evoframe.kernels import decode
from evoframe.sklearn import EvoClassifier, EvoRegressor


class Size(NamedTuple):
    """The hidden `nodes` are one layer or, if `deep`, one chain whose genes are in no order."""

    population: int = 8
    nodes: int = 4
    deep: bool = False
    inputs: int = 2
    outputs: int = 1
    rows: int = 32
    edits: int = 1


Meter = Callable[[], AbstractContextManager[None]]


class Case(NamedTuple):
    """`run(size, meter)` does what is to be measured inside `with meter()`. A `slow` one gets small populations.

    One that is `quadratic` by its definition is shown, but held to no target.
    """

    name: str
    run: Callable[[Size, Meter], None]
    axes: tuple[str, ...] = ("population", "wide", "deep", "inputs", "outputs", "rows")
    slow: bool = False
    quadratic: bool = False


@ef.mutation(grows=True)
def function_mutation(genome: ef.Genome, rng: np.random.Generator) -> None:
    node = genome.split_link(rng.integers(genome.n_links))
    genome.add_link(0, node, 1.0)
    genome.remove_node(rng.integers(genome.n_inputs + genome.n_outputs, genome.n_nodes))


@ef.trainer(gradients=True)
def function_trainer(child: ef.Child, rng: np.random.Generator) -> np.ndarray:
    return child.weights - 0.01 * child.loss_and_gradient(child.weights)[1]


# Trainers get the same short budget at every size.
BRIEF_SGD = ep.SGD("adam", max_epochs=4, stop=None)
SETTINGS: dict[str, dict[str, Any]] = {
    "sgd": {"max_epochs": 4, "stop": None},
    "cma": {"generations": 2},
    "genetic": {"generations": 2},
    "lbfgs": {"max_iterations": 3},
    "focused-cma": {"evaluations": 32},
}
VARIANTS = {
    "add-node, layered": ep.AddNode(layered=True),
    "add-node, gentle": ep.AddNode(gentle=True),
    "mutate-weights, with a trait": ep.MutateWeights(scale=ef.Trait(0.5)),
    "threshold-speciation, target": ep.ThresholdSpeciation(target=5),
    "select-parents, tournament": ep.SelectParents("selTournament", tournsize=3),
    "select-parents, roulette": ep.SelectParents("selRoulette"),
    "select-survivors, universal": ep.SelectSurvivors("selStochasticUniversalSampling"),
    "select-survivors, NSGA-III": ep.SelectSurvivors("selNSGA3"),
    "ef.mutation": function_mutation(),
    "ef.trainer": function_trainer(),
}


class Given:
    def __init__(self, genomes: ef.Genomes) -> None:
        self.genomes = genomes

    @ef.hookimpl
    def initialize(self, size: int) -> ef.Genomes:
        return self.genomes.take(np.arange(size) % len(self.genomes))


class Families:
    """Half the genomes are one species, and the others are in species of four."""

    @ef.hookimpl
    def speciate(self, population: ef.Population) -> np.ndarray:
        rows = np.arange(len(population))
        return rows % 2 * (1 + rows // 8)


class Ties:
    @ef.hookimpl
    def weigh(self, population: ef.Population) -> np.ndarray:
        return np.zeros(len(population))


def table(size: Size) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(size.rows, size.inputs))
    return X, np.sin(X[:, :1] + np.arange(size.outputs))


def evolved(algorithm: ef.Algorithm, size: Size, generations: int) -> ef.Evolution:
    run = ef.Evolution(algorithm, ef.Regression(*table(size), validation=0), seed=0, workers=1, progress=False)
    run.evolve(generations)
    return run


def least(start: Any, population: int, *plugins: Any) -> ef.Algorithm:
    return ef.Algorithm(start, ep.KeepElite(), ep.TopFraction(1), *plugins, size=population)


@cache
def genomes_of(size: Size) -> ef.Genomes:
    """Relatives, which have drifted apart for a few generations."""
    start: Any = ep.InitialTopology(hidden=(size.nodes,), per_input=True)
    if size.deep:
        splitting = least(ep.InitialTopology(), 2, ep.ConstantGrowth(size.nodes), ep.AddNode())
        start = Given(evolved(splitting, size, 1).population.genomes.take([1]))
    drifting = least(start, size.population, ep.MutateWeights(), ep.AddNode(0.4), ep.AddLink(0.4), Ties())
    return evolved(drifting, size, 5).population.genomes


def at_rest(size: Size) -> ef.Evolution:
    return evolved(least(Given(genomes_of(size)), size.population), size, 0)


def network_of(size: Size) -> ef.Network:
    return at_rest(size).result.network


def metering(hooks: list[str], meter: Meter) -> Any:
    """A plugin that wraps these hooks."""

    @ef.hookimpl(wrapper=True)
    def wrapper(self: Any) -> Any:
        with meter():
            return (yield)

    return type("Metering", (), dict.fromkeys(hooks, wrapper))()


def run_plugin(make: Callable[[Size], Any], size: Size, meter: Meter) -> None:
    """Only its own hooks are measured, among the least that it needs and that makes its work hard."""
    plugin = make(size)
    company = {
        "mutation": [ep.ConstantIntensity(size.edits)],
        "mutation intensity": [ep.ChangeWeight()],
        "growth": [ep.AddLink(), ep.RemoveLink()],
        "crossover": [Ties()],
        "replacement": [Families()],
        "parent selection": [Families()],
        "speciation": [ep.MutateWeights(), ep.AddNode(0.4)],
        None: [BRIEF_SGD],
    }.get(next(iter(stages_of(plugin)), None), [])
    algorithm = least(Given(genomes_of(size)), size.population, *company).swap(plugin)
    evolved(algorithm.add(metering([*hooks_of(plugin).keys() - {"check_setup"}], meter)), size, 1)


def registered_plugin(name: str, size: Size) -> Any:
    settings, parameters = SETTINGS.get(name, {}), inspect.signature(registry.load("plugin", name)).parameters
    if "hidden" in parameters:
        settings = {"hidden": (1,) * size.nodes if size.deep else (size.nodes,)}
    return ef.plugin(name, **settings, **({"networks": network_of(size)} if "networks" in parameters else {}))


def plugins() -> Iterator[Case]:
    makers = {
        name: partial(registered_plugin, name) for name in sorted(registry.installed("plugin").names - {"cuda-sgd"})
    }
    makers |= {name: partial(lambda plugin, _: plugin, plugin) for name, plugin in VARIANTS.items()}
    for name, make in makers.items():
        stages = stages_of(make(Size()))
        slow = not stages or "trainer" in stages or name == "ef.mutation"
        axes = ("population", "wide", "deep", "inputs", "outputs")
        axes += ("rows",) * (slow or name.startswith("prune")) + ("edits",) * ("mutation" in stages)
        yield Case(name, partial(run_plugin, make), axes, slow)
    for selector in ("selSPEA2", "selLexicase"):  # Each compares all with all.
        run = partial(run_plugin, partial(lambda selector, _: ep.SelectSurvivors(selector), selector))
        yield Case(f"select-survivors, {selector}", run, ("population",), slow=True, quadratic=True)


def with_brief_training(name: str, population: int) -> ef.Algorithm:
    algorithm = registry.make("algorithm", name, size=population)
    return algorithm.swap(BRIEF_SGD) if any("trainer" in stages_of(each) for each in algorithm) else algorithm


def run_algorithm(name: str, size: Size, meter: Meter, swaps: tuple[Any, ...] = ()) -> None:
    algorithm = with_brief_training(name, size.population)
    for plugin in (Given(genomes_of(size)), *swaps):
        algorithm = algorithm.swap(plugin)
    run = evolved(algorithm, size, 0)
    with meter():
        run.evolve(2)


def algorithms() -> Iterator[Case]:
    for name in sorted(registry.installed("algorithm").names):
        # In the thesis, ten times the network gets ten times the new nodes, each with up to ten times the links.
        yield Case(f"{name}, 2 generations", partial(run_algorithm, name), quadratic=name == "cheat-thesis")
    limited = partial(run_algorithm, "cheat-thesis", swaps=(ep.AdaptiveGrowth(limit=4),))
    yield Case("cheat-thesis, at most 4 edits", limited)


def run_task(make: Callable[[Size], ef.Task], size: Size, meter: Meter) -> None:
    """Small weights make the episodes of a control task equally long at every size."""
    task, hidden = make(size), (1,) * size.nodes if size.deep else (size.nodes,)
    start = ep.InitialTopology(hidden, scale=1e-3, per_input=True)
    genomes = start.initialize(size.population, _FirstContext(task, np.random.default_rng(0)))
    with meter():
        make(size).score(decode(genomes.genes)[0], 0)


class _FirstContext(NamedTuple):
    task: ef.Task
    rng: np.random.Generator


def classes(size: Size) -> tuple[np.ndarray, np.ndarray]:
    return table(size)[0], np.arange(size.rows) % (size.outputs + 1)


def objective(size: Size) -> ef.Task:
    X = table(size)[0]
    return ef.Objective(lambda network: network(X).sum(), n_inputs=size.inputs, n_outputs=size.outputs)


def tasks() -> Iterator[Case]:
    for name in sorted(registry.installed("task").names):
        task = ef.task("gym:CartPole-v1" if name == "gym" else name)
        run = partial(run_task, partial(lambda task, _: task, task))
        yield Case(name, run, ("population", "wide", "deep"), slow=task.kind != "data")
    yield Case("Classification", partial(run_task, lambda size: ef.Classification(*classes(size))))
    yield Case("Regression", partial(run_task, lambda size: ef.Regression(*table(size))))
    yield Case("Objective", partial(run_task, objective))


def run_estimator(kind: Any, method: str, size: Size, meter: Meter) -> None:
    X, y = (classes if kind is EvoClassifier else table)(size)
    algorithm = ep.tabular(size.population, (1,) * size.nodes if size.deep else (size.nodes,)).swap(BRIEF_SGD)
    model = kind(algorithm, generations=1, random_state=0, n_jobs=1)
    call = partial(model.fit, X, y) if method == "fit" else partial(model.fit(X, y).predict, X)
    with meter():
        call()


def run_export(prepare: Callable[[Size, Path], Callable[[], Any]], size: Size, meter: Meter) -> None:
    with tempfile.TemporaryDirectory() as folder:
        call = prepare(size, Path(folder, "file"))
        with meter():
            call()


def _loading(size: Size, path: Path) -> Callable[[], Any]:
    network_of(size).save(path)
    return partial(ef.Network.load, path)


def _resuming(size: Size, path: Path) -> Callable[[], Any]:
    (run := at_rest(size)).save(path)
    return partial(ef.Evolution.resume, path, run.algorithm, run.task, workers=1)


def others() -> Iterator[Case]:
    of_a_network = ("wide", "deep", "inputs", "outputs")
    for kind in (EvoClassifier, EvoRegressor):
        yield Case(f"{kind.__name__}.fit", partial(run_estimator, kind, "fit"), slow=True)
        yield Case(f"{kind.__name__}.predict", partial(run_estimator, kind, "predict"), (*of_a_network, "rows"))
    for name, prepare in {
        "Network.step": lambda size, _: partial(network_of(size).step, np.ones(size.inputs)),
        "Network.save": lambda size, path: partial(network_of(size).save, path),
        "Network.load": _loading,
        "Network.describe": lambda size, _: network_of(size).describe,
        "Network.to_networkx": lambda size, _: network_of(size).to_networkx,
        "Network.to_onnx": lambda size, path: partial(network_of(size).to_onnx, path),
        "Network.to_python": lambda size, path: partial(network_of(size).to_python, path),
    }.items():
        yield Case(name, partial(run_export, prepare), of_a_network)
    for name, prepare in {
        "Evolution.save": lambda size, path: partial(at_rest(size).save, path),
        "Evolution.resume": _resuming,
        "Result.front": lambda size, _: partial(getattr, at_rest(size).result, "front"),
    }.items():
        yield Case(name, partial(run_export, prepare), ("population", *of_a_network))
