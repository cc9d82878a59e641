"""NEAT on a fitness function: steer a drifting puck to the origin, first with `evolve`, then with ask and tell."""

import evoframe as ef
import evoframe_plugins as ep


def mean_distance(network: ef.Network) -> float:
    total = 0.0
    for position, speed in ((1.0, 0.0), (-1.0, 0.5), (0.3, -1.0)):
        for _ in range(40):
            (force,) = network.step([position, speed])
            speed += 0.2 * force
            position += 0.2 * speed
            total += abs(position)
    return total / 120


task = ef.Objective(mean_distance, n_inputs=2, n_outputs=1, maximize=False, output="tanh")
result = ef.Evolution(ep.neat(size=50), task, seed=1).evolve(generations=15)
print(result.logbook)

# The same run, with the loop in your hands.
run = ef.Evolution(ep.neat(size=50), ef.Objective(n_inputs=2, n_outputs=1, maximize=False, output="tanh"), seed=1)
for _ in range(16):
    run.tell([mean_distance(network) for network in run.ask()])
print(f"mean distance {result.fitness:.4f} by evolve, and {run.result.fitness:.4f} by ask and tell")
