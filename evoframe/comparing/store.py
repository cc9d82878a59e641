"""The file in which a comparison keeps its runs: lines of JSON, which are only ever added to."""

import json
import math
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from evoframe.checkpoints.file import as_line, checked_version, refusing
from evoframe.comparing.terms import Budget, Run, Terms
from evoframe.errors import EvoframeError
from evoframe.files import write_whole
from evoframe.plugin_settings import checked

FORMAT, VERSION = "evoframe-comparison", 1
FILE_NAME = "comparison.jsonl"
_MOST_DIFFERENCES = 4


class Store:
    """The runs in a folder. Nothing is written before the first has finished, so a mistake leaves no trace."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.terms: Terms | None = None
        self.runs: dict[tuple[str, int], Run] = {}
        self._task: list[str] | None = None
        self._algorithms: dict[str, list[str] | None] = {}
        self._unwritten: dict[str, bytes] = {}  # the line of each new algorithm
        self._start: list[bytes] | None = None  # what to write anew before adding to it
        if self.path.exists():
            with refusing(self.path):
                self._read()

    def admit(self, terms: Terms, task: list[str], algorithms: dict[str, list[str]]) -> None:
        """Refuse a comparison that the stored runs are no part of."""
        if self.terms is None:
            self._start = [as_line({"format": FORMAT, "version": VERSION, **asdict(terms), "identity": task})]
        else:
            self._require_same("task", self._task, task)
            self._require_same("budget or target", _lines(self.terms.budget), _lines(terms.budget))
        for label, identity in algorithms.items():
            if label in self._algorithms:
                what = f"algorithm labelled {label!r}"
                self._require_same(what, self._algorithms[label], identity, "label, or another folder")
            else:
                self._unwritten[label] = as_line({"algorithm": label, "identity": identity})

    def add(self, run: Run) -> None:
        if self._start:
            write_whole(self.path, self._start)
            self._start = None
        curve = [(evaluations, _as_json(fitness)) for evaluations, fitness in run.curve]
        line = as_line(vars(run) | {"fitness": _as_json(run.fitness), "curve": curve})
        with self.path.open("ab") as file:
            file.write(self._unwritten.pop(run.algorithm, b"") + line)
            file.flush()
            os.fsync(file.fileno())

    def _require_same(self, what: str, stored: list[str] | None, now: list[str], way_out: str = "folder") -> None:
        if stored is None or stored == now:
            return
        then, since = (
            ", ".join([line for line in one if line not in other][:_MOST_DIFFERENCES]) or "nothing"
            for one, other in ((stored, now), (now, stored))
        )
        difference = f"it had {then} where this has {since}"
        if set(stored) == set(now):
            difference = "its plugins stood in another order"
        raise EvoframeError(f"{self.path} holds runs of another {what}: {difference}. Choose another {way_out}.")

    def _read(self) -> None:
        lines = self.path.read_bytes().splitlines(keepends=True)
        if not lines or f'"{FORMAT}"'.encode() not in lines[0]:
            raise EvoframeError(f'its first line lacks "format":"{FORMAT}".')
        header = json.loads(lines[0])
        checked_version(header["version"], VERSION)
        header["budget"] = Budget(**header["budget"])
        self.terms, self._task = Terms(*(header[field.name] for field in fields(Terms))), _identity(header)
        for number, line in enumerate(lines[1:], 2):
            try:
                if line.strip():
                    self._take(json.loads(line))
            except (LookupError, TypeError, ValueError) as error:
                if line.endswith(b"\n"):
                    raise EvoframeError(f"line {number} is damaged ({error!r:.200}). Mend or delete it.") from None
                self._start = lines[:-1]  # A kill cut it short.
        if self._start is None and not lines[-1].endswith(b"\n"):
            self._start = [*lines, b"\n"]

    def _take(self, entry: dict[str, Any]) -> None:
        if "identity" in entry:
            self._algorithms[entry["algorithm"]] = _identity(entry)
            return
        curve, fitness = entry.pop("curve"), entry.pop("fitness")
        kinds = {field.name: field.type for field in fields(Run)}
        run = Run(
            **{name: checked(name, value, kinds[name]) for name, value in entry.items()},
            fitness=None if fitness is None else float(fitness),
            curve=tuple((int(evaluations), float(best)) for evaluations, best in curve),
        )
        if run.algorithm not in self._algorithms:
            raise EvoframeError(f"no line before it describes {run.algorithm}")
        self.runs.setdefault((run.algorithm, run.seed), run)


def _lines(budget: Budget) -> list[str]:
    return [f"{name}={value}" for name, value in asdict(budget).items()]


def _identity(entry: dict[str, Any]) -> list[str] | None:
    lines = checked("identity", entry["identity"], tuple[str, ...] | None)
    return None if lines is None else list(lines)


def _as_json(number: float | None) -> float | str | None:
    """JSON has no infinity."""
    return number if number is None or math.isfinite(number) else str(number)
