"""`compare`: checking what it is given, and getting each run made and stored."""

import sys
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numba
from threadpoolctl import threadpool_limits

from evoframe import registry
from evoframe.algorithm import Algorithm
from evoframe.comparing.bench import Bench
from evoframe.comparing.comparison import Comparison
from evoframe.comparing.identity import algorithm_identity, task_identity
from evoframe.comparing.store import Store
from evoframe.comparing.terms import Budget, Run, Terms
from evoframe.errors import EvoframeError
from evoframe.evolution import Evolution
from evoframe.files import FilePath
from evoframe.plugin_settings import Between, Count, brief, checked
from evoframe.progress import is_watched
from evoframe.run_folder import RunFolder
from evoframe.tasks.base import Task
from evoframe.workers.packing import Lost, pack
from evoframe.workers.spreading import Crew, hire
from evoframe.workers.threads import Threads

Algorithms: TypeAlias = Mapping[str, Algorithm | str] | Iterable[Algorithm | str] | str

# An algorithm that cannot finish its first round of breeding with any of this many seeds is refused.
_MOST_TRY_OUTS = 8
_SECONDS_BETWEEN_LINES = 10


def compare(
    task: Task | str,
    algorithms: Algorithms,
    seeds: int | Iterable[int] = 20,
    *,
    evaluations: int | None = None,
    generations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    workers: int | None = None,
    executor: Any = None,
    out: FilePath | None = None,
    progress: bool | Literal["auto"] = "auto",
) -> Comparison:
    """Run each algorithm on the task with each seed. `seeds=n` stands for `range(n)`.

    `algorithms` are names or algorithms, or a dictionary from labels to either. `evaluations`, `generations` and
    `seconds` are each run's budget; with none, a run ends when its progress has. It succeeds when it reaches
    `target`, or passes the task's own test, within the budget.

    Each run takes one core. They go to a pool of `workers` processes, by default one for each core, or to an
    `executor`; `workers=1` stays in this process. With a folder as `out`, each is stored there as it ends, and
    those that are there already are not made again.
    """
    task, budget = registry.resolve("task", task, Task), Budget(evaluations, generations, seconds, target)
    labelled, seeds = _labelled(algorithms, task, budget), _seeds(seeds)
    workers, terms = checked("workers", workers, Count | None), Terms.of(task, budget)
    if checked("progress", progress, bool | Literal["auto"]) == "auto":
        progress = is_watched()
    # Seed by seed, so that a comparison that is cut short is even, and a busy spell slows every algorithm.
    entries = [(label, seed) for seed in seeds for label in labelled]
    with ExitStack() as scope:
        store = None if out is None else _open_store(Path(out).absolute(), scope, terms, task, labelled)
        runs, version = dict(store.runs) if store else {}, metadata.version("evoframe")
        missing = [entry for entry in entries if entry not in runs]
        counter = _Counter(len(entries) - len(missing), len(entries)) if progress else None

        def keep(index: int, outcome: Run | Lost) -> None:
            run = runs[missing[index]] = replace(_as_run(missing[index], outcome), evoframe=version)
            if store:
                store.add(run)
            if counter:
                counter.count(run)

        if counter:
            scope.callback(counter.close)
        if missing:
            is_here = workers == 1 if executor is None else isinstance(executor, ThreadPoolExecutor)
            bench = Bench(task, labelled, budget, has_own_process=not is_here)
            crew = scope.enter_context(closing(_crew(bench, workers, executor, len(missing))))
            if is_here:
                scope.enter_context(threadpool_limits(1))
            _refuse_the_doomed(bench, crew, missing, proven={label for label, _ in runs})
            crew.map(bench.run, missing, keep)
    return Comparison(terms, [runs[label, seed] for label in labelled for seed in seeds])


