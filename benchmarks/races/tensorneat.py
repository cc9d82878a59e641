"""TensorNEAT's JAX version on the CPU, with its defaults and the sigmoid output of its own XOR example.

Its time is that of all XLA's threads. Start the benchmark under `taskset -c 0` to give it only one.
"""

import time
from collections.abc import Callable
from functools import cache

import jax
import numpy as np
from tensorneat.algorithm.neat import NEAT
from tensorneat.common import ACT, State
from tensorneat.genome import DefaultGenome
from tensorneat.pipeline import Pipeline
from tensorneat.problem.func_fit import XOR

from races.search import Run

NAME = "TensorNEAT"


def evolve(size: int, generations: int, seed: int) -> Run:
    with jax.default_device(jax.devices("cpu")[0]):
        start, step, compiling = _compiled(size)
        started = time.process_time()
        state = start(seed)
        for _ in range(generations):
            state, _, _ = step(state)
        jax.block_until_ready(state)
        seconds = time.process_time() - started
    nodes, links = (np.isfinite(genes[:, :, 0]).sum() / size for genes in (state.pop_nodes, state.pop_conns))
    return Run(seconds, size, float(nodes) - 3, float(links), compiling)


@cache
def _compiled(size: int) -> tuple[Callable, Callable, float]:
    """The step that its `Pipeline` runs, without the report that follows each."""
    started = time.process_time()
    # It pays for all the room in a genome. These runs do not need the default 50 nodes and 100 links.
    genome = DefaultGenome(num_inputs=2, num_outputs=1, max_nodes=16, max_conns=24, output_transform=ACT.sigmoid)
    algorithm = NEAT(genome, pop_size=size)
    start = jax.jit(lambda seed: algorithm.setup(State(randkey=jax.random.PRNGKey(seed))))
    step = jax.jit(Pipeline(algorithm, XOR()).step).lower(start(0)).compile()
    return start, step, time.process_time() - started
