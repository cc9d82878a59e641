"""A run that survives its process. Kill it at any time and start it again: the result is the same."""

from pathlib import Path

import evoframe as ef

path, generations = Path("spirals.checkpoint.jsonl"), 1000
if path.exists():
    run = ef.Evolution.resume(path, "neat", "spirals", checkpoint=path)
else:
    run = ef.Evolution("neat", "spirals", seed=1, checkpoint=path)

done = run.result.generations if run.population else 0
result = run.evolve(generations - done)  # Limits count from each call.
print(f"From generation {done} to {result.generations}: a loss of {result.fitness:.6f}")
