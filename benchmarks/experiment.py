"""What the experiments share: their options, runs over seeds, tables and targets."""

import argparse
import sys
import time
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import evoframe as ef

# Defaults were tuned on seeds below 200 and from 1,000 to 1,100. Figures are reported on others.
FIRST_SEED = 10_000


class Experiment:
    """With `--quick`, a script runs a little of everything and is held to no target."""

    def __init__(self, description: str | None, groups: Sequence[str] = ()) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("groups", nargs="*", help=", ".join(groups) or argparse.SUPPRESS)
        parser.add_argument("--quick", action="store_true", help="only show that it runs")
        parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
        parser.add_argument("--plots", type=Path, default=Path("plots"), help="the folder for pictures")
        arguments = parser.parse_args()
        self.quick, self.plots, self._first_seed = arguments.quick, arguments.plots, arguments.first_seed
        if unknown := set(arguments.groups) - set(groups):
            parser.error(f"there is no group {unknown.pop()}")
        self.groups, self._missed = arguments.groups or groups, False

    def seeds(self, count: int) -> range:
        return range(self._first_seed, self._first_seed + (1 if self.quick else count))

    def amount(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def has(self, peer: str) -> bool:
        """Whether this module is installed. If not, the output says that its rows are left out."""
        if not (found := find_spec(peer) is not None):
            print(f"{peer} is not installed, so its rows are left out.", file=sys.stderr)
        return found

    def target(self, what: str, met: Any) -> None:
        if not self.quick:
            print(f"{'met' if met else 'MISSED'}: {what}")
            self._missed |= not met

    def finish(self) -> None:
        sys.exit(int(self._missed))


class Trial(NamedTuple):
    result: ef.Result
    seconds: float

    @property
    def solved(self) -> bool:
        return self.result.stop_reason == "solved"


def trial(algorithm: ef.Algorithm | str, task: ef.Task | str, seed: int, **limits: Any) -> Trial:
    started = time.perf_counter()
    result = ef.Evolution(algorithm, task, seed=seed, progress=False).evolve(**limits)
    return Trial(result, time.perf_counter() - started)


def warm_up(*algorithms: ef.Algorithm | str) -> None:
    """Load the kernels, so that no trial pays for that."""
    for algorithm in algorithms:
        trial(algorithm, ef.Classification([[0], [1], [2]], [0, 1, 0]), 0, generations=4)


def endless(task: Any, scale: bool) -> ef.Task:
    """The rows of a built-in task without its test of "solved", so that a run goes on."""
    return ef.Classification(task.X, task.y, validation=0, scale=scale)


def fresh_spirals() -> tuple[np.ndarray, np.ndarray]:
    """Points that no run has seen. One draw of 820 would measure an accuracy only to within about a percent."""
    draws = [ef.task("spirals", seed=seed) for seed in range(1, 21)]
    return np.vstack([draw.X for draw in draws]), np.concatenate([draw.y for draw in draws])


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, a row at a time, as each is computed."""
    print()
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
