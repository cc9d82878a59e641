"""Workers' log records, on their way to the parent's loggers."""

import json
import logging
import math
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeAlias

from multiprocessing_logging import MultiProcessingHandler

# For each logger that has been set up: its level, and whether it has handlers.
LogSettings: TypeAlias = dict[str, tuple[int, bool]]


def log_settings() -> LogSettings:
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return {
        each.name: (each.level, bool(each.handlers))
        for each in loggers
        if isinstance(each, logging.Logger) and (each.level or each.handlers or each is logging.root)
    }


def deliver(pipe: Connection, seconds: float = math.inf) -> None:
    """In the parent: hand what has arrived to the loggers. A record that a kill cut short is dropped."""
    deadline = time.monotonic() + seconds
    with suppress(EOFError, OSError):
        while time.monotonic() < deadline and pipe.poll():
            record = logging.makeLogRecord(json.loads(pipe.recv_bytes()))
            if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                logger.handle(record)


class Relay(MultiProcessingHandler):  # type: ignore[misc]
    """In a worker: multiprocessing-logging's handler, with a pipe of the worker's own for a queue.

    A worker that is killed while it writes would jam the library's shared queue for good. And that queue sends
    late, so it would lose the last records before a crash, which matter most.
    """

    def __init__(self, pipe: Connection) -> None:
        logging.Handler.__init__(self)
        self.queue, self._is_closed = _Outbox(pipe), True

    def follow(self, settings: LogSettings) -> None:
        """Take the parent's levels. Handlers that it has too, since both imported a module, would write twice."""
        for name, (level, has_handlers) in settings.items():
            logger = logging.getLogger(name)
            if logger.level != level:
                logger.setLevel(level)
            if has_handlers:
                logger.handlers, logger.propagate = [], True
        if self not in logging.root.handlers:
            logging.root.addHandler(self)


class _Outbox:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def put_nowait(self, record: logging.LogRecord) -> None:
        fields = vars(record) | {"msg": record.getMessage(), "args": None}
        self._pipe.send_bytes(json.dumps(fields, default=str, skipkeys=True).encode())
