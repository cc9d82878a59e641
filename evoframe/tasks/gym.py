"""A Gymnasium environment as a task."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import numpy as np

from evoframe.coding import Coding
from evoframe.errors import EvoframeError, shown
from evoframe.kernels import Programs, pause
from evoframe.network import Network, networks_in
from evoframe.plugin_settings import Count, checked
from evoframe.tasks.base import Scores, Task
from evoframe.tasks.spaces import coding_for
from evoframe.workers.journal import attempt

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
    ) -> None:
        self.episodes, self.memory = checked("episodes", episodes, Count), checked("memory", memory, bool)
        self.name = f"gym:{shown(env) if callable(env) else env}"
        self._make, self._reuse, self._idle = _maker(env), checked("reuse", reuse, bool), list[Any]()
        with self._environment() as made:
            spec = getattr(made, "spec", None)
            limit = checked("max_steps", max_steps, Count | None)
            self._max_steps: int = limit or (spec and spec.max_episode_steps) or _MOST_STEPS
            threshold = checked("threshold", threshold, float | Literal["auto"] | None)
            self.threshold = _own_threshold(made, self._max_steps) if isinstance(threshold, str) else threshold
            self.coding: Coding = coding_for(made, self.name, self._max_steps)
        self.output_activation = "identity" if self.coding.softmax else "tanh"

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
        return self._mean_returns(programs, seed, self.episodes)

    def trial(self, programs: Programs, seed: int) -> Scores:
        return self._mean_returns(programs, seed, 1)

    def _mean_returns(self, programs: Programs, seed: int, count: int) -> Scores:
        seeds = np.random.SeedSequence(seed).generate_state(count).tolist()
        networks = networks_in(programs, self.coding)
        return Scores.unsolved(np.array([attempt(self._mean_return, network, seeds) for network in networks]))

    def _mean_return(self, network: Network, seeds: list[int]) -> float:
        return sum(self._play(network, seed) for seed in seeds) / len(seeds)

    def _play(self, network: Network, seed: int) -> float:
        pause()
        with self._environment() as env:
            (observation, _), act, total = env.reset(seed=seed), network.policy(), 0.0
            for _ in range(self._max_steps):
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
    return (
        spec.reward_threshold
        if min(max_steps, spec.max_episode_steps or max_steps) == (usual or max_steps)
        else None
    )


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
    return partial(gymnasium.make, made.spec)


def _call(function: Callable[[], Any]) -> Any:
    import gymnasium

    if not isinstance(env := function(), gymnasium.Env):
        raise EvoframeError(f"{shown(function)} must return one Gymnasium environment, not {env!r}.")
    return env
