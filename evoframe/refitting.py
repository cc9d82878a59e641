"""After a search that held rows out: train its favourite on all of them."""

import dataclasses
from typing import Any

import numpy as np

from evoframe.algorithm import Algorithm, name_of, stages_of
from evoframe.evolution import Evolution
from evoframe.genomes import Genomes
from evoframe.hookspecs import hookimpl
from evoframe.kernels import Array
from evoframe.network import Network
from evoframe.plugin_settings import traits_of
from evoframe.population import Population
from evoframe.tasks.data import DataTask


class _OneChild:
    """Starts from one genome, and puts a copy of it in row 1, whatever that then scores."""

    def __init__(self, founder: Genomes) -> None:
        self._founder = founder

    @hookimpl
    def initialize(self, size: int) -> Genomes:
        return self._founder.take([0] * size)

    @hookimpl
    def plan_replacement(self) -> tuple[Array, int]:
        return np.array([0]), 1

    @hookimpl
    def select_parents(self) -> Array:
        return np.array([[0, 0]])


def trainer_of(algorithm: Algorithm) -> Any:
    """The plugin that holds the trainer stage, or None."""
    return next((plugin for plugin in algorithm if "trainer" in stages_of(plugin)), None)


def _with_traits_of(row: int, population: Population, plugin: Any) -> Any:
    traits = {name: population.traits[f"{name_of(plugin)}.{name}"][row].item() for name in traits_of(plugin)}
    return dataclasses.replace(plugin, **traits) if traits else plugin


def refit(population: Population, algorithm: Algorithm, task: DataTask, seed: int) -> Network:
    """The network of the highest merit. If rows were held out, it is trained on all, with its own traits.

    Before that, it gets the pruning that every child would: that of the shrinking mutations with a rate of 1.
    """
    row = population.ranking[0]
    if not task.holds_out:
        return population.individuals([row])[0].network
    pruning = [each for each in algorithm if getattr(each, "shrinks", False) and getattr(each, "rate", 0) == 1]
    trainer = _with_traits_of(row, population, trainer_of(algorithm))
    last_round = Algorithm(_OneChild(population.members.trained.take([row])), *pruning, trainer, size=2)
    run = Evolution(last_round, task.training_on_all_rows(), seed=seed, workers=1, progress=False)
    scores = np.array([run.evolve(0).fitness])
    run._loop.run.outcome = scores, scores  # As on a plateau, since a trainer may hurry while there is `gain`.
    run.evolve(1)
    assert run.population is not None
    return run.population.individuals([1])[0].network
