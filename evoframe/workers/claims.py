"""Workers that all hold the same items settle among themselves who does which, with no word to the parent."""

import multiprocessing
from collections.abc import Callable, Iterator
from multiprocessing.sharedctypes import RawArray

MOST_CLAIMS = 4096
_SECONDS_FOR_A_CLAIM = 1


class Claims:
    """For each item, the number of the job that has taken it, in shared memory."""

    def __init__(self) -> None:
        self._owners, self._lock = RawArray("q", MOST_CLAIMS), multiprocessing.get_context("spawn").Lock()
        self._count = 0

    def clear(self, count: int) -> None:
        self._owners[:count], self._count = [0] * count, count

    @property
    def any_free(self) -> bool:
        return not all(self._owners[: self._count])

    def take(self, job: int, count: int, has_room: Callable[[], bool]) -> Iterator[int]:
        """Each item that is free when it is asked for. A job that runs again first gets those that it had."""
        for index in range(count):
            if not self._owners[index] and has_room():
                with self._lock:
                    self._owners[index] = self._owners[index] or job
            if self._owners[index] == job:
                yield index

    def unlock(self) -> None:
        """A worker that has died may hold the lock."""
        self._lock.acquire(timeout=_SECONDS_FOR_A_CLAIM)
        self._lock.release()
