"""The update rules, momentum and Adam, for both processors."""

import math
from typing import Any, NamedTuple

import numpy as np

from evoframe.kernels import Array, Lanes, if_less, inline, load, square_root, store, zeros_like
from evoframe_plugins.trainers.schedule import TINY, Descent

_EPSILON = 1e-8


class Step(NamedTuple):
    """What one update does to every weight. The penalty L1 pulls `down` or `up`."""

    adam: bool
    rate: np.float32
    momentum: np.float32
    squares_decay: np.float32
    squares_gain: np.float32
    epsilon: np.float32
    down: np.float32
    up: np.float32
    l2: np.float32
    bound: np.float32


@inline
def step_of(now: Any, descent: Descent) -> Step:
    rate = now.rate * min(1.0, (now.last_update - now.n_updates) / (descent.cooldown * now.last_update))
    epsilon = 0.0
    if descent.adam:  # Speeds are sums, not means, and both averages start from zero.
        correction = math.sqrt(1 - now.square_fade)
        rate *= (1 - descent.momentum) / (1 - now.speed_fade) * correction
        epsilon = _EPSILON * correction
    return Step(
        descent.adam,
        np.float32(rate),
        np.float32(descent.momentum),
        np.float32(descent.squares_decay),
        np.float32(1 - descent.squares_decay),
        np.float32(epsilon),
        np.float32(TINY + now.l1),
        np.float32(TINY - now.l1),
        np.float32(now.l2),
        np.float32(descent.bound),
    )


@inline
def _bounded(weights: Lanes, bound: np.float32) -> Lanes:
    """NaN, from a run that diverged, goes to a bound as well."""
    return if_less(-bound, weights, if_less(weights, bound, weights, bound), -bound)


@inline
def update_row(weights: Array, gradient: Array, speeds: Array, squares: Array, row: int, step: Step) -> None:
    """Step along one row of the gradient, and clear it."""
    old = load(weights, row)
    slope = load(gradient, row) + step.l2 * old + if_less(old, 0.0, step.up, step.down)
    speed = direction = step.momentum * load(speeds, row) + slope
    if step.adam:
        square = step.squares_decay * load(squares, row) + step.squares_gain * (slope * slope + TINY)
        store(squares, row, square)
        direction = speed / (square_root(square) + step.epsilon)
    store(speeds, row, speed)
    store(weights, row, _bounded(old - step.rate * direction, step.bound))
    store(gradient, row, zeros_like(gradient))
