"""Ctrl-C and SIGTERM, as exceptions that wait while a generation is recorded or a checkpoint written."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

# An observer may take any time, so an interruption waits no longer than this.
_LONGEST_WAIT = 0.2
# Shells and schedulers often send one twice, and the second must not stop the saving that follows the first.
_ECHO_SECONDS = 0.5


class Interruptions:
    """`with interruptions:` holds them back. A second one is not held back."""

    def __init__(self, sigterm: bool) -> None:
        self._numbers = [signal.SIGINT, signal.SIGTERM] if sigterm else [signal.SIGINT]
        self._depth, self._deaf_until = 0, 0.0
        self._raised: Callable[[], BaseException] | None = None
        self._pending: tuple[BaseException, threading.Timer] | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """The program's own handlers are left in charge. Only the main thread can have any."""
        defaults = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
        is_main = threading.current_thread() is threading.main_thread()
        taken = [number for number in self._numbers if is_main and signal.getsignal(number) is defaults[number]]
        handler: Any = self._on_signal
        self._deaf_until, self._raised = 0.0, None
        try:
            for number in taken:
                signal.signal(number, handler)
            yield
        finally:
            for number in taken:
                if signal.getsignal(number) is handler:
                    signal.signal(number, defaults[number])  # type: ignore[arg-type]

    def raise_any_swallowed(self) -> None:
        """Python drops an exception that is raised inside a finalizer, and users' code may catch anything."""
        if self._raised:
            raise self._raised()

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._pending and not self._depth:
            self._raise_pending()

    def _on_signal(self, number: int, _: object) -> None:
        if time.monotonic() < self._deaf_until:
            return
        if self._pending:
            self._raise_pending()
        self._raised = KeyboardInterrupt if number == signal.SIGINT else partial(SystemExit, 128 + number)
        interruption = self._raised()
        if not self._depth:
            self._deaf_until = time.monotonic() + _ECHO_SECONDS
            raise interruption
        self._pending = interruption, threading.Timer(_LONGEST_WAIT, _signal_main_thread, [number])
        self._pending[1].start()

    def _raise_pending(self) -> None:
        assert self._pending
        (interruption, timer), self._pending = self._pending, None
        self._deaf_until = time.monotonic() + _ECHO_SECONDS
        timer.cancel()
        raise interruption


def _signal_main_thread(number: int) -> None:
    if hasattr(signal, "pthread_kill"):  # Unlike the other way, this wakes a thread that sleeps.
        signal.pthread_kill(threading.main_thread().ident or 0, number)
    else:
        signal.raise_signal(number)
