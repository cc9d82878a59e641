"""Further columns for the logbook."""

import dataclasses
from typing import Any

from deap import tools

import evoframe as ef


def _largest_genome() -> tools.Statistics:
    statistics = tools.Statistics(len)
    statistics.register("most_genes", max)
    return statistics


@ef.settings
class RecordStatistics:
    """Compile any of DEAP's `Statistics` or `MultiStatistics` on the individuals, and put them in the logbook.

    An individual has a `fitness` and a `network`, and its length is its number of genes. The chapters of
    `MultiStatistics` become columns such as `size.max`. By default it records the largest number of genes.
    """

    statistics: Any = dataclasses.field(default_factory=_largest_genome)

    @ef.hookimpl
    def observe(self, population: ef.Population, context: ef.Context) -> None:
        for name, value in self.statistics.compile(population.individuals(scores="fitness")).items():
            chapter = {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else None
            context.record.update(chapter or {name: value})
