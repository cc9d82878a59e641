"""The GPU's kernels compile for a current architecture. That needs the extra `cuda`, and no GPU."""

import re
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from numba import config

import evoframe as ef
import evoframe_plugins as ep
from evoframe import kernels
from evoframe_plugins.trainers import updates
from evoframe_plugins.trainers.cuda.plans import plan
from evoframe_plugins.trainers.schedule import NORMALS

pytestmark = pytest.mark.skipif(
    bool(config.ENABLE_CUDASIM or not find_spec("numba_cuda")), reason="needs numba-cuda"
)
HOPPER = (9, 0)


@pytest.fixture
def ptx_of(monkeypatch):
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    # Device functions ask which GPU they are for.
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=HOPPER))
    return lambda function, *arguments, **options: cuda.compile_ptx(
        function.py_func, tuple(map(typeof, arguments)), cc=HOPPER, **options
    )[0]


@pytest.mark.parametrize("name", ["in_shared_memory", "in_device_memory"])
def test_a_kernel_is_one_function_without_local_memory(name, ptx_of):
    from evoframe_plugins.trainers.cuda import kernel

    task, descent = ef.task("spirals"), ep.SGD()._descent(820, None)
    programs = kernels.decode(ef.Evolution("neat", task).evolve(0).hall_of_fame[0].genome.genes)[0]
    plans, progress = plan(programs, task.training, descent, np.zeros(1, np.int64))
    by_block = (np.zeros((2, 2), dtype) for dtype in (np.float64, np.int32, np.float32))
    state = kernel.State(*[programs.weights] * 4, NORMALS, np.arange(1), progress, *by_block)
    ptx = ptx_of(getattr(kernel, name), plans, task.training, task.selection, descent, state, 1)
    assert re.search(r"(?s)\.target sm_90.*\.entry.*bar\.sync", ptx)
    assert not re.search(r"\bcall\b|\.local", ptx)


def test_the_shared_arithmetic_stays_in_float32(ptx_of):
    number, vector = np.float32(0), np.zeros(2, np.float32)
    for function, *arguments in (
        (kernels.activate, 1, number),
        (kernels.pull_back, 1, number, number, number),
        (updates.update_row, *[vector] * 4, 0, updates.Step(True, *[number] * 9)),
    ):
        ptx = ptx_of(kernels.for_device(function), *arguments, device=True)
        assert ".f32" in ptx
        assert ".f64" not in ptx
