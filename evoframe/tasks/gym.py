"""A Gymnasium environment as a task."""

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from evoframe.coding import Coding
from evoframe.errors import EvoframeError, shown
from evoframe.kernels import Array, Programs, pause
from evoframe.network import Network, networks_in
from evoframe.plugin_settings import Count, checked
from evoframe.tasks.base import Scores, Task
from evoframe.tasks.spaces import coding_for
from evoframe.tasks.vector import VectorForm
from evoframe.workers.journal import attempt, is_timed

# For an environment that states no limit of its own, and may never end.
_MOST_STEPS = 10_000


class Gym(Task):
    """A Gymnasium environment, as in gym:CartPole-v1.

    `env` is an id, or a function that makes an environment. Fitness is the mean return of `episodes` episodes.
    The network takes observations as they come, and `network.predict` gives actions. `memory=True` asks for
    recurrent links. An episode is cut at `max_steps`: by default the environment's own limit, or else 10,000.

    It is solved at `threshold`, over 100 fresh episodes. "auto" is the environment's `reward_threshold`, unless its
    episodes have another length than usual, or a wrapper could change its rewards.

    Each episode gets a new environment, since some carry state over a reset. If yours does not, and is slow to
    make, `reuse=True` keeps them.

    `vector=True` plays many episodes at once in the vector environment that the id registers, which must give
    exactly what the ordinary one does. "auto" does so for those that come with Gymnasium.
    """

    kind, maximize, noisy = "rewards", True, True
    fitness_name = "mean return"

    def __init__(
        self,
        env: str | Callable[[], Any],
        episodes: int = 1,
        memory: bool = False,
        *,
        max_steps: int | None = None,
        threshold: float | Literal["auto"] | None = "auto",
        reuse: bool = False,
        vector: bool | Literal["auto"] = "auto",
    ) -> None:
        self.episodes, self.memory = checked("episodes", episodes, Count), checked("memory", memory, bool)
        self.name = f"gym:{shown(env) if callable(env) else env}"
        self._make, self._reuse, self._idle = _maker(env), checked("reuse", reuse, bool), list[Any]()
        with self._environment() as made:
            spec: Any = getattr(made, "spec", None)
            limit = checked("max_steps", max_steps, Count | None)
            self._max_steps: int = limit or (spec and spec.max_episode_steps) or _MOST_STEPS
            threshold = checked("threshold", threshold, float | Literal["auto"] | None)
            self.threshold = _own_threshold(made, self._max_steps) if isinstance(threshold, str) else threshold
            self.coding: Coding = coding_for(made, self.name, self._max_steps)
        own_limit = None if callable(env) else spec.max_episode_steps
        self._length: int = min(self._max_steps, own_limit or self._max_steps)
        self.output_activation = "identity" if self.coding.softmax else "tanh"
        self._vector = self._vector_form(None if callable(env) else spec, vector)
        self.batched = self._vector is not None
        if not callable(env) and not spec.additional_wrappers:  # `_play` does these wrappers' work, for less.
            self._make = _from_spec(replace(spec, order_enforce=False, max_episode_steps=None))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def __del__(self) -> None:
        for env in vars(self).get("_idle", ()):
            env.close()

    @property
    def fingerprint(self) -> int:
        rules = repr((self.episodes, self._max_steps, self.threshold))
        return zlib.crc32(self.coding.scaling.tobytes() + rules.encode())

    def score(self, programs: Programs, seed: int) -> Scores:
        return Scores.unsolved(self._mean_returns(programs, _episode_seeds(seed, self.episodes)))

    def trial(self, programs: Programs, seed: int) -> Scores:
        return Scores.unsolved(self._mean_returns(programs, _episode_seeds(seed, 1)))

    def trials(self, programs: Programs, seeds: list[int]) -> Array:
        if type(self).trial is not Gym.trial:
            return super().trials(programs, seeds)
        episodes = np.array([_episode_seeds(seed, 1) for seed in seeds])
        return self._mean_returns(_repeated(programs, len(seeds)), episodes)

    def _vector_form(self, spec: Any, wish: Any) -> VectorForm | None:
        entry_point = spec and spec.vector_entry_point
        # A few episodes cannot show that somebody else's always agrees with the ordinary one.
        is_stock = entry_point and all(
            str(each).startswith("gymnasium.") for each in (entry_point, spec.entry_point)
        )
        if not checked("vector", wish, bool | Literal["auto"]) or (wish == "auto" and not is_stock):
            return None
        if not entry_point:
            raise EvoframeError(f"vector=True needs an id that has a vector_entry_point. {self.name} is none.")
        limited = replace(spec, max_episode_steps=spec.max_episode_steps or self._length + 1)
        form = VectorForm(limited, self.coding, self._length)
        if (difference := form.difference(self._make)) and wish != "auto":
            raise EvoframeError(
                f"The vector environment of {self.name} cannot stand in for the ordinary one: {difference}. "
                "Leave out vector=True."
            )
        return None if difference else form

    def _mean_returns(self, programs: Programs, seeds: Array) -> Array:
        """`seeds` has a row of episodes for each program, or one row for all."""
        seeds = np.broadcast_to(seeds, (len(programs.spans), seeds.shape[-1]))
        known = np.full(seeds.shape, np.nan)
        if self._vector and not is_timed():  # In a batch, nobody can tell which network takes too long.
            known.flat[:] = self._vector.returns(_repeated(programs, seeds.shape[1]), seeds.ravel())
        means = np.array([sum(row) / len(row) for row in known.tolist()])
        rest = np.flatnonzero(np.isnan(means))
        networks = networks_in(programs._replace(spans=programs.spans[rest]), self.coding)
        means[rest] = [
            attempt(self._mean_return, *each)
            for each in zip(networks, seeds[rest].tolist(), known[rest].tolist(), strict=True)
        ]
        return means

    def _mean_return(self, network: Network, seeds: list[int], known: list[float]) -> float:
        pairs = zip(seeds, known, strict=True)
        return sum(self._play(network, seed) if math.isnan(total) else total for seed, total in pairs) / len(seeds)

    def _play(self, network: Network, seed: int) -> float:
        pause()
        with self._environment() as env:
            observation, _ = env.reset(seed=seed)
            act, total = network.policy(), 0.0
            for _ in range(self._length):
                if (action := act(observation)) is None:  # The simulation has blown up.
                    return np.nan
                observation, reward, terminated, truncated, _ = env.step(action)
                total += float(reward)
                if terminated or truncated:
                    break
        return total

    @contextmanager
    def _environment(self) -> Iterator[Any]:
        """One that no other thread has."""
        try:
            env = self._idle.pop()
        except IndexError:
            env = self._make()
        try:
            yield env
        except BaseException:
            env.close()
            raise
        if self._reuse:
            self._idle.append(env)
        else:
            env.close()


