"""Compile a simulation together with the network, so that no step goes through Python: swing up a pendulum."""

import math

import numba

import evoframe as ef
from evoframe.kernels import CompiledNetwork, reset, step


@numba.njit
def mean_height(network: CompiledNetwork) -> float:
    """From -1 for hanging to 1 for upright. The motor is too weak to lift it at once."""
    total = 0.0
    for angle in (2.0, 3.0, 4.0):
        reset(network)
        speed = 0.0
        for _ in range(400):
            step(network, (math.sin(angle), speed / 4, speed * math.cos(angle) / 4))
            speed += 0.05 * (15 * math.sin(angle) + 6 * network.outputs[0])
            angle += 0.05 * speed
            total += math.cos(angle)
    return total / 1200


task = ef.Objective(lambda network: mean_height(network.compiled()), n_inputs=3, n_outputs=1, output="tanh")
result = ef.Evolution("cheat", task, seed=1).evolve(generations=300, target=0.8)
print(f"{result.stop_reason}: a mean height of {result.fitness:.2f}, after {result.evaluations:,} evaluations")
