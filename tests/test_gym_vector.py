"""Vector environments stand in for ordinary ones, and change no result."""

import os
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control.cartpole import CartPoleEnv, CartPoleVectorEnv
from gymnasium.spaces import Box
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

import evoframe as ef
import evoframe_plugins as ep

PAIR, PUSH = Box(-np.inf, np.inf, (2,), np.float64), Box(-1, 1, (1,), np.float64)


class Drift(gymnasium.Env):
    """Two numbers that actions move. Far enough out it blows up on one side, and ends on the other."""

    observation_space, action_space = PAIR, PUSH

    def __init__(self, fault=None):
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.np_random.normal(size=2)
        return self.at, {}

    def step(self, action):
        self.at = self.at + action
        if self.fault == "noise":
            self.np_random.random()
        return np.where(self.at > 6, np.inf, self.at), -abs(self.at[0]), self.at[1] < -3, False, {}


class Drifts(VectorEnv):
    metadata = CartPoleVectorEnv.metadata

    def __init__(self, num_envs, max_episode_steps, fault=None):
        self.num_envs, self.fault, self.action_space = num_envs, fault, batch_space(PUSH, num_envs)
        self.left = np.full(num_envs, max_episode_steps)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.np_random.normal(size=None if self.fault == "draw" else (self.num_envs, 2))
        return self.at + (self.fault == "start"), {}

    def step(self, actions):
        if self.fault == "error":
            raise RuntimeError("out of order")
        self.at, self.left = self.at + actions, self.left - 1
        seen = np.where(self.at > 6, np.inf, self.at) + (self.fault == "step")
        return seen, (self.fault == "reward") - abs(self.at[:, 0]), self.at[:, 1] < -3, self.left == 0, {}


class Deadly(CartPoleVectorEnv):
    """Kills the first worker that steps it."""

    def step(self, action):
        if os.getpid() != int(os.environ["PARENT"]) and not (mark := Path(os.environ["MARK"])).exists():
            mark.touch()
            os._exit(1)
        return super().step(action)


@pytest.fixture
def register(monkeypatch):
    def registered(ordinary, vector, **kwargs):
        spec = gymnasium.envs.registration.EnvSpec(
            "Mine-v0", ordinary, max_episode_steps=12, kwargs=kwargs, vector_entry_point=vector
        )
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return spec.id

    return registered


def count_steps(monkeypatch, kind):
    steps, step = [], kind.step
    monkeypatch.setattr(kind, "step", lambda env, action: steps.append(1) or step(env, action))
    return steps


def outcome(algorithm, task, generations=2, **options):
    with ef.Evolution(algorithm, task, seed=3, **options) as run:
        result = run.evolve(generations)
    return repr(result.logbook), result.fitness, result.stop_reason, run.population.fitness.tobytes()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("neat", {}),
        ("cheat", {"max_steps": 40}),
        ("neat", {"episodes": 3, "memory": True, "max_steps": 30, "threshold": 29}),
    ],
    ids=str,
)
def test_cartpole_goes_through_its_vector_environment_with_the_same_result(name, options, monkeypatch):
    steps = count_steps(monkeypatch, CartPoleEnv)
    plain = outcome(name, ef.Gym("CartPole-v1", vector=False, **options))
    n_plain = len(steps)
    assert outcome(name, ef.Gym("CartPole-v1", **options)) == plain
    assert len(steps) - n_plain < n_plain / 2


def test_an_episode_ends_at_the_environments_own_limit(register):
    name = register(CartPoleEnv, CartPoleVectorEnv)
    plain, vector = (outcome("neat", ef.Gym(name, max_steps=50, vector=each)) for each in (False, True))
    assert (vector, plain[1]) == (plain, 12)


def test_somebody_elses_is_used_on_request(register, monkeypatch):
    name, steps = register(Drift, Drifts), count_steps(monkeypatch, Drifts)
    plain = outcome("neat", ef.Gym(name, episodes=2))
    assert not steps
    assert outcome("neat", ef.Gym(name, episodes=2, vector=True)) == plain
    assert len(steps) > 30


def test_a_blown_up_episode_ranks_last_there_too(register):
    name = register(Drift, Drifts)
    runs = [ef.Evolution(ep.neat_2002(), ef.Gym(name, vector=each), seed=0) for each in (False, True)]
    for run in runs:
        run.evolve(0)
    assert np.isnan(runs[0].population.fitness).any()
    np.testing.assert_array_equal(*(run.population.fitness for run in runs))


@pytest.mark.parametrize("timeout", [None, 60])
def test_workers_change_nothing_and_a_batch_that_is_killed_is_played_again(
    timeout, register, tmp_path, monkeypatch
):
    monkeypatch.setenv("PARENT", str(os.getpid()))
    monkeypatch.setenv("MARK", str(tmp_path / "killed"))
    task = ef.Gym(register(CartPoleEnv, Deadly), vector=True)
    assert outcome("neat", task, workers=2, timeout=timeout) == outcome("neat", task)
    # A time-out is for one evaluation, so there are no batches under it.
    assert (tmp_path / "killed").exists() == (timeout is None)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("start", "start elsewhere"),
        ("step", "other observations"),
        ("reward", "its rewards"),
        ("noise", "draw random numbers"),
        ("draw", "calls normal without a size="),
        ("error", "RuntimeError: out of order"),
    ],
)
def test_one_that_differs_is_refused(fault, message, register):
    with pytest.raises(ef.EvoframeError, match=f"cannot stand in.*{message}"):
        ef.Gym(register(Drift, Drifts, fault=fault), vector=True)


@pytest.mark.parametrize("env", ["MountainCar-v0", lambda: gymnasium.make("CartPole-v1")])
def test_it_takes_an_id_that_has_one(env):
    with pytest.raises(ef.EvoframeError, match="needs an id that has a vector_entry_point"):
        ef.Gym(env, vector=True)


def test_an_id_without_a_limit_of_its_own_plays_as_long_as_asked(monkeypatch):
    def stay_up(env, _):
        env.state = np.zeros_like(env.state)

    for kind in (CartPoleEnv, CartPoleVectorEnv):
        monkeypatch.setattr(
            kind, "step", lambda env, action, step=kind.step: stay_up(env, action) or step(env, action)
        )
    spec = replace(gymnasium.spec("CartPole-v1"), id="Endless-v0", max_episode_steps=None)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    run = ef.Evolution(ep.neat(12), ef.Gym(spec.id, max_steps=510, threshold=None, vector=True))
    run.evolve(0)
    assert set(run.population.fitness) == {510}


def test_gymnasiums_own_does_not_stand_in_for_somebody_elses_environment(register):
    class Narrow(CartPoleEnv):
        pass

    assert not ef.Gym(register(Narrow, gymnasium.spec("CartPole-v1").vector_entry_point)).batched


def test_a_subclass_decides_what_a_trial_is():
    class Fractions(ef.Gym):
        def trial(self, programs, seed):
            return (scores := super().trial(programs, seed))._replace(fitness=scores.fitness / 1000)

    result = ef.Evolution(ep.neat(10), Fractions("CartPole-v1", max_steps=20, threshold=0.95), seed=1).evolve(0)
    assert (result.stop_reason, result.fitness <= 0.02) == ("generations", True)
