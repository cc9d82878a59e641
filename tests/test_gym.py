"""Gymnasium environments as tasks."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

import evoframe as ef
import evoframe_plugins as ep
from evoframe.cli import main

SEEN = Box(-np.inf, np.inf, (2,))


class Echo(gymnasium.Env):
    """Rewards matching the sign of a tiny observation, beside one that is far from zero. It never ends."""

    def __init__(self, observations=SEEN, actions=None, log=None):
        self.observation_space, self.action_space = observations, actions or Discrete(2, start=-1)
        self.log, self.n_resets = [] if log is None else log, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.n_resets += 1
        self.log.append(seed)
        return self.observe(), {}

    def observe(self):
        self.seen = np.float32([1e-4, 10] * self.np_random.normal(size=2) + [0, 5000])
        return self.seen

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float((np.ravel(action)[0] >= 0) == (self.seen[0] > 0))
        return self.observe(), reward, False, False, {}

    def close(self):
        self.log.append("closed")


def mean_return(network, env, seeds, most_steps=10**6):
    total = 0
    for seed in seeds:
        (observation, _), act = env.reset(seed=seed), network.policy()
        for _ in range(most_steps):
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total += reward
            if terminated or truncated:
                break
    return total / len(seeds)


@pytest.mark.parametrize("name", ["neat", "cheat"])
def test_cartpole_is_solved_on_unseen_episodes(name):
    result = ef.Evolution(name, "gym:CartPole-v1", seed=0).evolve()
    assert (result.stop_reason, result.fitness >= 475) == ("solved", True)
    assert mean_return(result.network, gymnasium.make("CartPole-v1"), range(20)) >= 450


@pytest.mark.parametrize(
    "actions",
    [
        Discrete(2, start=-1),
        Box(np.float32([-0.1, 3, 7]), np.float32([0.3, 9, 7])),
        Box(-0.1, 0.7, (1,), np.float64),
    ],
    ids=str,
)
def test_actions_are_in_their_space_and_the_scaling_is_inside_the_saved_network(actions, tmp_path):
    task = ef.Gym(lambda: Echo(actions=actions), max_steps=20)
    ef.Evolution("cheat", task, seed=0).evolve(3).network.save(tmp_path / "model.json")
    network = ef.Network.load(tmp_path / "model.json")
    assert mean_return(network, Echo(actions=actions), range(10), 20) > 18
    assert all(actions.contains(network.predict(far)) for far in ([1e3, 0], [-1e3, 1e9]))
    assert len(network.step([0, 5000])) == (2 if isinstance(actions, Discrete) else actions.shape[0])


def test_a_generation_meets_the_same_episodes_each_in_a_new_environment():
    log = []
    task = ef.Gym(lambda: Echo(log=log), episodes=3, max_steps=2)
    run, firsts = ef.Evolution(ep.neat(size=6), task, seed=0), []
    for generations in (0, 1):
        log.clear()
        run.evolve(generations)
        assert log[:36] == log[:6] * 6
        assert set(log[1::2]) == {"closed"}
        firsts += log[:6:2]
    assert len(set(firsts)) == 6


def test_environments_can_be_reused_and_are_closed_in_the_end():
    made = []
    task = ef.Gym(lambda: made.append(Echo()) or made[-1], max_steps=2, reuse=True)
    ef.Evolution("neat", task).evolve(1)
    del task
    assert [env.log.count("closed") for env in made] == [1]


def test_the_pool_and_resuming_give_one_result_for_an_id_that_only_this_process_knows(tmp_path):
    gymnasium.register("Short-v0", "gymnasium.envs.classic_control:PendulumEnv", max_episode_steps=10)
    with ef.Evolution(
        "cheat", ef.task("gym:Short-v0", memory=True), seed=0, workers=2, checkpoint=tmp_path / "run"
    ) as run:
        run.evolve(2)
    task = ef.Gym("Short-v0", memory=True)
    resumed, straight = (
        ef.Evolution.resume(tmp_path / "run", "cheat", task).evolve(2),
        ef.Evolution("cheat", task, seed=0).evolve(4),
    )
    assert (resumed.logbook, resumed.fitness) == (straight.logbook, straight.fitness)


def test_each_episode_starts_from_a_reset_network():
    class Same(Echo):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=0)

    one, three = (
        ef.Evolution(ep.cheat(), ef.Gym(Same, count, memory=True, max_steps=30), seed=0) for count in (1, 3)
    )
    assert one.evolve(0).logbook.select("mean") == three.evolve(0).logbook.select("mean")


def test_an_observation_that_is_not_finite_ranks_last():
    class Fragile(Echo):
        def step(self, action):
            return np.float32([np.nan, 0]) if action == 0 else self.observe(), 1.0 + action, False, False, {}

    run = ef.Evolution("neat", ef.Gym(Fragile, max_steps=3), seed=0)
    run.evolve(0)
    assert 0 < np.isnan(run.population.fitness).sum() < 50


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("FrozenLake-v1", r"observation space Discrete\(16\).*FlattenObservation"),
        (lambda: Echo(Dict(a=SEEN)), "observation space Dict"),
        (lambda: Echo(Box(0, 1, (2, 2))), "a flat Box"),
        (lambda: Echo(Box(0, 1, (3,))), "which are not in Box"),
        (lambda: Echo(actions=MultiDiscrete([2, 2])), "action space MultiDiscrete"),
        (lambda: Echo(actions=SEEN), "finite bounds"),
        ("CartPol-v1", "Did you mean: `CartPole`"),
        (Echo(), "a function that makes an environment"),
        (lambda: None, "must return one Gymnasium environment"),
    ],
)
def test_what_is_not_supported_is_named(env, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.Gym(env)


def test_gradient_trainers_are_refused_with_a_way_out():
    with pytest.raises(ef.EvoframeError, match=r"gym:CartPole-v1 gives only rewards. Swap in"):
        ef.Evolution(ep.cheat().swap(ep.SGD()), "gym:CartPole-v1")


def test_the_command_line_takes_an_id(tmp_path, capsys):
    assert main(["run", "gym:MountainCar-v0", "--generations", "0", "--size", "2", "--out", str(tmp_path)]) == 0
    assert ef.Network.load(tmp_path / "model.json").labels.tolist() == [0, 1, 2]
    assert main(["run", "gym"]) == 2
    assert "missing a required argument: 'env'" in capsys.readouterr().err


def test_the_threshold_holds_only_for_the_environments_own_rewards_and_length():
    def wrapped(wrapper, *arguments):
        return ef.Gym(lambda: wrapper(gymnasium.make("MountainCar-v0"), *arguments))

    assert wrapped(gymnasium.wrappers.FlattenObservation).threshold == -110
    assert wrapped(gymnasium.wrappers.TransformReward, lambda reward: reward / 100).threshold is None
    assert wrapped(gymnasium.wrappers.TimeLimit, 100).threshold is None
    assert ef.Gym("MountainCar-v0", max_steps=100).threshold is None
    assert ef.Gym("MountainCar-v0", max_steps=100, threshold=-90).threshold == -90
