"""One row of the speed table, and how its sides are timed."""

import time
from collections.abc import Callable, Iterable
from itertools import tee
from statistics import median
from typing import Any, NamedTuple

from experiment import Experiment, print_table


class Race(NamedTuple):
    """Seconds for the same work. With a peer, `target` is the least ratio; without one, the most seconds."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    note: str = ""

    @property
    def is_met(self) -> bool:
        if self.target is None:
            return True
        return self.ours <= self.target if self.theirs is None else self.theirs / self.ours >= self.target

    def cells(self) -> list[str]:
        target = "" if self.target is None else shown(self.target) if self.theirs is None else f"{self.target:.3g}"
        theirs = ["", ""] if self.theirs is None else [shown(self.theirs), f"{self.theirs / self.ours:.3g}"]
        return [self.work, shown(self.ours), self.peer, *theirs, target, self.note]


def hold(experiment: Experiment, races: Iterable[Race]) -> None:
    """Print each as it ends, and exit by their targets."""
    shown_races, held = tee(races)
    header = ["Work", "evoframe", "Peer", "Its time", "Times as fast", "Target", "Note"]
    print_table(header, (race.cells() for race in shown_races))
    for race in held:
        if race.target is not None:
            experiment.target(f"{race.work} {race.peer}".strip(), race.is_met)
    experiment.finish()


def shown(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def cpu_seconds(work: Callable[..., Any], *arguments: Any) -> float:
    """Of all this process's threads."""
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def in_turns(seeds: Iterable[int], *sides: Callable[[int], float]) -> list[float]:
    """Each side's median over the seeds. They take turns, so that a noisy machine slows all alike."""
    return [median(times) for times in zip(*([side(seed) for side in sides] for seed in seeds), strict=True)]