def _episode_seeds(seed: int, count: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(count)


def _repeated(programs: Programs, count: int) -> Programs:
    return programs._replace(spans=programs.spans.repeat(count))


def _own_threshold(env: Any, max_steps: int) -> float | None:
    """It was set for the environment's own rewards and length. A shorter episode can beat it by doing nothing."""
    import gymnasium
    from gymnasium import wrappers

    harmless: list[Any] = [gymnasium.Wrapper, gymnasium.ObservationWrapper, gymnasium.ActionWrapper]
    harmless += (
        wrappers.TimeLimit,
        wrappers.OrderEnforcing,
        wrappers.PassiveEnvChecker,
        wrappers.RecordEpisodeStatistics,
    )
    if (spec := env.spec) is None:
        return None
    while isinstance(env, gymnasium.Wrapper):
        if type(env).step not in [each.step for each in harmless]:
            return None
        env = env.env
    usual = gymnasium.registry.get(spec.id, spec).max_episode_steps
    length = min(max_steps, spec.max_episode_steps or max_steps)
    return spec.reward_threshold if length == (usual or max_steps) else None


def _maker(env: Any) -> Callable[[], Any]:
    try:
        import gymnasium
    except ImportError:
        raise EvoframeError("Gym needs Gymnasium. Install evoframe with its extra [gym].") from None
    if callable(env):
        return partial(_call, env)
    if not isinstance(env, str):
        raise EvoframeError(f"env must be a Gymnasium id, or a function that makes an environment, not {env!r}.")
    try:
        # The spec travels to workers, where an id that was registered here would be unknown.
        made: Any = gymnasium.make(env, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise EvoframeError(f"Gymnasium cannot make {env!r}: {error}") from None
    made.close()
    return _from_spec(made.spec)


def _from_spec(spec: Any) -> Callable[[], Any]:
    import gymnasium

    return partial(gymnasium.make, spec)


def _call(function: Callable[[], Any]) -> Any:
    import gymnasium

    if not isinstance(env := function(), gymnasium.Env):
        raise EvoframeError(f"{shown(function)} must return one Gymnasium environment, not {env!r}.")
    return env
