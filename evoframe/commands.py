"""What the commands of the command line do."""

import csv
import inspect
import re
import runpy
import sys
import time
from argparse import Namespace
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from deap.tools import Logbook
from numba.core import event

from evoframe import describing, registry
from evoframe.adjusting import adjust
from evoframe.algorithm import Algorithm
from evoframe.errors import EvoframeError, suggest
from evoframe.evolution import Evolution
from evoframe.limits import Limits
from evoframe.network_file import describe_labels
from evoframe.tasks.base import Task

_MODEL, _LOGBOOK = "model.json", "logbook.csv"


def run(arguments: Namespace) -> None:
    task = registry.resolve("task", _load(arguments.task), Task)
    algorithm = adjust(
        registry.resolve("algorithm", _load(arguments.algorithm), Algorithm).for_task(task), arguments
    )
    options = {"seed": arguments.seed, "workers": arguments.workers, "progress": not arguments.quiet}
    limits = arguments.generations, arguments.target, arguments.seconds
    with Evolution(algorithm, task, **options) as evolution:
        # Bad limits, and labels that could not be saved, are refused before any work is done.
        Limits(evolution.task, 0, *limits)
        describe_labels(evolution.task.coding.labels)
        name = re.sub(r"\W+", "-", f"{Path(arguments.task).name} {Path(arguments.algorithm).name} {evolution.seed}")
        folder = _claim(arguments.out) if arguments.out else _claim_new(Path("runs", name))
        goal = f"{'maximising' if evolution.task.maximize else 'minimising'} {evolution.task.fitness_name}"
        print(f"{arguments.algorithm} on {arguments.task}, seed {evolution.seed}, {goal}", flush=True)
        started = time.monotonic()
        try:
            with event.install_listener("numba:compile", _CompilingNote(shown=arguments.quiet)):
                evolution.evolve(*limits)
        finally:  # After Ctrl-C or an error, too, what has been found is kept.
            _save(evolution, folder, time.monotonic() - started)


def plugins(arguments: Namespace) -> None:
    print(describing.details(arguments.name) if arguments.name else describing.overview())


def _load(word: str) -> Any:
    """A registered name as it is, or the object of `file.py:object`, called if it needs no arguments."""
    if word.endswith(".py"):
        raise EvoframeError(f"Say which object of {word} to use, as in {word}:task.")
    file, _, name = word.rpartition(":")
    if not file.endswith(".py"):
        return word
    sys.path.insert(0, str(Path(file).resolve().parent))  # As for a script, so that it finds its neighbours.
    namespace = runpy.run_path(file)
    if name not in namespace:
        public = (each for each in namespace if not each.startswith("_"))
        raise EvoframeError(f"{file} defines no {name!r}. {suggest(name, public)}")
    found = namespace[name]
    try:
        inspect.signature(found).bind()
    except TypeError:
        return found
    return found()


def _claim(folder: Path) -> Path:
    """Reserve a folder by creating its logbook, which only one run can do."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        if not (folder / _MODEL).exists():
            (folder / _LOGBOOK).touch(exist_ok=False)
            return folder
    raise EvoframeError(f"{folder} holds another run already. Choose another folder with --out.")


def _claim_new(stem: Path) -> Path:
    for attempt in count(1):
        with suppress(EvoframeError):
            folder = _claim(stem if attempt == 1 else stem.with_name(f"{stem.name}-{attempt}"))
            break
    return folder


def _save(evolution: Evolution, folder: Path, seconds: float) -> None:
    if evolution.population is None:
        (folder / _LOGBOOK).unlink()
        return
    result, network = evolution.result, evolution.result.network
    _write_logbook(result.logbook, folder / _LOGBOOK)
    network.save(folder / _MODEL)
    print(
        f"{result.stop_reason or 'interrupted'}: fitness {result.fitness:.4g} with {network.n_hidden} hidden nodes "
        f"and {network.n_links} links, after {result.generations} generations and {seconds:.1f} s\n"
        f"wrote {folder / _MODEL} and {folder / _LOGBOOK}"
    )


def _write_logbook(logbook: Logbook, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        columns = list(dict.fromkeys(name for row in logbook for name in row))
        for cells in (columns, *([row.get(name) for name in columns] for row in logbook)):
            writer.writerow(map(_as_cell, cells))


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run some text, which plugins may record, as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


class _CompilingNote(event.Listener):  # type: ignore[misc]
    def __init__(self, shown: bool) -> None:
        self._shown = shown

    def on_start(self, _: Any) -> None:
        if not self._shown:
            self._shown = True
            print("Compiling kernels. Later runs reuse them, and start at once.", file=sys.stderr, flush=True)

    def on_end(self, _: Any) -> None:
        pass
