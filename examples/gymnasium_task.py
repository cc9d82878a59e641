"""Solve a Gymnasium environment, save the network, and replay the winner."""

import argparse

import gymnasium

import evoframe as ef

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--show", action="store_true", help="in a window, which needs gymnasium[classic-control]")
render_mode = "human" if parser.parse_args().show else None

result = ef.Evolution("cheat", ef.Gym("CartPole-v1"), seed=1).evolve()
print(f"{result.stop_reason}: a mean return of {result.fitness:.0f} over 100 fresh episodes")
result.network.save("cartpole.json")

act = ef.Network.load("cartpole.json").policy()
with gymnasium.make("CartPole-v1", render_mode=render_mode) as env:
    (observation, _), total, ended = env.reset(seed=0), 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        total, ended = total + reward, terminated or truncated
print(f"One more episode: {total:.0f}")
