"""Solve a Gymnasium environment, save the network, and play an episode with it."""

import gymnasium

import evoframe as ef

result = ef.Evolution("cheat", ef.Gym("CartPole-v1"), seed=1).evolve()
print(f"{result.stop_reason}: a mean return of {result.fitness:.0f} over 100 fresh episodes")
result.network.save("cartpole.json")

act = ef.Network.load("cartpole.json").policy()
with gymnasium.make("CartPole-v1") as env:  # render_mode="human" shows it.
    (observation, _), total, ended = env.reset(seed=0), 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        total, ended = total + reward, terminated or truncated
print(f"One more episode: {total:.0f}")
