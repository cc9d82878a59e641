"""A line now and then on standard error."""

import sys
import time
from typing import Any

_SECONDS_BETWEEN_LINES = 1.0


class Progress:
    def __init__(self) -> None:
        self._shown: Any = None
        self._shown_at = 0.0

    def show(self, row: dict[str, Any], final: bool = False) -> None:
        """Print a row of the logbook, unless one was printed just now and more are to come."""
        due = self._shown is None or time.monotonic() - self._shown_at >= _SECONDS_BETWEEN_LINES
        if row is not self._shown and (due or final):
            self._shown, self._shown_at = row, time.monotonic()
            print(
                f"generation {row['generation']:<5} best {row['best']:<10.4g} hidden {row['hidden']:<4} "
                f"links {row['links']:<5} species {row['species']:<3} evaluations {row['evaluations']:,}",
                file=sys.stderr,
                flush=True,
            )
