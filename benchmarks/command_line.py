"""Time `evoframe run spirals` as a whole process, and test its saved model on fresh points.

It uses the `evoframe` command beside this interpreter. Exits with 1 if a compiled run takes over 5 s, or if the
model gets under 98% right.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import evoframe as ef
from experiment import fresh_spirals


def time_run(folder: Path, name: str) -> float:
    command = [Path(sys.executable).with_name("evoframe"), "run", "spirals", "--algorithm", "cheat", "--seed", "1"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    started = time.perf_counter()
    done = subprocess.run([*command, "--out", name], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode or "solved" not in done.stdout:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - started


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        first, *later = (time_run(Path(name), f"run-{index}") for index in range(6))
        network = ef.Network.load(Path(name, "run-5", "model.json"))
    X, y = fresh_spirals()
    right = (network.predict(X) == y).mean()
    print(f"first run {first:.1f} s; once compiled {statistics.median(later):.2f} s, the median of {len(later)}")
    print(f"{right:.2%} of {len(y):,} fresh points are right, by {network}")
    return int(statistics.median(later) > 5 or right < 0.98)


if __name__ == "__main__":
    sys.exit(main())
