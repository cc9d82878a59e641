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


def refit(population: Population, trainer: Any, task: DataTask, seed: int) -> Network:
    """The network of the highest merit, trained further if rows were held out, with its own traits."""
    row = population.ranking[0]
    if not task.holds_out:
        return population.individuals([row])[0].network
    if traits := {name: population.traits[f"{name_of(trainer)}.{name}"][row].item() for name in traits_of(trainer)}:
        trainer = dataclasses.replace(trainer, **traits)
    algorithm = Algorithm(_OneChild(population.members.trained.take([row])), trainer, size=2)
    run = Evolution(algorithm, task.training_on_all_rows(), seed=seed, workers=1, progress=False)
    run.evolve(1)
    assert run.population is not None
    return run.population.individuals([1])[0].network