def _labelled(given: Algorithms, task: Task, budget: Budget) -> dict[str, Algorithm]:
    if task.kind == "told":
        raise EvoframeError("compare() needs an Objective with a fitness function.")
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        listed: Any = [given] if isinstance(given, str | Algorithm) or not isinstance(given, Iterable) else given
        pairs = [
            (each if isinstance(each, str) else f"algorithm {place}", each) for place, each in enumerate(listed, 1)
        ]
    if not pairs:
        raise EvoframeError("There is no algorithm to compare.")
    labelled: dict[str, Algorithm] = {}
    for label, each in pairs:
        if not checked("An algorithm's label", label, str).strip() or not label.isprintable():
            raise EvoframeError(f"An algorithm's label must be one line of visible text, not {label!r}.")
        if label in labelled:
            raise EvoframeError(f"{label} is given twice. Each algorithm needs a label of its own.")
        try:
            with Evolution(each, task, workers=1, progress=False) as run:
                labelled[label] = run.algorithm
        except EvoframeError as error:
            raise EvoframeError(f"{label} cannot run: {error}") from None
        if budget.evaluations is not None and budget.evaluations < run.algorithm.size:
            raise EvoframeError(
                f"{budget.evaluations} evaluations do not cover the first population of {label}, "
                f"which has {run.algorithm.size} networks."
            )
    return labelled


def _seeds(given: int | Iterable[int]) -> tuple[int, ...]:
    seeds = checked("seeds", given, Count | tuple[Annotated[int, Between(0)], ...])
    if isinstance(seeds, int):
        return tuple(range(seeds))
    if not seeds or len(set(seeds)) < len(seeds):
        raise EvoframeError(f"seeds must hold at least one seed, and none twice, not {brief(seeds)}.")
    return seeds


def _open_store(
    folder: Path, scope: ExitStack, terms: Terms, task: Task, algorithms: dict[str, Algorithm]
) -> Store:
    folder.mkdir(parents=True, exist_ok=True)
    scope.enter_context(RunFolder(folder).in_use())
    store = Store(folder)
    store.admit(terms, task_identity(task), {label: algorithm_identity(each) for label, each in algorithms.items()})
    return store


def _crew(bench: Bench, workers: int | None, executor: Any, n_runs: int) -> Crew:
    if executor is None and workers == 1:
        return Threads(1)
    if bench.has_own_process:
        try:
            pack(bench)
        except EvoframeError as error:
            raise EvoframeError(
                f"The task or an algorithm cannot be sent to worker processes: {error.__cause__}. "
                "Make that object inside the function that uses it, or give workers=1."
            ) from None
    return hire(bench, min(n_runs, workers or numba.config.NUMBA_NUM_THREADS), executor, None)


def _as_run(entry: tuple[str, int], outcome: Run | Lost) -> Run:
    return Run(*entry, "error", error=f"Its worker {outcome.cause}") if isinstance(outcome, Lost) else outcome


def _refuse_the_doomed(bench: Bench, crew: Crew, entries: list[tuple[str, int]], proven: set[str]) -> None:
    """Some mistakes show only when the user's code is called."""
    doubtful = [label for label in bench.algorithms if label not in proven]
    seeds = list(dict.fromkeys(seed for _, seed in entries))[:_MOST_TRY_OUTS]
    for seed in seeds:
        if not doubtful:
            return
        tried = [(label, seed) for label in doubtful]
        failed = [run for run in map(_as_run, tried, crew.map(bench.try_out, tried, lambda *_: None)) if run.error]
        doubtful = [run.algorithm for run in failed]
    if doubtful:
        error = EvoframeError(
            f"{doubtful[0]} fails at its start with every seed tried ({len(seeds)}): {failed[0].error}"
        )
        if failed[0].traceback:
            error.add_note(failed[0].traceback)
        raise error


class _Counter:
    """One line that is written over in a terminal, and an occasional one elsewhere."""

    def __init__(self, stored: int, total: int) -> None:
        self._done, self._total, self._failed, self._is_live = stored, total, 0, is_watched()
        self._stored = f", {stored} of them stored before" if stored else ""
        self._show()

    def count(self, run: Run) -> None:
        self._done, self._failed = self._done + 1, self._failed + bool(run.error)
        if self._is_live or self._done == self._total or time.monotonic() > self._shown_at + _SECONDS_BETWEEN_LINES:
            self._show()

    def close(self) -> None:
        if self._is_live:
            print(file=sys.stderr)

    def _show(self) -> None:
        failed = f"; {self._failed} failed" if self._failed else ""
        line, self._shown_at = f"{self._done} of {self._total} runs done{self._stored}{failed}", time.monotonic()
        print(f"\r{line}" if self._is_live else f"{line}\n", end="", file=sys.stderr, flush=True)
