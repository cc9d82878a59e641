"""neat-python on a Gymnasium environment, with the settings of its own XOR example and raw observations."""

import random
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import gymnasium
import neat
import numpy as np

from races.neat_python import config

Policy = Callable[[Any], Any]


def play(env: Any, policy: Policy, seed: int) -> float:
    (observation, _), total, ended = env.reset(seed=seed), 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, ended = total + float(reward), terminated or truncated
    return total


def policy_of(network: Any, space: Any) -> Policy:
    activate, is_discrete = network.activate, isinstance(space, gymnasium.spaces.Discrete)

    def act(observation: Any) -> Any:
        outputs = activate(observation.tolist())
        return outputs.index(max(outputs)) if is_discrete else space.low + (space.high - space.low) * outputs

    return act


def evolve(name: str, seed: int, seconds: float) -> Policy:
    """All genomes of a generation meet the same episode. It ends when the best passes 100 fresh ones."""
    env, deadline, episodes = gymnasium.make(name), time.process_time() + seconds, count(seed * 10**6)
    space, threshold = env.action_space, env.spec.reward_threshold or np.inf
    settings = config(150, env.observation_space.shape[0], gymnasium.spaces.flatdim(space))

    def policy(genome: Any) -> Policy:
        return policy_of(neat.nn.FeedForwardNetwork.create(genome, settings), space)

    def score(genomes: list[tuple[int, Any]], _: Any) -> None:
        nonlocal best
        episode = next(episodes)
        for _, genome in genomes:
            genome.fitness = play(env, policy(genome), episode)
        best = max((genome for _, genome in genomes), key=lambda genome: genome.fitness)

    def passes(act: Policy) -> bool:
        return all(np.mean([play(env, act, next(episodes)) for _ in range(n)]) >= threshold for n in (10, 100))

    random.seed(seed)
    population, best = neat.Population(settings), None
    while True:
        population.run(score, 1)
        if time.process_time() >= deadline or (best.fitness >= threshold and passes(policy(best))):
            return policy(best)
