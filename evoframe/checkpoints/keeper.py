"""When a run saves itself."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evoframe.errors import EvoframeError
from evoframe.files import remove_drafts

_logger = logging.getLogger("evoframe")

_LEAST_SECONDS_BETWEEN = 2.0
# The wait is at least this many times what the last save took, so a large run or a slow disk saves less often.
_WAIT_FOR_COST = 100


class Keeper:
    """Unless it is `required`, a run whose plugins' states cannot be stored goes on without checkpoints."""

    def __init__(self, path: Path, required: bool = True) -> None:
        self.is_behind, self._path, self._required = False, path.absolute(), required
        self._due_at, self._warned = 0.0, ""

    @staticmethod
    def of(checkpoint: Any, resumed_from: Any = None) -> "Keeper | None":
        if checkpoint is None or isinstance(checkpoint, Keeper):
            return checkpoint
        if not isinstance(checkpoint, str | os.PathLike):
            raise EvoframeError(f"checkpoint must be the path of a file, not {checkpoint!r}.")
        path = Path(checkpoint)
        if path.is_dir():
            raise EvoframeError(f"checkpoint must be the path of a file, and {path} is a folder.")
        if path.exists() and path.stat().st_size and not (resumed_from and path.samefile(resumed_from)):
            raise EvoframeError(
                f"{path} exists already. Go on from it with ef.Evolution.resume(path, algorithm, task, "
                "checkpoint=path), or delete it to start again."
            )
        return Keeper(path)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def keep(self, save: Callable[[Path], None]) -> None:
        """Once there is a checkpoint, a full disk must not end the run, which is worth more than that."""
        started = time.monotonic()
        if not self._due_at:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            remove_drafts(self._path)
        try:
            save(self._path)
        except (OSError, EvoframeError) as error:
            is_fatal = self._required if isinstance(error, EvoframeError) else not self._path.exists()
            if is_fatal:
                raise
            if str(error) != self._warned:
                _logger.warning("No checkpoint was written, and the last one stays. %s", error)
            self._warned = str(error)
        else:
            self.is_behind, self._warned = False, ""
        self._due_at = time.monotonic() + max(_LEAST_SECONDS_BETWEEN, _WAIT_FOR_COST * (time.monotonic() - started))
