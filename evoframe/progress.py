"""How a run is getting on: live in a terminal or a notebook, and elsewhere as a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from rich.table import Table

_SECONDS_BETWEEN_FRAMES = 0.25
# Lines come further apart as a run goes on, so that the log of a long one stays short.
_SECONDS_BETWEEN_LINES, _PART_BETWEEN_LINES = (1.0, 300.0), 0.1


class Progress:
    """Plain lines on standard error."""

    def __init__(self) -> None:
        self._row: Any = None
        self._shown: Any = None
        self._started = self._due = time.monotonic()
        self._seconds_left: Callable[[], float | None] = lambda: None

    @staticmethod
    def of(wish: bool | Literal["auto"]) -> "Progress | None":
        if wish and hasattr("IPython" in sys.modules and sys.modules["IPython"].get_ipython(), "kernel"):
            return _InNotebook()
        if wish and sys.stderr and sys.stderr.isatty():
            return _InTerminal()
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
            self._finish()

    def _pause(self, elapsed: float) -> float:
        return min(max(_PART_BETWEEN_LINES * elapsed, _SECONDS_BETWEEN_LINES[0]), _SECONDS_BETWEEN_LINES[1])

    def _show(self) -> None:
        print("  ".join(f"{name} {text}" for name, text in self._cells().items()), file=sys.stderr, flush=True)

    def _finish(self) -> None:
        if self._row is not self._shown:
            self._shown = self._row
            self._show()

    def _cells(self) -> dict[str, str]:
        row, left, cells = self._row, self._seconds_left(), {}
        if row:
            cells = {"generation": str(row["generation"]), "best": f"{row['best']:.4g}"}
            cells |= {name: f"{row[name]:,}" for name in ("hidden", "links", "species", "evaluations")}
        cells["time"] = _clock(time.monotonic() - self._started)
        return cells if left is None else cells | {"left": _clock(left)}

    def _table(self) -> "Table":
        from rich.table import Column, Table

        cells = self._cells()
        columns = (Column(name, justify="right", min_width=9 * (name == "best")) for name in cells)
        table = Table(*columns, box=None, pad_edge=False)
        table.add_row(*cells.values())
        return table


class _InTerminal(Progress):
    """Between calls of `tell` the program owns the terminal, so those get plain lines."""

    _is_live = False

    @contextmanager
    def during(self, seconds_left: Callable[[], float | None]) -> Iterator[None]:
        from rich.console import Console
        from rich.live import Live

        if not (console := Console(stderr=True, soft_wrap=True)).is_interactive:
            with super().during(seconds_left):
                yield
            return
        live = Live(
            get_renderable=self._table,
            console=console,
            refresh_per_second=1 / _SECONDS_BETWEEN_FRAMES,
            redirect_stdout=bool(sys.stdout and sys.stdout.isatty()),  # Or what is piped would end up here.
        )
        self._is_live = True
        try:
            with live, super().during(seconds_left):
                console.show_cursor()  # A kill would leave it hidden.
                yield
        finally:
            self._is_live = False

    def _show(self) -> None:
        if not self._is_live:
            super()._show()


class _InNotebook(Progress):
    """One output that is replaced, which needs no widgets."""

    _output: Any = None

    def _pause(self, elapsed: float) -> float:
        return _SECONDS_BETWEEN_FRAMES

    def _show(self) -> None:
        if self._output is None:
            self._output = sys.modules["IPython"].display.display(self._table(), display_id=True)
        else:
            self._output.update(self._table())

    def _finish(self) -> None:
        if self._row:
            self._show()
        self._output = None  # The next call may be in another cell.


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e10))))
