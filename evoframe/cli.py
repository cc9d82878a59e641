"""The command line's arguments and errors. The commands load numba, so they are imported only to run."""

import argparse
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from evoframe.errors import EvoframeError, suggest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise EvoframeError(f"{message}. See `{self.prog} --help`.")


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="evoframe", description="Evolve neural networks, topology and weights together.")
    parser.add_argument("--version", action="version", version=f"evoframe {metadata.version('evoframe')}")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="evolve a network for a task", allow_abbrev=False)
    listing = commands.add_parser("plugins", help="list the installed algorithms, tasks and plugins")
    listing.add_argument("name", nargs="?", metavar="NAME", help="show the settings and the docstring of this one")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    run.add_argument("task", metavar="TASK", help="a name, or file.py:object")
    options = [
        run.add_argument("--algorithm", default="cheat", metavar="NAME", help="or file.py:object (default: cheat)"),
        run.add_argument("--without", **repeated, metavar="PLUGIN", help="leave a plugin out"),
        run.add_argument("--swap", **repeated, metavar="PLUGIN", help="put a plugin in the place of another"),
        run.add_argument("--add", **repeated, metavar="PLUGIN", help="add a plugin"),
        run.add_argument("--set", **repeated, metavar="PLUGIN.SETTING=VALUE", help="as in sgd.batch_size=8"),
        run.add_argument("--size", type=int, metavar="N", help="of the population"),
        run.add_argument("--seed", type=int, metavar="N", help="default: drawn, and reported"),
        run.add_argument(
            "--out", type=Path, metavar="DIR", help="for the model and logbook (default: under runs/)"
        ),
        run.add_argument("--generations", type=int, metavar="N", help="stop after this many"),
        run.add_argument("--target", type=float, metavar="FITNESS", help="stop at this fitness"),
        run.add_argument("--seconds", type=float, metavar="S", help="stop after this long"),
        run.add_argument("--workers", type=int, metavar="N", help="processes (default: threads on every core)"),
        run.add_argument("--quiet", action="store_true", help="show no progress"),
    ]
    if words and not words[0].startswith("-") and words[0] not in commands.choices:
        raise EvoframeError(f"There is no command {words[0]!r}. {suggest(words[0], commands.choices)}")
    arguments, unknown = parser.parse_known_args(words)
    if flags := [word.partition("=")[0] for word in unknown if word.startswith("-")]:
        valid = [option.option_strings[0] for option in options] if arguments.command == "run" else ["--help"]
        raise EvoframeError(f"There is no option {flags[0]}. {suggest(flags[0], valid)}")
    if unknown:
        parser.error(f"Unexpected argument {unknown[0]!r}")
    return arguments


def main(words: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 after a mistake, and 130 after Ctrl-C."""
    try:
        arguments = _parse(sys.argv[1:] if words is None else words)
        from evoframe import commands

        getattr(commands, arguments.command)(arguments)
    except (EvoframeError, OSError) as error:
        print("evoframe: error:", *str(error).split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
