"""Activations: their derivatives, their evolution, and those that users register."""

import math
import pickle

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
import reference
from evoframe.kernels import ACTIVATIONS, activation_number
from processes import run_script
from support import bare, data_task, drift, told

ef.register_activation("swish", lambda x: x / (1 + math.exp(-x)))
ef.register_activation("cube", lambda x: x**3, lambda x: 3 * x * x)
reference.FUNCTIONS |= {"swish": lambda x: x / (1 + np.exp(-x)), "cube": lambda x: x**3}
ALL = (*ACTIVATIONS, "swish", "cube")


@pytest.mark.parametrize("activation", ALL)
def test_values_and_gradients_match_plain_ones(activation):
    @ef.mutation
    def outputs_too(genome, rng):
        genome.nodes["activation"][genome.n_inputs] = activation_number(activation)

    @ef.trainer
    def compare(child, rng):
        weights = 0.3 * child.weights
        steps = 1e-3 * np.eye(len(weights))
        differences = (child.loss(weights + steps) - child.loss(weights - steps)) / 2e-3
        gradients.append((child.loss_and_gradient(weights)[1], differences))
        return weights

    gradients, task = [], data_task("regression", rows=400)
    algorithm = bare(outputs_too(), compare(), size=4, hidden=(3, 2), activation=activation, gain=0.8)
    run = ef.Evolution(algorithm, task, seed=0)
    run.evolve(1)
    for gradient, differences in gradients:
        assert np.abs(gradient - differences).max() < 0.02 * np.abs(differences).max()
    rows, scaling = np.random.default_rng(1).normal(size=(40, 3)), task.coding.scaling
    network, plain = run.population.individuals()[-1].network, reference.unpack(run.population.genomes)[-1]
    expected = reference.outputs(plain, (rows - scaling[:3, 0]) / scaling[:3, 1]) * scaling[3:, 1] + scaling[3:, 0]
    np.testing.assert_allclose(network(rows), expected, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(network.step(rows[0]), expected[0], rtol=1e-4, atol=1e-4)


def test_the_mutation_changes_one_hidden_node_to_another_choice():
    run = drift(bare(ep.ChangeActivation(1, ("sigmoid", "abs", "swish")), size=40, hidden=(3,)), told(), 1)
    kinds = [
        [node.activation for node in plain.nodes.values()][2:] for plain in reference.unpack(run.population.genomes)
    ]
    changed = [[kind for kind in each if kind != "sigmoid"] for each in kinds[4:]]
    assert {tuple(each) for each in changed} == {("abs",), ("swish",)}
    assert {each[0] for each in kinds} == {"sigmoid"}


def test_evolution_finds_the_activation_that_fits():
    X = np.linspace(-1, 1, 200)[:, np.newaxis]
    algorithm = ep.cheat(hidden=(1,)).without(ep.AdaptiveGrowth, ep.AddNode).add(ep.ChangeActivation(0.5))
    result = ef.Evolution(algorithm, ef.Regression(X, abs(X[:, 0])), seed=0).evolve(10)
    assert result.fitness < 1e-3
    assert result.network.to_networkx().nodes[2]["activation"] == "abs"


def test_a_registered_activation_reaches_workers_files_and_checkpoints(tmp_path):
    algorithm, task = ep.cheat(size=4, hidden=(2,)).add(ep.ChangeActivation(1, ["swish"])), data_task((2, "mse"))
    with ef.Evolution(algorithm, task, seed=0, workers=2, checkpoint=tmp_path / "run") as run:
        result = run.evolve(2)
    assert result.logbook == ef.Evolution(algorithm, task, seed=0).evolve(2).logbook
    result.network.save(tmp_path / "model.json")
    (tmp_path / "pickled").write_bytes(pickle.dumps(result.network))
    assert '"swish"' in (tmp_path / "model.json").read_text()
    for network in (
        ef.Network.load(tmp_path / "model.json"),
        ef.Evolution.resume(tmp_path / "run", algorithm, task).result.network,
    ):
        assert network([1, 2, 3]) == result.network([1, 2, 3])
    script = """
        import pathlib, pickle
        pickled = pathlib.Path("pickled").read_bytes()
        for load in (lambda: ef.Network.load("model.json"), lambda: pickle.loads(pickled)):
            try: load()
            except ef.EvoframeError as error: print(error)
    """
    assert run_script(tmp_path, script).stdout.count("ef.register_activation") == 2


def test_registering_again_replaces_the_function():
    for factor in (2.0, 3.0):
        ef.register_activation("scaled", lambda x, factor=factor: factor * x)
        network, plain = (drift(bare(), told(output=name), 0).result.network for name in ("scaled", "identity"))
        assert network([1, 2]) == pytest.approx(factor * plain([1, 2]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ef.register_activation("tanh", math.tanh), "a name of its own"),
        (lambda: ef.register_activation("text", lambda x: str(x)), "numba cannot compile the activation 'text'"),
        (lambda: ef.register_activation("none", None), "numba cannot compile"),
        (lambda: ep.AddNode(activation="swosh"), "'abs' or 'swish'"),
        (lambda: ep.ChangeActivation(activations=[]), "at least one"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ef.EvoframeError, match=message):
        call()
