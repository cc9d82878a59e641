"""`evoframe compare`."""

import re
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from evoframe.comparing.curves import as_png
from evoframe.comparing.running import compare
from evoframe.comparing.terms import Budget
from evoframe.errors import EvoframeError
from evoframe.files import write_whole
from evoframe.plugin_settings import Between, Count, checked


def run_command(arguments: Namespace, load: Callable[[str], Any]) -> None:
    """`load` gives what a word of the command line stands for."""
    budget = asdict(Budget(arguments.evaluations, arguments.generations, arguments.seconds, arguments.target))
    first = checked("--first-seed", arguments.first_seed, Annotated[int, Between(0)])
    seeds, words = range(first, first + checked("--seeds", arguments.seeds, Count)), arguments.algorithms
    if twice := [word for word in words if words.count(word) > 1]:
        raise EvoframeError(f"{twice[0]} is given twice.")
    # Neither the algorithms nor the seeds are in the name, so that a command with more of them finds the folder.
    given = (f"{name}={value:.15g}" for name, value in budget.items() if value is not None)
    name = "-".join(["compare", re.sub(r"\W+", "-", Path(arguments.task).name), *given])
    folder = arguments.out or Path("runs", name)
    task, algorithms = load(arguments.task), {word: load(word) for word in words}
    options = {"workers": arguments.workers, "out": folder, "progress": not arguments.quiet}
    try:
        comparison = compare(task, algorithms, seeds, **budget, **options)
    except KeyboardInterrupt:
        print(f"The finished runs are stored in {folder}. Give the same command to go on.")
        raise
    print(comparison, flush=True)
    comparison.to_csv(table := folder / "runs.csv")
    write_whole(picture := folder / "curves.png", [as_png(comparison.plot)])
    print(f"\nwrote {table} and {picture}")
