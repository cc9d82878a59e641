"""The folder that `evoframe run` writes, and that `evoframe resume` goes on from."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated

from filelock import FileLock, Timeout

from evoframe.adjusting import Adjustment
from evoframe.checkpoints.file import checked_version, refusing
from evoframe.errors import EvoframeError
from evoframe.files import write_csv, write_whole
from evoframe.plugin_settings import Between, Count, Positive, settings
from evoframe.records import SPECIES_SIZES, Result

FORMAT, VERSION = "evoframe-run", 2


@settings
class Leg:
    """A command that began the run or changed its course, after this generation, without its limits and folder."""

    generation: Annotated[int, Between(0)]
    words: tuple[str, ...]


@settings
class Recipe:
    """How to make a run's task and algorithm again: the command line's words, and the folder that they were for."""

    task: str
    algorithm: str
    directory: str
    adjustments: tuple[Adjustment, ...] = ()
    workers: Count | None = None
    timeout: Positive | None = None
    legs: tuple[Leg, ...] = ()  # none, if the run's history is not known

    def commands(self, generations: int) -> list[str]:
        """Those that repeat the run up to this generation, which seconds and Ctrl-C could not."""
        ends, commands = [*(leg.generation for leg in self.legs[1:]), generations], list[str]()
        for leg, end in zip(self.legs, ends, strict=False):
            words = ["resume", "again", *leg.words] if commands else ["run", *leg.words, "--out", "again"]
            commands.append(shlex.join(["evoframe", *words, "--generations", str(end - leg.generation)]))
        return commands


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model, self.logbook = path / "model.json", path / "logbook.csv"
        self.checkpoint, self._recipe = path / "checkpoint.jsonl", path / "run.json"

    @property
    def report(self) -> Path:
        """A page that somebody else put there is left alone."""
        page = self.path / "report.html"
        is_foreign = page.exists() and b'<meta name="generator" content="evoframe">' not in page.read_bytes()
        return self.path / "evoframe-report.html" if is_foreign else page

    @classmethod
    def claim(cls, path: Path) -> "RunFolder":
        """Reserve a folder by creating its logbook, which only one run can do."""
        folder = cls(path)
        path.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            if not any(file.exists() for file in (folder.model, folder.checkpoint, folder._recipe)):
                folder.logbook.touch(exist_ok=False)
                return folder
        raise EvoframeError(
            f"{path} holds another run already. Go on with it by `evoframe resume`, or choose another --out."
        )

    @classmethod
    def claim_new(cls, stem: Path) -> "RunFolder":
        for attempt in count(1):
            with suppress(EvoframeError):
                folder = cls.claim(stem if attempt == 1 else stem.with_name(f"{stem.name}-{attempt}"))
                break
        return folder

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Two commands would overwrite each other's work. The lock ends with its process, however that ends."""
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise EvoframeError(f"{self.path} is in use by a run that has not ended.") from None
        try:
            yield
        finally:
            lock.release()

    def release(self) -> None:
        """For a run that never got going, so that its command can be mended and given again."""
        for file in (self.checkpoint, self._recipe, self.logbook):
            file.unlink(missing_ok=True)

    def write_recipe(self, recipe: Recipe) -> None:
        text = json.dumps({"format": FORMAT, "version": VERSION, **asdict(recipe)}, indent=1)
        write_whole(self._recipe, [text.encode(), b"\n"])

    def read_recipe(self) -> Recipe:
        for file in (self.checkpoint, self._recipe):
            if not file.is_file():
                raise EvoframeError(f"{self.path} is no folder of `evoframe run`: it has no {file.name}.")
        with refusing(self._recipe):
            fields = json.loads(self._recipe.read_bytes())
            if fields.pop("format", None) != FORMAT:
                raise EvoframeError(f'it lacks "format": "{FORMAT}".')
            version = checked_version(fields.pop("version"), VERSION)
            fields["adjustments"] = [Adjustment(**each) for each in fields["adjustments"]]
            fields["legs"] = [Leg(**each) for each in fields["legs"]] if version > 1 else ()
            return Recipe(**fields)

    def write_result(self, result: Result) -> None:
        result.network.save(self.model)
        write_csv(
            self.logbook, [{name: row[name] for name in row if name != SPECIES_SIZES} for row in result.logbook]
        )
        self.report.unlink(missing_ok=True)  # It would show an earlier network.
