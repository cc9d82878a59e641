"""What the commands of the command line do."""

import inspect
import math
import os
import re
import runpy
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from numba.core import event

from evoframe import describing, registry
from evoframe.adjusting import Adjustment
from evoframe.algorithm import Algorithm, stages_of
from evoframe.checkpoints.keeper import Keeper
from evoframe.errors import EvoframeError, suggest
from evoframe.evolution import Evolution
from evoframe.files import write_whole
from evoframe.limits import Limits
from evoframe.network_file import describe_labels
from evoframe.run_folder import Leg, Recipe, RunFolder
from evoframe.tasks.base import Task
from evoframe.wording import counted, goal, size_of


def run(arguments: Namespace) -> None:
    recipe = _revised(Recipe(arguments.task, arguments.algorithm, os.getcwd()), arguments)
    (algorithm, task), limits = _make(recipe), _limits(arguments)
    with _options(recipe, arguments) as options:
        # Whatever can be refused is refused before a folder is made.
        Limits(0, **limits)
        seed = options["seed"] = Evolution(algorithm, task, **options).seed
        recipe = replace(recipe, legs=(Leg(0, (recipe.task, *_changing_words(arguments), "--seed", str(seed))),))
        name = re.sub(r"\W+", "-", f"{Path(recipe.task).name} {Path(recipe.algorithm).name} {seed}")
        folder = RunFolder.claim(arguments.out) if arguments.out else RunFolder.claim_new(Path("runs", name))
        evolution = Evolution(algorithm, task, **options, checkpoint=_keeper(folder))
        try:
            with folder.in_use():
                _evolve(evolution, recipe, folder, limits)
                if arguments.out:
                    _write_page(evolution, recipe, folder, arguments.target)
        except Exception:
            if evolution.population is None:
                folder.release()
            raise


def resume(arguments: Namespace) -> None:
    folder = RunFolder(arguments.folder.absolute())
    saved, limits = folder.read_recipe(), _limits(arguments)
    recipe = saved
    if arguments.task:
        recipe = replace(
            recipe,
            task=arguments.task,
            directory=os.getcwd(),
            algorithm=_anchored(saved.algorithm, saved.directory),
        )
    if arguments.algorithm:
        recipe = replace(recipe, algorithm=_anchored(arguments.algorithm, os.getcwd()), adjustments=())
    recipe = _revised(recipe, arguments)
    # The task's file may read its data by a relative path. On another machine, that folder may not exist.
    with (
        folder.in_use(),
        chdir(recipe.directory if os.path.isdir(recipe.directory) else "."),
        _options(recipe, arguments) as options,
    ):
        evolution = Evolution.resume(folder.checkpoint, *_make(recipe), **options, checkpoint=_keeper(folder))
        Limits(0, **limits)  # They are refused before the folder changes.
        recipe = _with_leg(recipe, evolution, arguments)
        if any(limit is not None for limit in limits.values()):
            _evolve(evolution, recipe, folder, limits)
        elif evolution.limits_left is not None or not evolution.result.stop_reason or _changes(saved, recipe):
            _evolve(evolution, recipe, folder, evolution.limits_left or {})
        else:
            print("This run has ended. To go further, give --generations, --target or --seconds.")
            _report(evolution, folder, 0)
            recipe = saved
        _write_page(evolution, recipe, folder)


def compare(arguments: Namespace) -> None:
    from evoframe.comparing.command import run_command

    run_command(arguments, _load)


def plugins(arguments: Namespace) -> None:
    print(describing.details(arguments.name) if arguments.name else describing.overview())


def noting_compilation(quiet: bool) -> AbstractContextManager[Any]:
    return event.install_listener("numba:compile", _CompilingNote(shown=quiet))


def _limits(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("generations", "target", "seconds")}


def _adjustment(arguments: Namespace) -> Adjustment:
    return Adjustment(arguments.without, arguments.swap, arguments.add, arguments.set, arguments.size)


def _changing_words(arguments: Namespace) -> list[str]:
    """The options, other than the task and the seed, on which the result depends."""
    words = ["--algorithm", arguments.algorithm] if arguments.algorithm else []
    words += _adjustment(arguments).words()
    return words if arguments.timeout is None else [*words, "--timeout", str(arguments.timeout)]


def _with_leg(recipe: Recipe, resumed: Evolution, arguments: Namespace) -> Recipe:
    words = ["--task", arguments.task] * bool(arguments.task) + _changing_words(arguments)
    words += ["--seed", str(arguments.seed)] * (arguments.seed is not None)
    # A stop rule would end a command that stood for several.
    if not recipe.legs or not (words or any("stop rule" in stages_of(plugin) for plugin in resumed.algorithm)):
        return recipe
    if resumed.population is None:  # No command ends before the first scores.
        return replace(recipe, legs=())
    return replace(recipe, legs=(*recipe.legs, Leg(resumed.result.generations, tuple(words))))


