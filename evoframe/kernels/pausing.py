"""Ctrl-C cannot stop a kernel, and reaches only the main thread. So long work is cut into calls, with pauses."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

# In multiply-adds: some hundredths of a second.
WORK_BETWEEN_PAUSES = 200_000_000


class _ThisThread(threading.local):
    cancelled: threading.Event | None = None


_thread = _ThisThread()


def pause() -> None:
    """Call this between the kernel calls of a long job. It ends the job if the run has been interrupted."""
    if _thread.cancelled is not None and _thread.cancelled.is_set():
        raise CancelledError


def until(cancelled: threading.Event, function: Callable[[Any], Any], item: Any) -> Any:
    """`function(item)`, whose pauses watch this event."""
    _thread.cancelled = cancelled
    try:
        pause()
        return function(item)
    finally:
        _thread.cancelled = None
