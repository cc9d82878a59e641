"""A JAX optimiser as a trainer: evoframe gives the gradient, and Optax the step. Needs `pip install optax`."""

import functools

import jax
import numpy as np
import optax

import evoframe as ef
import evoframe_plugins as ep

# JAX compiles for each length of vector, and children differ. Padding to a multiple keeps the lengths few.
PADDING = 64


@functools.cache
def compiled(name: str, learning_rate: float):
    optimizer = getattr(optax, name)(learning_rate)

    def step(weights, gradient, state):
        updates, state = optimizer.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state

    return optimizer.init, jax.jit(step)


@ef.trainer(gradients=True)
def with_optax(child, rng, optimizer="adabelief", learning_rate=0.05, steps=300):
    """Train with the Optax optimiser of this name, on all the training rows at once."""
    (start, step), size = compiled(optimizer, learning_rate), len(child.weights)
    weights, gradient = np.zeros((2, size + -size % PADDING), np.float32)
    weights[:size] = child.weights
    state = start(weights)
    for _ in range(steps):
        _, gradient[:size] = child.loss_and_gradient(np.asarray(weights)[:size])
        weights, state = step(weights, gradient.copy(), state)
    return np.asarray(weights)[:size]


print(ef.Evolution(ep.cheat().swap(with_optax()), "spirals", seed=1).evolve())
