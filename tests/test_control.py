"""The double-pole tasks, compiled simulations, and stepping a whole generation."""

import itertools

import numba
import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
from evoframe.kernels import reset, step
from support import drift, told, wild

MASS, LENGTH = np.array([0.1, 0.01]), np.array([0.5, 0.05])


def slopes(state, force):
    angle, speed = state[2::2], state[3::2]
    pull = 2e-6 * speed / (MASS * LENGTH) - 9.8 * np.sin(angle)
    push = force + np.sum(MASS * LENGTH * speed**2 * np.sin(angle) + 0.75 * MASS * np.cos(angle) * pull)
    push /= 1 + np.sum(MASS * (1 - 0.75 * np.cos(angle) ** 2))
    turn = -0.75 * (push * np.cos(angle) + pull) / LENGTH
    return np.array([state[1], push, speed[0], turn[0], speed[1], turn[1]])


def plain_trajectory(network, most_steps, state=(0, 0, 0.07, 0, 0, 0)):
    state, states = np.array(state), []
    network.reset()
    while len(states) < most_steps:
        force = 20 * (network.step((state / [4.8, 2, 0.52, 2, 0.52, 2])[:: 6 // network.n_inputs])[0] - 0.5)
        for _ in range(2):
            first = slopes(state, force)
            second = slopes(state + 0.005 * first, force)
            third = slopes(state + 0.005 * second, force)
            state = state + 0.01 / 6 * (first + 2 * second + 2 * third + slopes(state + 0.01 * third, force))
        if abs(state[0]) > 2.4 or abs(state[2::2]).max() > 0.628329:
            break
        states.append(state)
    return np.array(states)


def test_double_pole_counts_the_steps_of_a_plain_simulation():
    run = ef.Evolution(ep.neat(20), "double-pole", seed=0)
    run.evolve(4)
    networks = [individual.network for individual in run.population.individuals()]
    assert run.population.fitness.tolist() == [len(plain_trajectory(network, 2000)) for network in networks]
    assert len(set(run.population.fitness)) > 3


def test_cheat_solves_double_pole_and_counts_every_evaluation():
    task, counts = ef.task("double-pole"), []
    task.score = lambda programs, seed, score=task.score: (
        counts.append(len(programs.spans)) or score(programs, seed)
    )
    result = ef.Evolution("cheat", task, seed=0).evolve()
    assert (result.stop_reason, result.fitness, result.evaluations) == ("solved", 100_000, sum(counts))
    assert len(plain_trajectory(result.network, 1000)) == 1000


def test_cheat_solves_double_pole_without_velocities():
    result = ef.Evolution("cheat", "double-pole-no-velocity", seed=22).evolve()
    states = plain_trajectory(result.network, 1000)
    assert (result.stop_reason, len(states)) == ("solved", 1000)
    assert result.fitness == pytest.approx(0.1 + 0.9 * 0.75 / abs(states[-100:, :4]).sum(), rel=0.05)
    shares = np.array(list(itertools.product([0.05, 0.25, 0.5, 0.75, 0.95], repeat=4)))[::48]
    starts = np.pad((shares - 0.5) * [4.32, 2.7, 0.12566304, 0.30019504], ((0, 0), (0, 2)))
    assert sum(len(plain_trajectory(result.network, 300, start)) == 300 for start in starts) >= 2


def test_the_damping_fitness_of_networks_that_fall():
    run = ef.Evolution("cheat", "double-pole-no-velocity", seed=22)
    lengths = set()
    while not {False, True} <= lengths:
        run.evolve(1)
        for individual in run.population.individuals(run.population.ranking[:2], scores="fitness"):
            if len(states := plain_trajectory(individual.network, 200)) < 200:
                damping = 0.75 / abs(states[-100:, :4]).sum() if len(states) >= 100 else 0
                assert individual.fitness.values[0] == pytest.approx(1e-4 * len(states) + 0.9 * damping, rel=1e-3)
                lengths.add(len(states) >= 100)
        assert run.result.generations < 40


@numba.njit
def two_episodes(network, rows):
    out = np.empty((2, len(rows), len(network.outputs)))
    for episode in range(2):
        reset(network)
        for index, row in enumerate(rows):
            step(network, row)
            out[episode, index] = network.outputs
    return out


@pytest.fixture
def networks():
    return drift(wild(recurrent=True), told(3, 2, output="softmax"), 12).ask()


def test_compiled_code_steps_a_network_as_python_does(networks):
    rows = np.asfortranarray(np.random.default_rng(0).normal(size=(5, 3)))
    for network in networks:
        assert (two_episodes(network.compiled(), rows) == [network.step(row) for row in rows]).all()
    for bad, message in ((rows[:2].T, "length"), (rows * np.inf, "infinite")):
        with pytest.raises(ValueError, match=message):
            two_episodes(networks[0].compiled(), np.asfortranarray(bad))


def test_a_generation_steps_in_one_call_as_its_networks_do_alone(networks):
    rng = np.random.default_rng(0)
    for _ in range(12):
        rows, (active, forget) = (
            rng.normal(size=(len(networks), 3)),
            rng.random((2, len(networks))) < [[0.8], [0.1]],
        )
        rows[~active] = np.nan
        expected = [each.step(row) if on else [0, 0] for each, row, on in zip(networks, rows, active, strict=True)]
        assert (networks.step(rows, active) == expected).all()
        networks.reset(forget)
        for network in itertools.compress(networks, forget):
            network.reset()
    networks.reset()
    assert (networks.step([1, 2, 3]) == [network([1, 2, 3]) for network in networks]).all()


def test_bad_observations_and_masks_are_refused(networks):
    for arguments, message in (
        ([np.zeros((2, 3))], "must have the shape"),
        ([[0, np.nan, 0]], "Observation 0 holds NaN"),
        ([[0, 0, 0], [0, 1]], "active must be .* booleans"),
    ):
        with pytest.raises(ef.EvoframeError, match=message):
            networks.step(*arguments)


@pytest.mark.parametrize("name", ["neat", "neat-2002", "cheat"])
def test_recurrent_links_remember_and_no_state_leaks_between_evaluations(name):
    def recall(network):
        assert network.step([0]) == network([0])
        error = 0
        for cue in (1, -1):
            network.reset()
            error += ([network.step([value])[0] for value in (cue, 0, 0)][-1] - (cue > 0)) ** 2
        return error

    task = ef.Objective(recall, n_inputs=1, n_outputs=1, maximize=False, memory=True)
    result = ef.Evolution(name, task, seed=0).evolve(200, target=0.1)
    assert result.stop_reason == "target"
    assert recall(result.network) == result.fitness


@pytest.mark.parametrize("name", ["neat", "cheat"])
def test_a_population_that_scores_all_the_same_searches_on(name):
    rows = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    task = ef.Objective(
        lambda network: ((network(rows)[:, 0] > 0.5) == [0, 1, 1, 0]).all(), n_inputs=2, n_outputs=1
    )
    result = ef.Evolution(name, task, seed=0).evolve(1000, target=1)
    assert (result.logbook[0]["best"], result.stop_reason) == (0, "target")


@pytest.mark.parametrize("seed", range(3))
def test_cheat_keeps_to_the_few_weights_that_give_a_valid_score(seed):
    rows = np.random.default_rng(0).normal(size=(30, 4))

    def fitness(network):
        error = np.mean((network(rows)[:, 0] - 0.3 * np.tanh(rows[:, 0])) ** 2)
        return error if error < 0.5 else np.nan

    task = ef.Objective(fitness, n_inputs=4, n_outputs=1, maximize=False, output="identity")
    assert ef.Evolution("cheat", task, seed=seed).evolve(25).fitness < 0.02
