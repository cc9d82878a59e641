"""Whole processes, in wall time. They use the `evoframe` command beside this interpreter, and no peer."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import evoframe as ef
from experiment import Experiment, fresh_spirals
from races.race import Race

COMMAND = str(Path(sys.executable).with_name("evoframe"))


def races(experiment: Experiment) -> Iterator[Race]:
    repeats = range(experiment.amount(5, quick=1))
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | ({} if experiment.quick else {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))})

        def timed(*words: str, compiles: bool | None = False) -> float:
            started = time.perf_counter()
            done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
            seconds, noted = time.perf_counter() - started, "Compiling" in done.stderr
            if done.returncode or ("run" in words and "solved" not in done.stdout):
                sys.exit(done.stdout + done.stderr)
            if not experiment.quick and compiles not in (None, noted):
                sys.exit(f"{' '.join(words)} should {'' if compiles else 'not '}have said that it compiles.")
            return seconds

        def row(work: str, target: float, *words: str) -> Race:
            return Race(work, median(timed(*words) for _ in repeats), target=target)

        yield row("`import evoframe`", 0.5, sys.executable, "-c", "import evoframe")
        yield row("`evoframe --help`", 0.5, COMMAND, "--help")
        xor, spirals = ((COMMAND, "run", task, "--seed", "1") for task in ("xor", "spirals"))
        if not experiment.quick:
            yield Race("`evoframe run xor`, the first time", timed(*xor, compiles=True), target=30)
        yield row("`evoframe run xor`, once compiled", 2, *xor)
        if not experiment.quick:
            timed(*spirals, "--out", "spirals", compiles=None)
            X, y = fresh_spirals()
            right = (ef.Network.load(Path(folder, "spirals", "model.json")).predict(X) == y).mean()
            if right < 0.98:
                sys.exit(f"The saved model gets only {right:.2%} of the spirals' fresh points right.")
            note = f"its saved model gets {right:.2%} of {len(y):,} fresh points right"
            yield row("`evoframe run spirals`, once compiled", 5, *spirals)._replace(note=note)
