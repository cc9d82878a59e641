"""neat-python on a Gymnasium environment, with the settings of its own XOR example and raw observations."""

import configparser
import random
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium
import neat
import numpy as np

Policy = Callable[[Any], Any]


def play(env: Any, policy: Policy, seed: int) -> float:
    (observation, _), total, ended = env.reset(seed=seed), 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, ended = total + float(reward), terminated or truncated
    return total


def evolve(name: str, seed: int, seconds: float) -> Policy:
    """All genomes of a generation meet the same episode. It ends when the best passes 100 fresh ones."""
    env, deadline, episodes = gymnasium.make(name), time.process_time() + seconds, count(seed * 10**6)
    space, threshold = env.action_space, env.spec.reward_threshold or np.inf
    is_discrete = isinstance(space, gymnasium.spaces.Discrete)
    config = _config(env.observation_space.shape[0], space.n if is_discrete else space.shape[0])

    def policy_of(genome: Any) -> Policy:
        activate = neat.nn.FeedForwardNetwork.create(genome, config).activate

        def act(observation: Any) -> Any:
            outputs = activate(observation.tolist())
            return outputs.index(max(outputs)) if is_discrete else space.low + (space.high - space.low) * outputs

        return act

    def score(genomes: list[tuple[int, Any]], _: Any) -> None:
        nonlocal best
        episode = next(episodes)
        for _, genome in genomes:
            genome.fitness = play(env, policy_of(genome), episode)
        best = max((genome for _, genome in genomes), key=lambda genome: genome.fitness)

    def passes(policy: Policy) -> bool:
        return all(np.mean([play(env, policy, next(episodes)) for _ in range(n)]) >= threshold for n in (10, 100))

    random.seed(seed)
    population, best = neat.Population(config), None
    while True:
        population.run(score, 1)
        if time.process_time() >= deadline or (best.fitness >= threshold and passes(policy_of(best))):
            return policy_of(best)


def _config(n_inputs: int, n_outputs: int) -> Any:
    settings = configparser.ConfigParser()
    settings.read(Path(__file__).with_name("neat_python.ini"))
    settings["DefaultGenome"].update(num_inputs=str(n_inputs), num_outputs=str(n_outputs))
    settings["NEAT"]["pop_size"] = "150"
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "settings.ini")).open("w") as file:
            settings.write(file)
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*parts, str(path))
