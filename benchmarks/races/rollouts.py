"""Episodes in Gymnasium. Both sides play the same ones, with the same networks."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

import evoframe as ef
import evoframe_plugins as ep
from evoframe.kernels import decode
from experiment import Experiment
from races.race import Race, cpu_seconds, in_turns


def races(experiment: Experiment) -> Iterator[Race]:
    yield from _acrobot(experiment)
    if experiment.has("neat"):
        for size in (10,) if experiment.quick else (50, 150, 1000):
            yield from _cartpole(experiment, size)


def _populations(task: ef.Gym, size: int, seed: int, count: int) -> list[ef.Population]:
    """The first of a run of `neat`."""
    populations: list[ef.Population] = []
    algorithm = ep.neat(size).add(ef.observer(lambda population: populations.append(population)))
    ef.Evolution(algorithm, task, seed=seed, workers=1, progress=False).evolve(count - 1)
    return populations


def _score(task: ef.Gym, genomes: ef.Genomes, seed: int) -> np.ndarray:
    return task.score(decode(genomes.genes)[0], seed).fitness


class _Recorded(gymnasium.Wrapper):
    """Notes each episode's seed and actions."""

    def __init__(self, name: str, episodes: list[tuple[int, list[Any]]]) -> None:
        super().__init__(gymnasium.make(name))
        self._episodes = episodes

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self._episodes.append((seed, []))
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        self._episodes[-1][1].append(action)
        return super().step(action)


class _Replay:
    """The episodes that a task plays, without a network, in one environment."""

    def __init__(self, name: str, max_steps: int | None = None) -> None:
        self._log: list[tuple[int, list[Any]]] = []
        self._task = ef.Gym(lambda: _Recorded(name, self._log), max_steps=max_steps)
        self.env = gymnasium.make(name, disable_env_checker=True)

    def episodes(self, genomes: ef.Genomes, seed: int) -> list[tuple[int, list[Any]]]:
        self._log.clear()
        _score(self._task, genomes, seed)
        return list(self._log)

    def play(self, episodes: list[tuple[int, list[Any]]]) -> None:
        bare = self.env.unwrapped
        for seed, actions in episodes:
            bare.reset(seed=seed)
            for action in actions:
                bare.step(action)


def _acrobot(experiment: Experiment) -> Iterator[Race]:
    name, max_steps = "Acrobot-v1", experiment.amount(500, quick=5)
    task, replay = ef.Gym(name, max_steps=max_steps, threshold=None), _Replay(name, max_steps)
    first, *_, last = _populations(task, 30, experiment.seeds(1)[0], experiment.amount(5, quick=2))
    for which, genomes in (
        ("untrained", first.genomes.take(range(4))),
        ("good", last.genomes.take(last.ranking[:10])),
    ):
        episodes = {seed: replay.episodes(genomes, seed) for seed in experiment.seeds(15)}
        steps = {seed: sum(len(actions) for _, actions in each) for seed, each in episodes.items()}
        ours, bare = in_turns(
            episodes,
            lambda seed, genomes=genomes, steps=steps: cpu_seconds(_score, task, genomes, seed) / steps[seed],
            lambda seed, episodes=episodes, steps=steps: cpu_seconds(replay.play, episodes[seed]) / steps[seed],
        )
        note = f"{np.mean(list(steps.values())) / len(genomes):.0f} steps an episode"
        yield Race(f"A step of Acrobot, {which} networks", ours, "the bare environment", bare, 1 / 1.1, note)


def _cartpole(experiment: Experiment, size: int) -> Iterator[Race]:
    """Only the steps of episodes that have not ended count. neat-python's networks are made beforehand."""
    from gym_peer import play, policy_of
    from races.twins import twin_of

    task, replay = ef.Gym("CartPole-v1", threshold=None), _Replay("CartPole-v1")

    def compare(population: ef.Population, seed: int) -> list[float]:
        """Our seconds and steps, then theirs. They take as long for each network, so a sample will do."""
        ((start, _),), ours, theirs = replay.episodes(population.genomes.take([0]), seed), [], []
        sample = population.individuals()[:: -(-size // 50)]
        policies = [policy_of(twin_of(each.network), replay.env.action_space) for each in sample]
        our_seconds = cpu_seconds(lambda: ours.extend(_score(task, population.genomes, seed)))
        their_seconds = cpu_seconds(lambda: theirs.extend(play(replay.env, policy, start) for policy in policies))
        return [our_seconds, sum(ours), their_seconds, sum(theirs)]

    count = experiment.amount(10, quick=1)
    table = np.array(
        [
            [
                compare(each, count * seed + index)
                for index, each in enumerate(_populations(task, size, seed, count))
            ]
            for seed in experiment.seeds(3)
        ]
    )
    for which, generations in {"generation 0": table[:, :1], f"generations 0 to {count - 1}": table}.items():
        ours, our_steps, theirs, their_steps = generations.mean(axis=(0, 1))
        work, note = f"A step of CartPole, {size:,} networks, {which}", f"{our_steps / size:.0f} steps an episode"
        target = 10 if size >= 150 and generations is table else None
        yield Race(work, ours / our_steps, "neat-python", theirs / their_steps, target, note)
