"""The recipe of examples/small_network.py over 10 seeds, each timed as a whole process with compiled kernels."""

import subprocess
import sys
import time
from pathlib import Path

from experiment import Experiment, print_table, warm_up

experiment = Experiment(__doc__)
RECIPE = Path(__file__).parent.parent / "examples" / "small_network.py"


def smallest_solution(seed: int) -> tuple[float, float, float]:
    """Its hidden nodes and links, which are infinite if there is none, and the seconds taken."""
    command = [sys.executable, str(RECIPE), f"--seed={seed}", *["--generations=1"] * experiment.quick]
    started = time.perf_counter()
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    sizes = [(float(line.split()[0]), float(line.split()[1])) for line in lines if "solves it" in line]
    return *min(sizes, default=(float("inf"),) * 2), time.perf_counter() - started


warm_up("cheat")
outcomes = {seed: smallest_solution(seed) for seed in experiment.seeds(10)}
print_table(
    ["Seed", "Hidden nodes", "Links", "Seconds"],
    (
        [str(seed), f"{hidden:g}", f"{links:g}", f"{seconds:.1f}"]
        for seed, (hidden, links, seconds) in outcomes.items()
    ),
)
met = sum(hidden <= 15 and seconds <= 20 for hidden, _, seconds in outcomes.values())
experiment.target("at most 15 hidden nodes within 20 s, on most seeds", met > len(outcomes) / 2)
experiment.finish()
