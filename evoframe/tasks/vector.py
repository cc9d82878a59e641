"""Many episodes at once, in the vector environment that an id registers beside its ordinary one.

A vector environment draws the starts of all its copies from one generator. Here it gets a stand-in, which gives
each copy what the ordinary environment draws from that copy's seed. An episode is then the same in both, so it does
not matter how a population is shared out, nor which of the two plays it.
"""

import copy
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import numpy as np

from evoframe.coding import Coding
from evoframe.kernels import Array, Programs, fixed_kernel, pause
from evoframe.kernels.stepping import new_state, step_each
from evoframe.tasks.generators import new_generator

# A step of a vector environment takes about as long as this many ordinary ones, however few its copies are.
_STEP_COST = 8
_COMPARED_EPISODES, _COMPARED_STEPS = 13, 200


class _UnclearDraw(Exception):
    pass


class _Starts:
    """A generator's methods, for draws whose `size` has one axis for the copies."""

    def __init__(self, seeds: Array) -> None:
        distinct, self._which = np.unique(seeds, return_inverse=True)
        self._generators = list(map(new_generator, distinct.tolist()))

    def __getattr__(self, name: str) -> Callable[..., Array]:
        return partial(self._draw, getattr(np.random.Generator, name))

    def _draw(self, method: Any, *arguments: Any, size: Any = (), **options: Any) -> Array:
        shape, count = np.atleast_1d(size).tolist(), len(self._which)
        if shape.count(count) != 1:
            raise _UnclearDraw(f"it calls {method.__name__} without a size= that has one axis for the copies")
        del shape[axis := shape.index(count)]
        draws = [method(generator, *arguments, size=shape, **options) for generator in self._generators]
        return np.stack(draws, axis).take(self._which, axis)


class VectorForm:
    """`max_steps` is at most the environment's own limit."""

    def __init__(self, spec: Any, coding: Coding, max_steps: int) -> None:
        self._spec, self._coding, self._max_steps = spec, coding, max_steps

    def returns(self, programs: Programs, seeds: Array) -> Array:
        """One episode's for each program, from its own seed. NaN where it is left to an ordinary environment."""
        totals = np.full(len(seeds), np.nan)
        if self._pays(len(seeds), 0):
            with closing(self._make(len(seeds))) as env:
                try:
                    first = _reset(env, seeds)
                except _UnclearDraw:  # There are as many copies as numbers in a start.
                    return totals
                self._play(env, first, programs, totals)
        return totals

    def difference(self, make_ordinary: Callable[[], Any]) -> str | None:
        """How it differs from the ordinary environment under random actions, if it does."""
        seeds = np.arange(_COMPARED_EPISODES + (self._coding.n_inputs == _COMPARED_EPISODES))
        try:
            with ExitStack() as stack:
                vector = stack.enter_context(closing(self._make(len(seeds))))
                ordinary = [stack.enter_context(closing(make_ordinary())) for _ in seeds]
                return _compare(vector, ordinary, seeds, min(self._max_steps, _COMPARED_STEPS))
        except _UnclearDraw as error:
            return str(error)
        except Exception as error:
            return f"it raises {type(error).__name__}: {error}"

    def _make(self, count: int) -> Any:
        import gymnasium

        env: Any = gymnasium.make_vec(self._spec, count, vectorization_mode="vector_entry_point")
        if self._coding.labels is not None:  # A label is always in the space, and a check takes a sixth of a step.
            space = env.unwrapped.action_space = copy.copy(env.unwrapped.action_space)
            space.contains = lambda _: True
        return env

    def _pays(self, n_playing: int, steps: int) -> bool:
        """Whether going on to the end costs less than playing these episodes one by one, from their start."""
        return n_playing * self._max_steps > _STEP_COST * (self._max_steps - steps)

    def _play(self, env: Any, observations: Array, programs: Programs, totals: Array) -> None:
        coding, count = self._coding, len(totals)
        states, playing = new_state(programs.n_slots, count), np.arange(count)
        inputs, outputs = np.empty((count, coding.n_inputs)), np.empty((count, coding.n_outputs))
        rewards, ended = np.empty(count), np.empty(count, np.bool_)
        totals[:] = 0
        for steps in range(self._max_steps):
            pause()
            inputs[...] = observations
            if (
                not self._pays(len(playing), steps)
                or step_each(programs, coding.scaling, coding.softmax, states, playing, inputs, outputs) >= 0
            ):
                totals[playing] = np.nan
                return
            # A copy whose episode has ended repeats its last action, and is not heeded.
            observations, rewards[...], terminated, truncated, _ = env.step(coding.predictions(outputs.copy()))
            playing = playing[: _add_rewards(playing, rewards, np.logical_or(terminated, truncated, ended), totals)]


@fixed_kernel
def _add_rewards(playing: Array, rewards: Array, ended: Array, totals: Array) -> int:
    """Moves the copies that play on to the front of `playing`, and returns how many they are."""
    count = 0
    for row in playing:
        totals[row] += rewards[row]
        playing[count] = row
        count += not ended[row]
    return count


def _reset(env: Any, seeds: Array) -> Array:
    env.unwrapped.np_random = _Starts(seeds)
    observations, _ = env.reset()
    env.unwrapped.np_random = new_generator(0)  # For the copies that start again by themselves.
    return observations


def _compare(vector: Any, ordinary: list[Any], seeds: Array, n_steps: int) -> str | None:
    starts = [env.reset(seed=seed)[0] for env, seed in zip(ordinary, seeds.tolist(), strict=True)]
    if not np.array_equal(_reset(vector, seeds), starts):
        return "its episodes start elsewhere"
    playing, states = dict(enumerate(ordinary)), [env.np_random.bit_generator.state for env in ordinary]
    vector.action_space.seed(0)
    for _ in range(n_steps):
        observations, rewards, terminated, truncated, _ = vector.step(actions := vector.action_space.sample())
        for row, env in list(playing.items()):
            observation, reward, *ends, _ = env.step(actions[row])
            if env.np_random.bit_generator.state != states[row]:
                return "its steps draw random numbers"
            if (reward, any(ends)) != (float(rewards[row]), terminated[row] or truncated[row]):
                return "its rewards or the ends of its episodes are others"
            if any(ends):
                del playing[row]
            elif not np.array_equal(observation, observations[row], equal_nan=True):
                return "its steps lead to other observations"
        if not playing:
            break
    return None
