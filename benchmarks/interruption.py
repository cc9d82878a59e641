"""How long after Ctrl-C `evoframe run` has written its files and exited, and what a checkpoint costs."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import evoframe as ef
import evoframe_plugins as ep
from experiment import Experiment, endless, print_table

experiment = Experiment(__doc__)
TASKS = """
import time, numpy as np, evoframe as ef
def table():
    X = np.random.default_rng(0).normal(size=(1_000_000, 20))
    return ef.Regression(X, np.sin(X[:, 0] * X[:, 1]))
def slow():
    ready = time.time() + 3
    return ef.Objective(lambda _: time.sleep(0 if time.time() < ready else 600) or 0, n_inputs=1, n_outputs=1)
"""
FOR_DAYS = "--set sgd.stop=None --set sgd.max_updates=None --set sgd.max_epochs=1000000000"
CASES = {
    "SGD without end, on threads": f"spirals {FOR_DAYS}",
    "The same in a pool": f"spirals {FOR_DAYS} --workers 2",
    "SGD on a million rows, on one core": f"tasks.py:table {FOR_DAYS} --workers 1",
    "NEAT at 1,000 on a million rows": "tasks.py:table --algorithm neat --size 1000",
    "A fitness function that hangs, in a pool": "tasks.py:slow --algorithm neat --workers 2",
}
delays: list[float] = []
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it, and so would its children.


def delay(words: str, folder: str) -> float:
    command = [sys.executable, "-m", "evoframe", "run", *words.split(), "--seconds", "1e6"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        assert run.stdout
        next(line for line in run.stdout if line.startswith("generation"))
        time.sleep(experiment.amount(4, quick=0))
        started = time.perf_counter()
        run.send_signal(signal.SIGINT)
        assert "interrupted: fitness" in run.communicate()[0]
    return time.perf_counter() - started


def interruptions(folder: str) -> Iterator[list[str]]:
    Path(folder, "tasks.py").write_text(TASKS)
    for name, words in list(CASES.items())[: experiment.amount(len(CASES), quick=1)]:
        delays.append(delay(words, folder))
        yield [name, f"{delays[-1]:.2f}"]


def checkpoints(folder: str) -> Iterator[list[str]]:
    path, task = Path(folder, "checkpoint"), endless(ef.task("xor"), scale=False)
    for size, generations in [(150, 10)] if experiment.quick else [(150, 100), (50, 10_000), (10_000, 100)]:
        run = ef.Evolution(ep.neat(size), task, seed=experiment.seeds(1)[0], progress=False)
        run.evolve(generations - 1)
        run.save(path)
        run.evolve(1)
        started = time.perf_counter()
        run.save(path)
        saved = time.perf_counter()
        ef.Evolution.resume(path, ep.neat(size), task)
        figures = path.stat().st_size / 1e6, (saved - started) * 1e3, (time.perf_counter() - saved) * 1e3
        yield [f"{size:,}", f"{generations:,}", *(f"{figure:.1f}" for figure in figures)]


with tempfile.TemporaryDirectory() as folder:
    print_table(["Work", "Seconds from Ctrl-C to exit"], interruptions(folder))
    print_table(["Population", "Generations", "MB", "ms to save", "ms to resume"], checkpoints(folder))
experiment.target("Ctrl-C answers within a second", max(delays) < 1)
experiment.finish()
