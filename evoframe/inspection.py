"""Checks of what a hook returns, before a kernel sees it."""

from typing import Any

import numpy as np

from evoframe.algorithm import name_of
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.hookspecs import Trained
from evoframe.kernels import Array
from evoframe.kernels.validation import find_fault
from evoframe.tasks.base import Task


class Inspector:
    """Each method returns the result in the form that the loop needs, or raises an error that names the plugin."""

    def __init__(self, plugin: Any, hook: str, task: Task, trusted: bool = False) -> None:
        self._source, self._task, self.trusted = f"{name_of(plugin)}.{hook}", task, trusted

    def fault(self, what: str) -> EvoframeError:
        return EvoframeError(f"{self._source} returned {what}.")

    def genomes(self, returned: Any, count: int) -> Genomes:
        if self.trusted:
            return returned
        if not isinstance(returned, Genomes) or len(returned) != count:
            raise self.fault(f"{returned!r}, not Genomes with {count} rows")
        if returned.genes[-2:] != (self._task.n_inputs, self._task.n_outputs):
            raise self.fault("genomes whose numbers of inputs and outputs are not the task's")
        genes = returned.genes
        if not (genes.nodes.flags.writeable and genes.links.flags.writeable):  # Later stages edit in place.
            returned = returned.copy()
        if fault := find_fault(returned.genes):
            raise self.fault(f"a genome that {fault}")
        return returned

    def trained(self, returned: Any, count: int) -> Trained:
        if not isinstance(returned, Trained):
            raise self.fault(f"{returned!r}, not ef.Trained(offspring, evaluations)")
        inherited = None if returned.inherited is None else self.genomes(returned.inherited, count)
        evaluations = int(self.integers(returned.evaluations, (), below=2**62))
        return Trained(self.genomes(returned.offspring, count), evaluations, inherited)

    def _as_array(self, returned: Any) -> Array:
        try:
            return np.asarray(returned)
        except ValueError:
            raise self.fault("a ragged sequence") from None

    def numbers(self, returned: Any, count: int) -> Array:
        if self.trusted:
            return returned
        array = self._as_array(returned)
        if array.shape != (count,) or array.dtype.kind not in "iuf":
            raise self.fault(f"{array.dtype} of shape {array.shape}, not {count} numbers")
        if np.count_nonzero(np.isnan(array)):
            raise self.fault("NaN")
        return array.astype(np.float64)

    def integers(self, returned: Any, shape: tuple[int, ...] | None, below: int = 2**31, lowest: int = 0) -> Array:
        """Whole numbers from `lowest` up to `below`, in this shape, or flat and of any length."""
        if self.trusted:
            return returned
        array = self._as_array(returned)
        fits = array.ndim == 1 if shape is None else array.shape == shape
        if not fits or (array.size and array.dtype.kind not in "iu"):
            wanted = "a flat array of integers" if shape is None else f"integers of shape {shape}"
            raise self.fault(f"{array.dtype} of shape {array.shape}, not {wanted}")
        array = array.astype(np.int64, order="C")
        # On a small array, `argmin` takes less time than `min`.
        if array.size and not lowest <= array.item(array.argmin()) <= array.item(array.argmax()) < below:
            raise self.fault(f"numbers from {array.min()} to {array.max()}, not from {lowest} to {below - 1}")
        return array
