"""From Gymnasium's spaces to a network's inputs and outputs."""

from typing import Any

import numpy as np

from evoframe.coding import Coding, no_scaling
from evoframe.errors import EvoframeError
from evoframe.kernels import Array

_SAMPLED_STEPS, _SAMPLED_EPISODES = 1000, 30
# Environments write "unbounded" as the largest float.
_UNBOUNDED = 1e30
# A value is centred on its own mean only if that is this many deviations from the natural centre.
_FAR_OFF = 5


def coding_for(env: Any, name: str, max_steps: int) -> Coding:
    from gymnasium.spaces import Box, Discrete

    observations, actions = env.observation_space, env.action_space
    if not isinstance(observations, Box) or len(observations.shape) != 1:
        raise EvoframeError(
            f"{name} has the observation space {observations}, and a network takes a flat Box. "
            "Give ef.Gym a function that wraps it in gymnasium.wrappers.FlattenObservation."
        )
    if isinstance(actions, Discrete):
        labels = int(actions.start) + np.arange(int(actions.n))
        scaling = np.vstack([_input_scaling(env, name, max_steps), no_scaling(len(labels))])
        return Coding(observations.shape[0], scaling, softmax=True, labels=labels)
    if not (
        isinstance(actions, Box)
        and len(actions.shape) == 1
        and actions.dtype.kind == "f"
        and _bounded(actions).all()
    ):
        raise EvoframeError(
            f"{name} has the action space {actions}. A network gives a Discrete action, or a flat Box of floats "
            "with finite bounds. Give ef.Gym a function that wraps it in gymnasium.wrappers.TransformAction."
        )
    middle, reach = _middle_and_reach(actions)
    # Rounding must not take an action out of bounds, and a scale must be positive.
    reach = np.maximum(reach - 4 * np.spacing(abs(middle) + reach), np.finfo(np.float64).tiny)
    scaling = np.vstack([_input_scaling(env, name, max_steps), np.column_stack([middle, reach])])
    return Coding(observations.shape[0], scaling, single_precision=bool(actions.dtype == np.float32))


def _bounded(box: Any) -> Array:
    return (abs(box.low.astype(np.float64)) < _UNBOUNDED) & (abs(box.high.astype(np.float64)) < _UNBOUNDED)


def _middle_and_reach(box: Any) -> tuple[Array, Array]:
    """Both are 0 where it is unbounded."""
    low, high = (np.where(_bounded(box), bound.astype(np.float64), 0) for bound in (box.low, box.high))
    return (low + high) / 2, (high - low) / 2


def _input_scaling(env: Any, name: str, max_steps: int) -> Array:
    """Bounds are often missing or far too wide, so the scale comes from what random actions lead to.

    The centre stays at zero, or the middle of bounds that exclude it, where it can. Many control tasks are
    symmetric about it, and a network without biases then suits them.
    """
    seen, (middle, reach) = _random_observations(env, name, max_steps), _middle_and_reach(env.observation_space)
    centre, mean, deviation = np.where(abs(middle) > reach, middle, 0), seen.mean(axis=0), seen.std(axis=0)
    varies = seen.min(axis=0) < seen.max(axis=0)
    centre = np.where(varies & (abs(mean - centre) > _FAR_OFF * deviation), mean, centre)
    spread = np.hypot(deviation, mean - centre)
    return np.column_stack([centre, np.where(spread > 0, spread, np.where(reach > 0, reach, 1))])


def _random_observations(env: Any, name: str, max_steps: int) -> Array:
    """The seeds belong to the task, so that runs with different seeds can be compared."""
    seen: list[Array] = []
    env.action_space.seed(0)
    for seed in range(_SAMPLED_EPISODES):
        seen.append(np.array(env.reset(seed=seed)[0], np.float64))
        # Several episodes, since some values change only between them.
        for _ in range(min(max_steps, _SAMPLED_STEPS // 5)):
            observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
            seen.append(np.array(observation, np.float64))
            if terminated or truncated:
                break
        if len(seen) >= _SAMPLED_STEPS:
            break
    finite = [each for each in seen if np.isfinite(each).all()]
    if not finite or any(each.shape != env.observation_space.shape for each in seen):
        raise EvoframeError(
            f"{name} gives observations such as {seen[0]}, which are not in {env.observation_space}."
        )
    return np.array(finite)
