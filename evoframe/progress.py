"""How a run is getting on: live in a terminal or a notebook, and elsewhere as a line now and then."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Literal

_SECONDS_BETWEEN_FRAMES = 0.25
# Lines come further apart as a run goes on, so that the log of a long one stays short.
_SECONDS_BETWEEN_LINES, _PART_BETWEEN_LINES = (1.0, 300.0), 0.1
_FIRST_TO_GO = ("evaluations", "time", "species", "hidden", "links", "left")


def is_watched() -> bool:
    """Whether output reaches a person as it comes."""
    return bool(_notebook() or (sys.stderr and sys.stderr.isatty()))


class Progress:
    """Plain lines on standard error."""

    def __init__(self) -> None:
        self._row: Any = None
        self._shown: Any = None
        self._started, self._due = time.monotonic(), -math.inf
        self._seconds_left: Callable[[], float | None] = lambda: None

    @staticmethod
    def of(wish: bool | Literal["auto"]) -> "Progress | None":
        if wish and is_watched():
            return _InNotebook() if _notebook() else _InTerminal()
        return Progress() if wish is True else None

    def update(self, row: dict[str, Any]) -> None:
        """Take the logbook's new row."""
        self._row = row
        if (now := time.monotonic()) >= self._due:
            self._shown, self._due = row, now + self._pause(now - self._started)
            self._show()

    @contextmanager
    def during(self, seconds_left: Callable[[], float | None]) -> Iterator[None]:
        """For a call of `evolve`. Its last row is always shown."""
        self._seconds_left, self._started = seconds_left, time.monotonic()
        try:
            yield
        finally:
            self._seconds_left = lambda: None
            if self._row is not self._shown or (self._row and self._is_live):
                self._shown = self._row
                self._show()

    @property
    def _is_live(self) -> bool:
        return False

    def _pause(self, elapsed: float) -> float:
        if self._is_live:
            return _SECONDS_BETWEEN_FRAMES
        return min(max(_PART_BETWEEN_LINES * elapsed, _SECONDS_BETWEEN_LINES[0]), _SECONDS_BETWEEN_LINES[1])

    def _show(self) -> None:
        print(self._line(), file=sys.stderr, flush=True)

    def _line(self, width: float = math.inf) -> str:
        row = self._row
        cells = {"generation": str(row["generation"]), "best": f"{row['best']:.4g}"}
        cells |= {name: f"{row[name]:,}" for name in ("hidden", "links", "species", "evaluations")}
        cells["time"] = _clock(time.monotonic() - self._started)
        if (left := self._seconds_left()) is not None:
            cells["left"] = _clock(left)
        for name in _FIRST_TO_GO:
            if len(_joined(cells)) > width:
                cells.pop(name, None)
        return _joined(cells)


class _InTerminal(Progress):
    """One line, drawn between generations, that fills the width. What others print so begins below it, and stays.

    Between calls of `tell` the program owns the terminal, so those get plain lines.
    """

    _live: Any = None

    @contextmanager
    def during(self, seconds_left: Callable[[], float | None]) -> Iterator[None]:
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        live = Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
        self._live = live if console.is_interactive else None
        try:
            with super().during(seconds_left):
                yield
        finally:
            self._live = None
            live.stop()

    @property
    def _is_live(self) -> bool:
        return self._live is not None

    def _show(self) -> None:
        if self._live is None:
            return super()._show()
        from rich.text import Text

        console = self._live.console
        self._live.start()
        console.show_cursor()  # A kill would leave it hidden.
        self._live.update(Text(self._line(console.width).ljust(console.width), no_wrap=True), refresh=True)


class _InNotebook(Progress):
    """One output in each cell, which is replaced. That needs no widgets."""

    _cell, _output = None, None

    @property
    def _is_live(self) -> bool:
        return True

    def _show(self) -> None:
        data, cell = {"text/plain": self._line()}, _notebook().execution_count
        if self._output is None or cell != self._cell:
            self._cell, self._output = cell, sys.modules["IPython"].display.display(data, raw=True, display_id=True)
        else:
            self._output.update(data, raw=True)


def _notebook() -> Any:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return shell if hasattr(shell, "kernel") else None


def _joined(cells: dict[str, str]) -> str:
    return "  ".join(f"{name} {text}" for name, text in cells.items())


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
