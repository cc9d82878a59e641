"""The smallest network for two-spirals: select on error and size together, then choose from the front."""

import argparse

import evoframe as ef
import evoframe_plugins as ep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--generations", type=int, default=150)
arguments = parser.parse_args()

# The built-in task would end the run at the first solution, however large. Its rows alone do not.
spirals = ef.task("two-spirals")
task = ef.Classification(spirals.X, spirals.y, validation=0)

algorithm = (
    ep.cheat(size=24)
    .without(ep.SizeCost)
    .swap(
        ep.ParetoSurvivors(),
        ep.TopFraction(0.5),
        ep.AdaptiveGrowth(rate=0, rest=0.4),
        ep.AddNode(rate=0.5, gentle=True, fan_in=16, scale=1.5, activation="tanh"),
        ep.PruneNodes(rate=0.6),
    )
)
result = ef.Evolution(algorithm, task, seed=arguments.seed).evolve(arguments.generations)

print("hidden  links  cross-entropy")
for network, loss in result.front:
    solves = abs(network(spirals.X)[:, 0] - spirals.y).max() < spirals.margin
    print(f"{network.n_hidden:6} {network.n_links:6}  {loss:<13.5f} {'solves it' if solves else ''}")
