"""Self-adaptation: numeric settings that each genome carries, inherits and mutates."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from evoframe.algorithm import name_of, unused_name
from evoframe.context import Context
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.hookspecs import Trained, hookimpl
from evoframe.inspection import Inspector
from evoframe.kernels import Array
from evoframe.plugin_settings import Trait, traits_of
from evoframe.tasks.base import Task

_RUNGS_EACH_WAY = 40


class Ladder:
    """The values that one trait can take: its initial one times powers of its step, as far as they are valid."""

    def __init__(self, base: Any, field: str, trait: Trait) -> None:
        self.trait, values = trait, set()
        for power in range(-_RUNGS_EACH_WAY, _RUNGS_EACH_WAY + 1):
            value = trait.initial * trait.step**power
            value = round(value) if isinstance(trait.initial, int) else value
            if value > 0 and trait.low <= value <= trait.high:
                with suppress(EvoframeError):
                    dataclasses.replace(base, **{field: value})
                    values.add(value)
        self._values = np.array(sorted(values))

    def mutate(self, values: Array, rng: np.random.Generator) -> Array:
        moves = rng.choice([-1, 1], len(values)) * (rng.random(len(values)) < self.trait.rate)
        return self._values[np.clip(self._values.searchsorted(values) + moves, 0, len(self._values) - 1)]


class Adapting:
    """Stands in for a plugin with traits. It calls the plugin once for each group of children with equal values.

    Any trainer or mutation can so adapt, and needs no code for it. The ladders keep the groups few. Groups would
    wait for each other, so a trainer with a `_training_job` has its children shared out first, and then grouped.
    """

    def __init__(self, plugin: Any, ladders: dict[str, Ladder]) -> None:
        """Adds its traits to the run's `ladders`, under names that are not taken."""
        traits = traits_of(plugin)
        self.base = dataclasses.replace(plugin, **{field: trait.initial for field, trait in traits.items()})
        self.names: dict[str, str] = {}
        for field, trait in traits.items():
            name = unused_name(f"{name_of(plugin)}.{field}", ladders)
            self.names[field], ladders[name] = name, Ladder(self.base, field, trait)

    @hookimpl
    def mutate(self, offspring: Genomes, edits: Array, context: Context) -> Genomes:
        groups, inspector = self._groups(context), Inspector(self.base, "mutate", context.task)
        parts = [
            inspector.genomes(_call(plugin.mutate, offspring.take(rows), own, edits=edits[rows]), len(rows))
            for plugin, rows, own in groups
        ]
        return Genomes.concatenate(parts).take(_original_order([rows for _, rows, _ in groups]))

    @hookimpl
    def train(self, offspring: Genomes, context: Context) -> Trained:
        groups, task = self._groups(context), context.task
        if _trains_by_shares(self.base):
            seeds, sizes = context.seeds(len(offspring)), [len(rows) for _, rows, _ in groups]
            jobs, works = zip(*(plugin._training_job(offspring, context) for plugin, _, _ in groups), strict=True)
            by_seed = {seed: index for index, group in enumerate(groups) for seed in seeds[group[1]].tolist()}
            work = None if None in works else fmean(works, sizes)
            job = partial(_train_share, jobs, by_seed)
            return Trained.join(context.spread(job, offspring, work, instead=Trained.untrained))
        inspector = Inspector(self.base, "train", task)
        parts = [
            inspector.trained(_call(plugin.train, offspring.take(rows), own), len(rows))
            for plugin, rows, own in groups
        ]
        return _joined(parts, [rows for _, rows, _ in groups])

    def _groups(self, context: Context) -> list[tuple[Any, Array, Context]]:
        columns, groups = [context.traits[name].tolist() for name in self.names.values()], []
        for values, rows in _rows_with(zip(*columns, strict=True)).items():
            plugin = dataclasses.replace(self.base, **dict(zip(self.names, values, strict=True)))
            groups.append((plugin, rows, context.part(rows[0])))
        return groups


def _rows_with(keys: Iterable[Any]) -> dict[Any, Array]:
    found: dict[Any, list[int]] = {}
    for row, key in enumerate(keys):
        found.setdefault(key, []).append(row)
    return {key: np.array(rows) for key, rows in found.items()}


def _trains_by_shares(plugin: Any) -> bool:
    """Whether its `train` only spreads its `_training_job`. A subclass's own `train` may do anything."""
    owner = next((each for each in type(plugin).__mro__ if "train" in vars(each)), object)
    return "_training_job" in vars(owner)


def _train_share(
    jobs: Sequence[Callable[..., Trained]], by_seed: dict[int, int], task: Task, genomes: Genomes, seeds: Array
) -> Trained:
    """A child's seed tells which of the jobs has its values."""
    groups = _rows_with(map(by_seed.get, seeds.tolist()))
    parts = [jobs[index](task, genomes.take(rows), seeds[rows]) for index, rows in groups.items()]
    return _joined(parts, list(groups.values()))


def _joined(parts: list[Trained], rows: list[Array]) -> Trained:
    (trained, evaluations, inherited), order = Trained.join(parts), _original_order(rows)
    return Trained(trained.take(order), evaluations, inherited and inherited.take(order))


def _call(hook: Any, offspring: Genomes, context: Context, **others: Any) -> Any:
    arguments = {"offspring": offspring, "context": context, **others}
    return hook(**{name: arguments[name] for name in inspect.signature(hook).parameters})


def _original_order(rows: list[Array]) -> Array:
    return np.concatenate(rows).argsort()