def _revised(recipe: Recipe, arguments: Namespace) -> Recipe:
    if adjustment := _adjustment(arguments):
        recipe = replace(recipe, adjustments=(*recipe.adjustments, adjustment))
    if arguments.scheduler:
        recipe = replace(recipe, workers=None, timeout=None)
    given: dict[str, Any] = {
        name: value for name in ("workers", "timeout") if (value := getattr(arguments, name)) is not None
    }
    if arguments.timeout == math.inf:
        given["timeout"] = None
    return replace(recipe, **given)


def _changes(saved: Recipe, recipe: Recipe) -> bool:
    """Whether it does more than move the work elsewhere."""
    return replace(recipe, workers=saved.workers, timeout=saved.timeout, legs=saved.legs) != saved


def _anchored(word: str, directory: str) -> str:
    return os.path.join(directory, word) if ".py:" in word else word


def _make(recipe: Recipe) -> tuple[Algorithm, Task]:
    task = registry.resolve("task", _load(recipe.task), Task)
    describe_labels(task.coding.labels)  # Labels that could not be saved are refused before any work is done.
    algorithm = registry.resolve("algorithm", _load(recipe.algorithm), Algorithm).for_task(task)
    for adjustment in recipe.adjustments:
        algorithm = adjustment.apply(algorithm)
    return algorithm, task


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


@contextmanager
def _options(recipe: Recipe, arguments: Namespace) -> Iterator[dict[str, Any]]:
    options = {
        "seed": arguments.seed,
        "workers": recipe.workers,
        "timeout": recipe.timeout,
        "progress": not arguments.quiet,
    }
    if not arguments.scheduler:
        yield options
        return
    try:
        from distributed import Client

        client = Client(arguments.scheduler, set_as_default=False)
    except ImportError:
        raise EvoframeError("--scheduler needs Dask. Install evoframe with its extra [dask].") from None
    except ValueError as error:
        raise EvoframeError(f"{arguments.scheduler!r} is no address of a Dask scheduler: {error}") from None
    with client:
        yield options | {"executor": client}


def _keeper(folder: RunFolder) -> Any:
    return Keeper(folder.checkpoint, required=False)


def _evolve(evolution: Evolution, recipe: Recipe, folder: RunFolder, limits: dict[str, Any]) -> None:
    task, started = evolution.task, time.monotonic()
    with evolution:
        folder.write_recipe(recipe)
        aim = goal(task.maximize, task.fitness_name)
        print(f"{recipe.algorithm} on {recipe.task}, seed {evolution.seed}, {aim}", flush=True)
        try:
            evolution.evolve(**limits)
        finally:  # After Ctrl-C or an error, too, what has been found is kept.
            if evolution.population is not None:
                _report(evolution, folder, time.monotonic() - started)


def _report(evolution: Evolution, folder: RunFolder, seconds: float) -> None:
    result, network = evolution.result, evolution.result.network
    folder.write_result(result)
    print(
        f"{result.stop_reason or 'failed'}: fitness {result.fitness:.4g} with {size_of(network)}, "
        f"after {counted(result.generations, 'generation')} and {seconds:.1f} s"
        + (f"; {result.lost} evaluations were lost" if result.lost else "")
        + f"\nwrote {folder.model} and {folder.logbook}",
        flush=True,
    )


def _write_page(evolution: Evolution, recipe: Recipe, folder: RunFolder, target: float | None = None) -> None:
    """Its pictures take longer than a short run does, and than Ctrl-C may."""
    from evoframe.report import page

    result, title = evolution.result, f"{recipe.algorithm} on {recipe.task}"
    commands = recipe.commands(result.generations)
    if target is not None:  # On a noisy task, its test gives the fitness that is reported.
        commands[-1] += f" --target={target}"
    write_whole(path := folder.report, [page(result, evolution.algorithm, title, commands)])
    print(f"wrote {path}")


class _CompilingNote(event.Listener):  # type: ignore[misc]
    def __init__(self, shown: bool) -> None:
        self._shown = shown

    def on_start(self, compiling: Any) -> None:
        # Only kernels go without numba's runtime. The user's own functions may well be compiled in every run.
        if not self._shown and compiling.data["dispatcher"].targetoptions.get("_nrt") is False:
            self._shown = True
            print("Compiling kernels. Later runs reuse them, and start at once.", file=sys.stderr, flush=True)

    def on_end(self, _: Any) -> None:
        pass
