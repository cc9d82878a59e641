"""The defaults on Gymnasium, beside neat-python, each on one core and in CPU seconds.

A run counts if it ends within the time, and its network reaches the goal on 100 episodes that no run has seen.
ENVS=CartPole-v1,Acrobot-v1 and RIVALS=cheat,neat choose a part of the table; all of it takes over an hour.
"""

import os
import time
from collections.abc import Iterator

import gymnasium
import numpy as np

import evoframe as ef
import evoframe_plugins as ep
import gym_peer
from experiment import Experiment, print_table

experiment = Experiment(__doc__)
# The goal, and the seconds allowed. Pendulum has no goal, so it takes all its time.
ENVS = {"CartPole-v1": (475, 5), "Acrobot-v1": (-100, 30), "Pendulum-v1": (None, 30), "LunarLander-v3": (200, 600)}
UNSEEN = range(10**12, 10**12 + experiment.amount(100, quick=2))
chosen = os.environ.get("ENVS", "CartPole-v1" if experiment.quick else ",".join(ENVS)).split(",")
reached: dict[str, int] = {}


def evolve(rival: str, name: str, seed: int, seconds: float) -> gym_peer.Policy:
    if rival == "neat-python":
        return gym_peer.evolve(name, seed, seconds)
    deadline = time.process_time() + seconds
    algorithm = getattr(ep, rival)().add(ef.stop_rule(lambda: time.process_time() >= deadline))
    return ef.Evolution(algorithm, ef.Gym(name), seed=seed, workers=1, progress=False).evolve(10**9).network.predict


def rows() -> Iterator[list[str]]:
    for name in chosen:
        (goal, limit), env = ENVS[name], gymnasium.make(name)
        for rival in os.environ.get("RIVALS", "cheat,neat,neat-python").split(","):
            evolve(rival, "CartPole-v1", 0, 0.1)  # Loads the kernels.
            seconds, returns = [], []
            for seed in experiment.seeds(3 if (rival, limit) == ("neat-python", 600) else 5):
                started = time.process_time()
                policy = evolve(rival, name, seed, experiment.amount(limit, quick=0))
                seconds.append(time.process_time() - started)
                returns.append(np.mean([gym_peer.play(env, policy, episode) for episode in UNSEEN]))
            count = goal and sum(
                time <= limit and mean >= goal for time, mean in zip(seconds, returns, strict=True)
            )
            if goal and rival != "neat-python":
                reached[f"{rival} on {name}"] = count
            listed = (
                ", ".join(f"{each:.{digits}f}" for each in column)
                for column, digits in ((returns, 0), (seconds, 1))
            )
            yield [name, rival, f"{count} of {len(returns)}" if goal else "", *listed]


print_table(["Environment", "", "Reached the goal", "Mean returns", "Seconds"], rows())
for what, count in reached.items():
    experiment.target(f"{what}, in 4 seeds of 5", count >= 4)
experiment.finish()
