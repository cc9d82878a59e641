"""SGD in JAX, with jit, vmap over the networks and scan over the batches.

On a CPU it runs as a script that its caller holds to one core, because XLA sizes its threads by those it may use.
Each line that it reads is the arguments of `seconds`, and it answers with the CPU seconds that the training took.
"""

import json
import os
import sys
import time
from functools import partial
from itertools import pairwise
from typing import Any

if __name__ == "__main__":
    os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np

Layers = list[tuple[jax.Array, jax.Array]]


def layered_loss(layers: Layers, _: None, X: jax.Array, y: jax.Array, axis: int) -> jax.Array:
    """The units of a layer lie along `axis`, and the rows along the other."""

    def linear(X: jax.Array, weights: jax.Array, biases: jax.Array) -> jax.Array:
        return X @ weights + biases if axis else weights.T @ X + biases[:, None]

    X = X if axis else X.T
    for layer in layers[:-1]:
        X = jax.nn.sigmoid(linear(X, *layer))
    logits = linear(X, *layers[-1])
    if logits.shape[axis] == 1:
        return jnp.mean(jax.nn.softplus(logits.ravel()) - y * logits.ravel())
    targets = jax.nn.one_hot(y, logits.shape[axis], axis=axis)
    return -jnp.mean(jnp.sum(targets * jax.nn.log_softmax(logits, axis), axis))


@partial(jax.jit, static_argnames=("batch", "loss", "setting", "unroll"))
def train(
    networks: Any,
    masks: Any,
    X: jax.Array,
    y: jax.Array,
    orders: jax.Array,
    batch: int,
    loss: Any,
    setting: int,
    unroll: int = 1,
) -> Any:
    """An epoch for each order of the rows. All networks see the same batches, which spares JAX some work."""

    def step(state: tuple[Layers, Layers], rows: jax.Array) -> tuple[tuple[Layers, Layers], None]:
        slopes = jax.vmap(jax.grad(lambda network, mask: loss(network, mask, X[rows], y[rows], setting)))(
            state[0], masks
        )
        speeds = jax.tree.map(lambda speed, slope: 0.9 * speed + slope, state[1], slopes)
        return (jax.tree.map(lambda weight, speed: weight - 0.1 * speed, state[0], speeds), speeds), None

    def epoch(state: tuple[Layers, Layers], order: jax.Array) -> tuple[tuple[Layers, Layers], None]:
        whole = len(order) - len(order) % batch
        state, _ = jax.lax.scan(step, state, order[:whole].reshape(-1, batch), unroll=unroll)
        return step(state, order[whole:]) if whole < len(order) else (state, None)

    return jax.lax.scan(epoch, (networks, jax.tree.map(jnp.zeros_like, networks)), orders)[0][0]


def random_layers(rng: np.random.Generator, shape: list[int], size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (rng.normal(0, fan_in**-0.5, (size, fan_in, fan_out)), rng.normal(0, fan_in**-0.5, (size, fan_out)))
        for fan_in, fan_out in pairwise(shape)
    ]


def seconds(shape: list[int], batch: int, epochs: int, size: int, n_rows: int, seed: int, axis: int) -> float:
    """The rows are shuffled off the clock, because JAX does that slowly on a CPU."""
    rng = np.random.default_rng(seed)
    networks = random_layers(rng, shape, size)
    X, y = rng.normal(size=(n_rows, shape[0])), np.arange(n_rows) % max(2, shape[-1])
    orders = np.array([rng.permutation(n_rows) for _ in range(epochs)])
    arguments = jax.block_until_ready(jax.tree.map(jnp.asarray, (networks, None, X, y, orders)))
    started = time.process_time()
    jax.block_until_ready(train(*arguments, batch, layered_loss, axis))
    return time.process_time() - started


if __name__ == "__main__":
    for line in sys.stdin:
        print(seconds(*json.loads(line)), flush=True)
