"""The trainer, and whether it can run here."""

from importlib.util import find_spec
from typing import cast

from numba import config

import evoframe as ef
from evoframe.kernels import ACTIVATIONS, activation_name, decode, write_back
from evoframe_plugins.initial import InitialTopology
from evoframe_plugins.mutation.activations import ChangeActivation
from evoframe_plugins.mutation.nodes import AddNode
from evoframe_plugins.tabular import WideStart
from evoframe_plugins.trainers.sgd import SGD

_WAY_OUT = "On the CPU, sgd has the same settings."


@ef.settings
class CudaSGD(SGD):
    """`SGD` on an NVIDIA GPU, which trains all children at once, whatever their topologies.

    It has the settings of `SGD`, and takes the same batches. It needs the extra `cuda`, and built-in activations.
    It trains in the run's own process, also where there are `workers`.
    """

    @ef.hookimpl
    def check_setup(self, algorithm: ef.Algorithm, task: ef.Task) -> None:
        super().check_setup(algorithm, task)
        if lack := what_is_lacking():
            raise ef.EvoframeError(f"cuda-sgd needs {lack} {_WAY_OUT}")
        for plugin in algorithm:
            if isinstance(plugin, InitialTopology | WideStart | AddNode):
                _require_built_in(plugin.activation)
            elif isinstance(plugin, ChangeActivation):
                for name in plugin.activations:
                    _require_built_in(name)

    @ef.hookimpl
    def train(self, offspring: ef.Genomes, context: ef.Context) -> ef.Trained:
        from evoframe_plugins.trainers.cuda.launching import train

        task, (programs, origins) = cast(ef.DataTask, context.task), decode(offspring.genes, to_train=True)
        _require_built_in(activation_name(int(programs.units["activation"].max())))  # Registered ones come last.
        seeds, stop = context.seeds(len(offspring)), self.stop if callable(self.stop) else None
        evaluations = train(programs, task, self._descent(len(task.training.rows), context.gain), seeds, stop)
        write_back(programs.weights, origins, offspring.genes)
        return ef.Trained(offspring, evaluations)


def _require_built_in(activation: str) -> None:
    if activation not in ACTIVATIONS:
        raise ef.EvoframeError(f"cuda-sgd cannot run the registered activation {activation!r}. {_WAY_OUT}")


def what_is_lacking() -> str | None:
    """The end of a sentence, or None if there is a GPU to use or numba simulates one."""
    if not config.ENABLE_CUDASIM and not find_spec("numba_cuda"):
        return "numba-cuda. Install evoframe with its extra [cuda]."
    from numba import cuda

    return None if cuda.is_available() else "an NVIDIA GPU with its driver, and finds none."
