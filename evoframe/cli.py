"""The command line's arguments and errors. The commands load numba, so they are imported only to run."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from evoframe.errors import EvoframeError, suggest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise EvoframeError(f"{message}. See `{self.prog} --help`.")


def _add_run_options(command: argparse.ArgumentParser, default_seed: str) -> list[argparse.Action]:
    add = command.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    return [
        add("--without", **repeated, metavar="PLUGIN", help="leave a plugin out"),
        add("--swap", **repeated, metavar="PLUGIN", help="put a plugin in the place of another"),
        add("--add", **repeated, metavar="PLUGIN", help="add a plugin"),
        add("--set", **repeated, metavar="PLUGIN.SETTING=VALUE", help="as in sgd.batch_size=8"),
        add("--size", type=int, metavar="N", help="of the population"),
        add("--seed", type=int, metavar="N", help=f"default: {default_seed}"),
        add("--generations", type=int, metavar="N", help="stop after this many"),
        add("--target", type=float, metavar="FITNESS", help="stop at this fitness"),
        add("--seconds", type=float, metavar="S", help="stop after this long"),
        add("--workers", type=int, metavar="N", help="processes (default: threads on every core)"),
        add("--timeout", type=float, metavar="S", help="for one evaluation of Python code, or inf"),
        add("--scheduler", metavar="ADDRESS", help="of a Dask cluster that does the work, as in tcp://host:8786"),
        add("--quiet", action="store_true", help="show no progress"),
    ]


def _add_compare_options(command: argparse.ArgumentParser) -> list[argparse.Action]:
    add = command.add_argument
    add("task", metavar="TASK", help="a name, or file.py:object")
    add("algorithms", nargs="+", metavar="ALGORITHM", help="names, or file.py:object")
    return [
        add("--seeds", type=int, default=20, metavar="N", help="runs of each algorithm (default: 20)"),
        add("--first-seed", type=int, default=0, metavar="N", help="default: 0"),
        add("--evaluations", type=int, metavar="N", help="for each run, with those inside trainers"),
        add("--generations", type=int, metavar="N", help="for each run"),
        add("--seconds", type=float, metavar="S", help="for each run"),
        add("--target", type=float, metavar="FITNESS", help="at which a run succeeds"),
        add("--workers", type=int, metavar="N", help="runs at once (default: one for each core)"),
        add("--out", type=Path, metavar="DIR", help="to store runs in, and go on from (default: under runs/)"),
        add("--quiet", action="store_true", help="show no progress"),
    ]


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="evoframe", description="Evolve neural networks, topology and weights together.")
    parser.add_argument("--version", action="version", version=f"evoframe {metadata.version('evoframe')}")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="evolve a network for a task", allow_abbrev=False)
    resume = commands.add_parser("resume", help="go on with a run from its folder", allow_abbrev=False)
    compare = commands.add_parser("compare", help="compare algorithms over many seeds", allow_abbrev=False)
    listing = commands.add_parser("plugins", help="list the installed algorithms, tasks and plugins")
    run.add_argument("task", metavar="TASK", help="a name, or file.py:object")
    resume.add_argument("folder", type=Path, metavar="DIR", help="as `evoframe run` wrote it")
    listing.add_argument("name", nargs="?", metavar="NAME", help="show the settings and the docstring of this one")
    options = {
        "run": [
            run.add_argument(
                "--algorithm", default="cheat", metavar="NAME", help="or file.py:object (default: cheat)"
            ),
            run.add_argument(
                "--out", type=Path, metavar="DIR", help="for its files and a report (default: runs/...)"
            ),
            *_add_run_options(run, "drawn, and reported"),
        ],
        "resume": [
            resume.add_argument("--task", metavar="TASK", help="another of the same shape, or one that has moved"),
            resume.add_argument("--algorithm", metavar="NAME", help="another, without the earlier changes"),
            *_add_run_options(resume, "the run's own"),
        ],
        "compare": _add_compare_options(compare),
    }
    if words and not words[0].startswith("-") and words[0] not in commands.choices:
        raise EvoframeError(f"There is no command {words[0]!r}. {suggest(words[0], commands.choices)}")
    arguments, unknown = parser.parse_known_args(words)
    if flags := [word.partition("=")[0] for word in unknown if word.startswith("-")]:
        valid = [option.option_strings[0] for option in options.get(arguments.command, ())] or ["--help"]
        raise EvoframeError(f"There is no option {flags[0]}. {suggest(flags[0], valid)}")
    if unknown:
        parser.error(f"Unexpected argument {unknown[0]!r}")
    return arguments


def _import_commands(own_process: bool) -> Any:
    """numba makes many objects that live to the end. A short run would spend long on seeking garbage there."""
    if own_process:
        gc.disable()
    from evoframe import commands

    if own_process:
        gc.freeze()
        gc.enable()
    return commands


def main(words: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 after a mistake, and 130 after Ctrl-C."""
    try:
        arguments = _parse(sys.argv[1:] if words is None else words)
        commands = _import_commands(own_process=words is None)
        with commands.noting_compilation(quiet=getattr(arguments, "quiet", False)):
            getattr(commands, arguments.command)(arguments)
    except (EvoframeError, OSError) as error:
        print("evoframe: error:", *str(error).split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
