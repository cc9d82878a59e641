"""The device's memory, and launches that are short enough for Ctrl-C."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba import config, cuda

import evoframe as ef
from evoframe.kernels import WIDTH, Array, Programs, Table, pause
from evoframe_plugins.trainers.cuda import kernel
from evoframe_plugins.trainers.cuda.plans import HEADER, Plans, for_kernels, plan
from evoframe_plugins.trainers.schedule import NORMALS, Descent
from evoframe_plugins.trainers.stopping import PATIENCE

StopFunction = Callable[[Sequence[float]], bool] | None

# In floats: what every GPU gives a block without being asked for more. A launch gives all its blocks the most that
# any needs, so small children go apart from larger ones, and more of them run at once.
SHARED_SIZES = (2048, 48 * 256 - HEADER)
# The first launch is bounded in multiply-adds and updates. Later ones go by the time that the last one took.
_SECONDS_A_LAUNCH, _FIRST_WORK, _FIRST_WORK_OF_A_BLOCK, _FIRST_UPDATES = 0.1, 1e10, 1e8, 1000
_MOST_WARPS, _FEW_BLOCKS = 8, 512

_tables: WeakKeyDictionary[ef.DataTask, tuple[Table, Table]] = WeakKeyDictionary()


def train(programs: Programs, task: ef.DataTask, descent: Descent, seeds: Array, stop: StopFunction) -> int:
    """Train the programs in place. Returns the number of evaluations."""
    plans, progress = plan(programs, task.training, descent, seeds)
    with _simulating(), _naming_what_to_reduce(task, programs):
        if task not in _tables:
            _tables[task] = _on_device((task.training, task.selection), {})
        vectors = programs.weights, programs.weights.copy(), *np.zeros((2, len(programs.weights)), np.float32)
        on_device, lasting = _on_device((plans, (*vectors, NORMALS)), {})
        n_rows = len(task.training.rows)
        n_shuffled = n_rows * (descent.batch_size < n_rows)
        for children, n_shared, n_own in _waves(plans.children["room"], n_shuffled):
            count = len(children)
            by_block = _on_device((children, progress[children], np.zeros((count, descent.n_kept_readings))), {})
            by_block += (
                cuda.device_array((count, n_shuffled), np.int32),
                cuda.device_array((count, n_own), np.float32),
            )
            state = kernel.State._make(lasting + by_block)
            launch = _launcher(plans, children, n_shared, (on_device, *_tables[task], descent, state))
            work = (plans.children["n_terms"][children] + task.n_inputs) * _rows_an_update(task, descent)
            progress[children] = _until_finished(launch, state.progress, work, stop)
            del by_block, state, launch  # The next wave needs their memory.
        programs.weights[:] = lasting[descent.rule.kind == PATIENCE].copy_to_host()
    return int(progress["evaluations"].sum())


def _rows_an_update(task: ef.DataTask, descent: Descent) -> int:
    held_out = len(task.selection.rows) // descent.rule.period if descent.rule.kind == PATIENCE else 0
    return max(WIDTH, min(descent.batch_size, len(task.training.rows))) + held_out


def _on_device(value: Any, copies: dict[int, Any]) -> Any:
    """Tuples of arrays, with each array copied once."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)([_on_device(each, copies) for each in value])
    if isinstance(value, np.ndarray) and id(value) not in copies:
        copies[id(value)] = cuda.to_device(value.view(for_kernels(value.dtype)))
    return copies[id(value)] if isinstance(value, np.ndarray) else value


def _waves(rooms: Array, n_shuffled: int) -> Iterator[tuple[Array, int, int]]:
    """Children that are launched together, with the floats that each gets in shared memory and in the device's."""
    tiers = np.searchsorted(SHARED_SIZES, rooms)
    for tier in np.unique(tiers):
        children = np.flatnonzero(tiers == tier)
        room, is_shared = int(rooms[children].max()), tier < len(SHARED_SIZES)
        each = 4 * (n_shuffled + room * (not is_shared)) + 1
        count = int(max(1, min(len(children), _spare_bytes() / each)))
        for first in range(0, len(children), count):
            yield children[first : first + count], room * is_shared, room * (not is_shared)


def _spare_bytes() -> float:
    return cuda.current_context().get_memory_info().free / 2


def _launcher(plans: Plans, children: Array, n_shared: int, arguments: tuple[Any, ...]) -> Callable[[int], None]:
    # Many blocks fill the GPU by themselves. Few must spread their own work.
    terms_a_warp = WIDTH if len(children) <= _FEW_BLOCKS else 4 * WIDTH
    n_warps = int(np.clip(plans.children["n_terms"][children].mean() // terms_a_warp, 1, _MOST_WARPS))
    function = kernel.in_shared_memory if n_shared else kernel.in_device_memory
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Grid size")  # numba's advice on small populations
        configured = function[len(children), (WIDTH, n_warps), 0, 4 * (HEADER + int(n_shared))]
    return lambda n_updates: configured(*arguments, n_updates)


def _until_finished(launch: Callable[[int], None], on_device: Any, work: Array, stop: StopFunction) -> Array:
    """Returns the progress that is `on_device`. `work` is that of each child's update."""
    n_updates = int(np.clip(min(_FIRST_WORK / work.sum(), _FIRST_WORK_OF_A_BLOCK / work.max()), 1, _FIRST_UPDATES))
    made, errors = np.zeros(len(work), np.int64), [list[float]() for _ in work]
    while True:
        started = time.perf_counter()
        launch(n_updates)
        progress, seconds = on_device.copy_to_host(), time.perf_counter() - started
        if progress["finished"].all():
            return progress
        pause()
        most, made = max(1, (progress["n_updates"] - made).max()), progress["n_updates"]
        n_updates = int(np.clip(most * _SECONDS_A_LAUNCH / seconds, 1, 4 * n_updates))
        if stop:
            for now, so_far in zip(progress, errors, strict=True):
                if now["n_readings"] > len(so_far):
                    so_far.append(float(now["error"]))
                    now["converged"] = bool(stop(so_far))
            on_device.copy_to_device(progress)


@contextmanager
def _naming_what_to_reduce(task: ef.DataTask, programs: Programs) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if "OUT_OF_MEMORY" not in str(error):  # The class depends on the release of numba-cuda.
            raise
        data = task.training.inputs.nbytes + task.training.targets.nbytes
        raise ef.EvoframeError(
            f"The GPU has too little free memory for {data / 1e6:,.0f} MB of data and {len(programs.spans):,} "
            f"children with {len(programs.weights):,} weights in all. Reduce the rows or columns, the "
            "population's size or the networks, or end other programs on that GPU."
        ) from error


@contextmanager
def _simulating() -> Iterator[None]:
    """The simulator's threads wait for the interpreter at each barrier, and its numbers warn when they wrap."""
    if not config.ENABLE_CUDASIM:
        yield
        return
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            yield
    finally:
        sys.setswitchinterval(interval)
