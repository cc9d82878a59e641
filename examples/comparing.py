"""Does NEAT need its species to balance two poles? Stop this at any time, and it goes on from there."""

import argparse
from pathlib import Path

import evoframe as ef
import evoframe_plugins as ep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=30)
parser.add_argument("--out", type=Path, default=Path("runs", "poles"))
arguments = parser.parse_args()

algorithms = {
    "NEAT": ep.neat(),
    "NEAT without species": ep.neat().without(ep.ThresholdSpeciation),
    "NEAT of 2002": ep.neat_2002(),
}
comparison = ef.compare("double-pole", algorithms, arguments.seeds, evaluations=10_000, out=arguments.out)
print(comparison)
comparison.to_csv(arguments.out / "runs.csv")
comparison.plot().figure.savefig(arguments.out / "curves.png")
