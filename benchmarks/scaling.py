"""How time and memory grow when a job gets ten times as large along one axis, and the memory of 100,000 genomes.

A factor of 10 is linear, and one near 100 quadratic. Fixed costs lower it, and leaving the caches raises it.
"""

import gc
import multiprocessing
import resource
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import evoframe as ef
import scaling_cases
from evoframe import registry
from experiment import Experiment, endless, print_table
from races.race import shown
from scaling_cases import Case, Size

GROUPS = {each: getattr(scaling_cases, each) for each in ("plugins", "algorithms", "tasks", "others")}
# For each axis: the field that grows, and the size from which it does.
AXES = {
    "population": ("population", Size(population=1000)),
    "wide": ("nodes", Size(nodes=200)),
    "deep": ("nodes", Size(nodes=200, deep=True, inputs=1)),
    "inputs": ("inputs", Size(inputs=200)),
    "outputs": ("outputs", Size(outputs=20, rows=512)),
    "rows": ("rows", Size(rows=2000)),
    "edits": ("edits", Size(nodes=2000, edits=4)),
}
SLOW_POPULATION = 16
MOST_TIME, MOST_MEMORY, LEAST_BYTES = 25, 15, 2**16


class Cost(NamedTuple):
    seconds: float
    bytes: int


def keep_freed_memory() -> None:
    """Once glibc has freed a large block, it reuses smaller ones.

    Until then they come from the system, at a page fault for every 4 kB, which only the larger job would pay.
    """
    np.empty(31 * 2**20, np.uint8)


def cost_of(case: Case, size: Size, repeats: int) -> Cost:
    """The least CPU time of some runs, after one whose peak of memory is traced."""
    seconds, peaks = [], [LEAST_BYTES]

    @contextmanager
    def tracing() -> Iterator[None]:
        tracemalloc.start()
        yield
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    @contextmanager
    def timing() -> Iterator[None]:
        gc.disable()  # A collection takes as long as the whole process has objects.
        seconds[-1] -= time.process_time()
        yield
        seconds[-1] += time.process_time()
        gc.enable()

    case.run(size, tracing)
    for _ in range(repeats):
        seconds.append(0.0)
        case.run(size, timing)
    return Cost(min(seconds), max(peaks))


def costs_along(axis: str, case: Case, repeats: int) -> tuple[Cost, Cost]:
    field, size = AXES[axis]
    if case.slow and axis == "population":
        size = size._replace(population=SLOW_POPULATION)
    larger = size._replace(**{field: 10 * getattr(size, field)})
    return cost_of(case, size, repeats), cost_of(case, larger, repeats)


def growth_row(case: Case, too_steep: dict[str, list[str]]) -> list[str]:
    case.run(Size(), contextmanager(lambda: (yield)))  # Loads the kernels.
    cells, memory = dict.fromkeys(AXES, ""), 0.0
    for axis in case.axes:
        usual, large = costs_along(axis, case, repeats=2)
        if large.seconds > MOST_TIME * usual.seconds and not case.quadratic:  # Rule out noise.
            usual, large = costs_along(axis, case, repeats=5)
        cells[axis] = f"{shown(usual.seconds)}, {large.seconds / usual.seconds:.0f}"
        memory = max(memory, large.bytes / usual.bytes)
        if not case.quadratic:
            too_steep["time"] += [f"{case.name} ({axis})"] * (large.seconds > MOST_TIME * usual.seconds)
            too_steep["memory"] += [f"{case.name} ({axis})"] * (large.bytes > MOST_MEMORY * usual.bytes)
    return [case.name + " (quadratic, no target)" * case.quadratic, *cells.values(), f"{memory:.0f}"]


def large_run(name: str, size: int) -> tuple[list[str], float]:
    """In a process of its own: evolve on XOR, take the front, save, and resume. Returns the row and the peak."""
    algorithm, task = scaling_cases.with_brief_training(name, size), endless(ef.task("xor"), scale=False)
    if name == "tabular":  # It would start from 2,500 links.
        algorithm = algorithm.swap(ef.plugin("wide-start", hidden=(4,)))
    generations, clock = 3 if scaling_cases.BRIEF_SGD in algorithm.plugins else 20, [time.process_time()]
    with tempfile.TemporaryDirectory() as folder:
        path, run = Path(folder, "checkpoint"), ef.Evolution(algorithm, task, seed=0, workers=1, progress=False)
        assert run.evolve(generations).front
        clock.append(time.process_time())
        run.save(path)
        clock.append(time.process_time())
        del run
        gc.collect()
        ef.Evolution.resume(path, algorithm, task, workers=1)
        clock.append(time.process_time())
        stored = path.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    times = (clock[1] - clock[0]) / (generations + 1), clock[2] - clock[1], clock[3] - clock[2]
    return [name, str(generations), *map(shown, times), f"{stored / 1e6:.0f}", f"{peak / 1e6:.0f}"], peak


def main() -> None:
    experiment = Experiment(__doc__, ["memory", *GROUPS])
    if "memory" in experiment.groups:  # First, since a process inherits its parent's peak.
        names, size = sorted(registry.installed("algorithm").names), experiment.amount(100_000, quick=100)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            runs = [pool.submit(large_run, name, size).result() for name in names[: experiment.amount(99, 1)]]
        header = [f"{size:,} genomes", "Generations", "Each", "Save", "Resume", "File, MB", "Peak, MB"]
        print("\nTrainers are a brief SGD, and `tabular` starts from 4 hidden nodes.")
        print_table(header, (row for row, _ in runs))
        experiment.target("a population of 100,000 takes under 1 GB", max(peak for _, peak in runs) < 1e9)

    keep_freed_memory()
    cases = [case for group in experiment.groups if group in GROUPS for case in GROUPS[group]()]
    if experiment.quick:
        for case in cases:
            cost_of(case, Size(), repeats=1)
        cases = [case._replace(axes=case.axes[1:2]) for case in cases[:2]]
    if cases:
        too_steep: dict[str, list[str]] = {"time": [], "memory": []}
        header = [f"{getattr(size, field):,} {field}" + ", deep" * size.deep for field, size in AXES.values()]
        print(f"\nThe time at that size, and its factor. What is slow starts at {SLOW_POPULATION} genomes.")
        with threadpool_limits(1):
            print_table(["", *header, "Memory, worst"], (growth_row(case, too_steep) for case in cases))
        for (what, steep), most in zip(too_steep.items(), (MOST_TIME, MOST_MEMORY), strict=True):
            exceptions = f", but for {', '.join(steep)}" * bool(steep)
            experiment.target(f"ten times the job takes at most {most} times the {what}{exceptions}", not steep)
    experiment.finish()


if __name__ == "__main__":
    main()
