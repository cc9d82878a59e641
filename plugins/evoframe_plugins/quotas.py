"""Sharing out places among species."""

import numpy as np

import evoframe as ef
from evoframe.kernels import Array, fixed_kernel


def apportion(population: ef.Population, weights: Array, places: int) -> Array:
    """Whole numbers in proportion to each species' weight, that sum to `places`. Rounding favours the best."""
    best_first = (-population.merit[population.by_species.champions]).argsort(kind="stable")
    quotas = np.empty(len(weights), np.int64)
    _apportion(np.asarray(weights, np.float64), best_first, places, quotas)
    return quotas


def species_quotas(population: ef.Population, places: int) -> list[tuple[Array, int]]:
    """The rows of each species, best first, and its part of the places by its size, unless that is none."""
    species = population.by_species
    quotas = apportion(population, species.sizes, places).tolist()
    return [(rows, quota) for rows, quota in zip(species.split(), quotas, strict=True) if quota]


@fixed_kernel
def _apportion(weights: Array, order: Array, places: int, quotas: Array) -> None:
    total = so_far = 0.0
    given = 0
    for species in order:
        total += weights[species]
    for species in order:
        so_far += weights[species]
        quotas[species] = int(np.ceil(places * so_far / total - 1e-6)) - given
        given += quotas[species]
